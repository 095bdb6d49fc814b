//! How scores were made, so that a comparison can tell whether two sets of them are alike.

use serde::{Deserialize, Serialize};

use crate::Split;
use crate::options::Options;
use crate::prepared::Prepared;

/// The data and the options that some [`Scores`](crate::Scores) come from.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Protocol {
    /// The fingerprint of the data set, if a model was scored on one. A table of codes has none.
    pub data: Option<String>,
    /// A checksum of the factors' classes in the rows that were scored, whatever their order.
    pub labels: String,
    /// The seed of every random choice.
    pub seed: u64,
    /// Which rows trained the classifiers.
    pub split: Split,
    /// Whether the rows were in groups, each of which stayed on one side of every split.
    pub grouped: bool,
    /// Whether every row and latent was used.
    pub exact: bool,
    /// Whether batches came from interventions on a factor grid, and not from the table's rows.
    /// `None` if no metric drew batches.
    pub interventions: Option<bool>,
}

impl Protocol {
    pub(crate) fn new(table: &Prepared, options: &Options, draws_batches: bool) -> Self {
        Self {
            data: None,
            labels: format!("{:016x}", checksum(table)),
            seed: options.seed,
            split: options.split,
            grouped: options.groups.is_some(),
            exact: options.limits == crate::Limits::EXACT,
            interventions: draws_batches.then_some(options.interventions.is_some()),
        }
    }
}

/// The sum of a hash of each row. Stored scores hold it, so it must not change.
fn checksum(table: &Prepared) -> u64 {
    let mix = |hash: u64, class: u64| {
        let product = (hash ^ class).wrapping_mul(0x9e37_79b9_7f4a_7c15);
        product ^ (product >> 29)
    };
    let of_row = |row: usize| {
        let classes = table.factors.iter().map(|factor| factor.classes[row]);
        let classes = classes.map(|class| class.map_or(u64::MAX, u64::from));
        classes.fold(0x243f_6a88_85a3_08d3, mix)
    };
    (0..table.rows()).map(of_row).fold(0, u64::wrapping_add)
}
