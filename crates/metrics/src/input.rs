//! What is scored: codes, their factors and, for a model at hand, a way to intervene.

use std::str::FromStr;

use ndarray::{Array2, ArrayBase, ArrayView2, Ix2, ViewRepr};
use serde::{Deserialize, Serialize};
use unbraid_core::suggest::choose;
use unbraid_core::{Error, Result};

/// A value, or the reason why it is undefined.
pub(crate) type Defined<T> = std::result::Result<T, String>;

/// `ArrayView2` written out, because the alias would make a field invariant in `'a`.
type View<'a, T> = ArrayBase<ViewRepr<&'a T>, Ix2, T>;

/// Codes of shape (rows, latents), in any memory order. They are never copied whole.
#[derive(Clone, Copy, Debug)]
pub enum CodesView<'a> {
    /// Single precision.
    F32(View<'a, f32>),
    /// Double precision.
    F64(View<'a, f64>),
}

impl<'a> From<ArrayView2<'a, f32>> for CodesView<'a> {
    fn from(codes: ArrayView2<'a, f32>) -> Self {
        Self::F32(codes)
    }
}

impl<'a> From<ArrayView2<'a, f64>> for CodesView<'a> {
    fn from(codes: ArrayView2<'a, f64>) -> Self {
        Self::F64(codes)
    }
}

impl CodesView<'_> {
    /// Rows and latents.
    pub fn dim(&self) -> (usize, usize) {
        match self {
            Self::F32(codes) => codes.dim(),
            Self::F64(codes) => codes.dim(),
        }
    }

    #[inline]
    pub(crate) fn get(&self, row: usize, latent: usize) -> f64 {
        match self {
            Self::F32(codes) => codes[[row, latent]].into(),
            Self::F64(codes) => codes[[row, latent]],
        }
    }
}

/// A model and a full factor grid, so that any combination of factors can be encoded.
///
/// It is called only from the thread that called the scoring function, and only if a selected
/// metric intervenes.
pub trait Interventions {
    /// The number of values of each factor given to the scoring function, in the same order.
    fn factor_sizes(&self) -> Vec<usize>;

    /// The codes (n, latents) of the observations with these class numbers (n, factors).
    fn encode(&self, classes: ArrayView2<usize>) -> Result<Array2<f32>>;
}

/// Which two thirds of the rows are for training.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Split {
    /// A random two thirds, because real tables are often sorted.
    #[default]
    Shuffled,
    /// The first ceil(2N/3) rows.
    Ordered,
}

impl FromStr for Split {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        choose(
            "split",
            name,
            &[("shuffled", Self::Shuffled), ("ordered", Self::Ordered)],
        )
    }
}

/// Screening keeps [`Limits::latents`] latents as long as the factors have at most this many
/// classes in total.
const FULL_WIDTH_CLASSES: usize = 100;

/// Caps on the work of metrics that fit models or draw batches. Those that count or correlate
/// against the factors ignore them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Limits {
    /// Longer tables are sampled down to this many rows.
    pub rows: usize,
    /// Wider codes are screened down to this many latents, or to fewer if the factors have more
    /// than 100 classes in all. `mutual_info_score` takes this many, whatever the factors.
    pub latents: usize,
}

impl Limits {
    /// Every row and every latent, however long it takes.
    pub const EXACT: Self = Self {
        rows: usize::MAX,
        latents: usize::MAX,
    };

    /// Raises the limits to the minimum: a split needs rows on both sides, and a gap such as MIG's
    /// needs two latents.
    pub(crate) fn workable(self) -> Self {
        Self {
            rows: self.rows.max(3),
            latents: self.latents.max(2),
        }
    }

    /// The limits in force for the metrics that fit models to a table of this size, or draw batches
    /// from it. `classes` is the sum over all factors.
    pub(crate) fn for_size(self, all_latents: usize, factors: usize, classes: usize) -> Self {
        let mut latents = self.latents;
        // The cost of trees is latents times classes. Codes that are screened anyway keep fewer
        // latents to bound that product, but at least two for each factor.
        if all_latents > latents && classes > FULL_WIDTH_CLASSES {
            let affordable = latents * FULL_WIDTH_CLASSES / classes;
            latents = latents.min(affordable.max(2 * factors));
        }
        Self { latents, ..self }.workable()
    }
}

impl Default for Limits {
    /// The rows are those of the standard protocol: 10,000 to train and 5,000 to test.
    fn default() -> Self {
        Self {
            rows: 15_000,
            latents: 128,
        }
    }
}
