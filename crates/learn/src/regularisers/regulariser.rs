//! The interface that every regulariser implements.

use unbraid_core::settings::{Key, Settings};

use super::batch::{Batch, Term};
use crate::engine::Inputs;
use crate::loader::BatchSpec;
use crate::model_config::ModelConfig;

/// A regulariser's entry in [`REGULARISERS`](crate::REGULARISERS).
#[derive(Debug)]
pub struct RegulariserInfo {
    /// Its name on the command line and in the log.
    pub name: &'static str,
    /// What it does, in a line.
    pub summary: &'static str,
    /// Its settings, each named `NAME.KEY`. The first is its weight.
    pub keys: &'static [Key],
    /// The name under which the log shows its weighted gradient's norm, relative to that of the
    /// reconstruction loss.
    pub ratio: &'static str,
    /// How the weight `auto` is found, if the regulariser has one.
    pub(crate) auto: Option<AutoWeight>,
    /// The smallest batch on which it is defined.
    pub min_batch: usize,
    /// The `f32` values of working memory that it needs for each pair of samples in a batch.
    pub per_pair: usize,
    /// Refuses settings under which it cannot work, with a message for the user.
    pub check: fn(&Settings) -> Result<(), String>,
    /// Asks the loader for what it needs beside the method's batch.
    pub(crate) batches: fn(&Settings, &mut BatchSpec),
    pub(crate) build: fn(&ModelConfig) -> Box<dyn Regulariser>,
}

/// A weight in proportion to what reconstruction can gain: the data's variation, in nats, times the
/// weight of the reconstruction loss. The term can then cost about the same share of that gain,
/// whatever the size and contrast of the samples.
#[derive(Clone, Copy, Debug)]
pub(crate) struct AutoWeight {
    /// The weight for each nat.
    pub per_nat: f64,
    /// The name under which the log shows the weight.
    pub logged: &'static str,
}

impl RegulariserInfo {
    /// The entry of a regulariser that compares the samples of an ordinary batch.
    pub(crate) const fn new(
        name: &'static str,
        summary: &'static str,
        keys: &'static [Key],
        ratio: &'static str,
        build: fn(&ModelConfig) -> Box<dyn Regulariser>,
    ) -> Self {
        Self {
            name,
            summary,
            keys,
            ratio,
            auto: None,
            min_batch: 2,
            per_pair: 0,
            check: |_| Ok(()),
            batches: |_, _| {},
            build,
        }
    }
}

pub(crate) trait Regulariser: Send + Sync {
    /// Adds what it needs at this step to the step's inputs, apart from its weight.
    fn draw(&self, _step: u64, _inputs: &mut Inputs) {}

    /// The unweighted value and its gradients. They may be derived by hand, or by autodiff with
    /// [`Batch::differentiate`].
    fn evaluate(&self, batch: &Batch) -> Term;

    /// Whether on a GPU it evaluates batches of so many rows without waiting, for several runs at once.
    fn stays_on_gpu(&self, _rows: usize) -> bool {
        false
    }
}
