//! Terms that can be added to any autoencoder's loss. They see plain arrays, not tensors.

pub(crate) mod custom;
mod dst;
mod gmg;
pub(crate) mod hfs;
pub(crate) mod labels;
mod map;

use ndarray::Array2;
use unbraid_core::schedule::Schedule;
use unbraid_core::settings::{Key, Settings};
use unbraid_kernels::Isa;

use crate::methods::Terms;
use crate::ops::Pixels;

/// Every regulariser, in the order in which they are applied.
pub const REGULARISERS: &[RegulariserInfo] = &[
    gmg::INFO,
    dst::INFO,
    hfs::INFO,
    labels::INFO,
    custom::CUSTOM,
];

/// A regulariser's entry in [`REGULARISERS`].
#[derive(Debug)]
pub struct RegulariserInfo {
    /// Its name on the command line and in the log.
    pub name: &'static str,
    /// What it does, in a line.
    pub summary: &'static str,
    /// Its settings, each named `NAME.KEY`. The first is its weight.
    pub keys: &'static [Key],
    /// The log's name for the norm of its weighted gradient over that of the reconstruction's.
    pub ratio: &'static str,
    /// The smallest batch on which it is defined.
    pub min_batch: usize,
    /// Working values for each pair of samples in a batch.
    pub per_pair: usize,
    pub(crate) build: fn(&Settings) -> Box<dyn Regulariser>,
}

pub(crate) trait Regulariser: Send + Sync {
    /// The unweighted term.
    fn evaluate(&self, batch: &Batch) -> Term;
}

/// One step's pass through an autoencoder, a sample in each row.
pub(crate) struct Batch<'a> {
    pub seed: u64,
    pub step: u64,
    pub isa: Isa,
    pub samples: Pixels,
    /// What the encoder gave, before any noise, pairing or rounding.
    pub mean: Array2<f64>,
    /// What the decoder was given.
    pub sample: Array2<f64>,
    pub decoded: Pixels,
    /// The means of a labelled batch, and their targets.
    pub labelled: Option<(Array2<f64>, &'a Array2<f64>)>,
}

/// A regulariser's value and gradients.
pub(crate) struct Term {
    pub value: f64,
    /// What else the log shows.
    pub details: Terms,
    /// The first is the one that is compared with the reconstruction's.
    pub gradients: Vec<(Place, Array2<f64>)>,
}

/// The part of a [`Batch`] at which a gradient is taken.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Place {
    Mean,
    Sample,
    LabelledMean,
    /// Given as the square matrix `S` for which the gradient is `S·decoded`.
    Decoded,
}

/// A regulariser in use.
pub(crate) struct Weighted {
    pub info: &'static RegulariserInfo,
    pub weight: Schedule,
    pub regulariser: Box<dyn Regulariser>,
}

impl RegulariserInfo {
    /// Those whose weight is among the settings.
    pub fn among(settings: &Settings) -> impl Iterator<Item = &'static Self> {
        let is_on = |info: &&Self| settings.table().contains_key(info.keys[0].name);
        REGULARISERS.iter().filter(is_on)
    }

    pub(crate) fn weighted(&'static self, settings: &Settings) -> Weighted {
        Weighted {
            info: self,
            weight: settings.schedule(self.keys[0]),
            regulariser: (self.build)(settings),
        }
    }
}
