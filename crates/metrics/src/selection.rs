//! Choosing metrics by name.

use std::str::FromStr;

use unbraid_core::Error;
use unbraid_core::suggest::nearest;

use crate::definition::InputKind;
use crate::{METRICS, Metric};

/// Some of [`METRICS`]. Parse it from a comma-separated list of keys, families, `default` and `all`.
///
/// Without factors, `default` and `all` both mean the unsupervised scores.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Selection {
    names: Vec<&'static str>,
}

impl Default for Selection {
    fn default() -> Self {
        Self {
            names: vec!["default"],
        }
    }
}

impl Selection {
    pub(crate) fn of(metrics: impl Iterator<Item = &'static Metric>) -> Self {
        let names = metrics.map(|metric| metric.key).collect();
        Self { names }
    }

    /// The selected metrics, in the order of display.
    pub(crate) fn resolve(&self, input: &InputKind) -> Vec<&'static Metric> {
        let selected =
            |metric: &&Metric| self.names.iter().any(|name| selects(name, metric, input));
        METRICS.iter().filter(selected).collect()
    }
}

fn selects(name: &str, metric: &Metric, input: &InputKind) -> bool {
    let suits =
        |metric: &Metric| (metric.suits)(input) && (input.factors || !metric.is_supervised());
    match name {
        "default" if input.factors => metric.default,
        "default" | "all" => suits(metric),
        // If no metric of the requested family suits the input, all are tried, so that each says
        // why it is undefined.
        _ if name == metric.family => {
            suits(metric)
                || !METRICS
                    .iter()
                    .any(|other| other.family == name && suits(other))
        }
        _ => name == metric.key,
    }
}

impl FromStr for Selection {
    type Err = Error;

    fn from_str(list: &str) -> Result<Self, Error> {
        let names = list.split(',').map(known_name).collect::<Result<_, _>>()?;
        Ok(Self { names })
    }
}

fn known_name(name: &str) -> Result<&'static str, Error> {
    let spelt = name.trim().to_lowercase().replace('-', "_");
    let keys = METRICS
        .iter()
        .flat_map(|metric| [metric.key, metric.family]);
    let nearest = nearest(&spelt, keys.clone().chain(["default", "all"])).unwrap_or_default();
    let mut known = keys.chain(["default", "all"]);
    known.find(|known| *known == spelt).ok_or_else(|| {
        Error::Setting(format!(
            "there is no metric '{}'; did you mean '{nearest}'?",
            name.trim()
        ))
    })
}

/// Whether the user picked these metrics, as opposed to getting the default set or more.
pub(crate) fn are_chosen(scores: &[crate::Score]) -> bool {
    let is_present = |metric: &crate::Metric| scores.iter().any(|score| score.metric == *metric);
    !crate::metrics()
        .iter()
        .filter(|metric| metric.default)
        .all(is_present)
}
