//! How a method and its regularisers tell the loader which batches they need.

use unbraid_core::Result;
use unbraid_core::settings::Settings;
use unbraid_data::Dataset;

/// The batches of a run. By default a batch is `size` samples that are drawn independently.
pub struct BatchSpec {
    pub(crate) seed: u64,
    /// The number of samples, pairs or sequences in one step.
    pub(crate) size: usize,
    /// Asks for pairs of samples that share most factors.
    pub(crate) pairs: Option<PairSpec>,
    /// Asks for whole sequences. Without it, a data set of sequences gives single frames.
    pub(crate) sequences: Option<SequenceSpec>,
    /// Asks for a second batch in each step, of labelled samples.
    pub(crate) labels: Option<LabelSpec>,
    /// Rows to keep back from training, beside those of the setting `validation`.
    pub kept_back: Vec<usize>,
}

pub(crate) struct PairSpec {
    /// The name of the method or regulariser that asks, for error messages.
    pub requester: &'static str,
    /// The number of factors in which a pair differs. `None` for any number short of all.
    pub changed_factors: Option<usize>,
}

pub(crate) struct SequenceSpec {
    /// The share of the sequences whose labels training may see.
    pub labelled_share: f64,
    /// Whether to leave the other sequences out of training.
    pub drops_unlabelled: bool,
    /// Whether each batch should show one transformation only, if all sequences are labelled.
    pub is_one_transformation: bool,
}

pub(crate) struct LabelSpec {
    /// The name of the method or regulariser that asks, for error messages.
    pub requester: &'static str,
    /// The most samples whose labels training may see.
    pub count: usize,
    /// Finds the indices of the factors that are to be labelled.
    pub factors: fn(&dyn Dataset, &Settings) -> Result<Vec<usize>>,
}

impl BatchSpec {
    pub(crate) fn new(seed: u64, size: usize) -> Self {
        Self {
            seed,
            size,
            pairs: None,
            sequences: None,
            labels: None,
            kept_back: Vec::new(),
        }
    }

    /// The indices of the factors that the first latents are tied to, in the latents' order.
    pub fn tied_factors(&self, data: &dyn Dataset, settings: &Settings) -> Result<Vec<usize>> {
        (self.labels.as_ref()).map_or(Ok(Vec::new()), |labels| (labels.factors)(data, settings))
    }
}
