//! Loss terms by name.

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

/// The unweighted terms of a loss, followed by their weighted total, `loss`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Losses(IndexMap<String, f64>);

impl Losses {
    pub(crate) fn new(terms: &[(&str, f64)]) -> Self {
        Self(
            terms
                .iter()
                .map(|&(name, value)| (name.to_owned(), value))
                .collect(),
        )
    }

    /// The term called `name`, such as `reconstruction` or `kl`.
    pub fn get(&self, name: &str) -> Option<f64> {
        self.0.get(name).copied()
    }

    /// Each term's name and value.
    pub fn iter(&self) -> impl Iterator<Item = (&str, f64)> {
        self.0.iter().map(|(name, &value)| (name.as_str(), value))
    }
}
