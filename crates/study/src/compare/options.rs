//! What to compare.

use super::NamedScores;

/// What [`compare`](crate::compare()) compares.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct CompareOptions {
    /// The scores of models that were trained elsewhere. Their groups follow those of the folders.
    pub scores: Vec<NamedScores>,
    /// The group that the others are tested against. If it names a sweep's variant, each group is
    /// tested against that variant at the same grid point. The default is the first group with a
    /// finished run.
    pub baseline: Option<String>,
    /// Metrics' keys or families, logged loss terms, `default` or `all`. If there are none: every
    /// score that the runs have, `reconstruction` and `kl`.
    pub metrics: Vec<String>,
    /// Whether to open each model and its training data, and rank the runs without labels.
    pub rank: bool,
    /// What sets the rows of the summary apart: `variant`, `data` or settings. Groups that agree in
    /// these are pooled there. By default each group has a row.
    pub by: Vec<String>,
    /// A metric by which each row of the summary takes its best group, instead of pooling. Rows are
    /// then by data and variant, unless `by` is given.
    pub best: Option<String>,
}
