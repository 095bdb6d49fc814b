//! The metrics that exist.

/// A metric's names and description.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Metric {
    /// Its name in options and JSON, such as `mig`.
    pub key: &'static str,
    /// Its name in a table, such as `MIG`.
    pub title: &'static str,
    /// What it measures, in a sentence.
    pub meaning: &'static str,
    /// A name that selects it with its relatives.
    pub family: &'static str,
    /// Whether it is in the default set.
    pub default: bool,
    /// Whether a better code scores higher.
    pub higher_is_better: bool,
}

impl Metric {
    pub(super) fn new(metric: &crate::Metric) -> Self {
        Self {
            key: metric.key,
            title: metric.title,
            meaning: metric.meaning,
            family: metric.family,
            default: metric.default,
            higher_is_better: metric.higher_is_better,
        }
    }
}

/// Every metric, in the order of display.
pub fn metrics() -> Vec<Metric> {
    crate::METRICS.iter().map(Metric::new).collect()
}
