//! What is scored: codes, their factors and, for a model at hand, a way to intervene.

use ndarray::{Array2, ArrayBase, ArrayView2, Ix2, ViewRepr};

/// `ArrayView2`, spelt out because through its alias a field would be invariant in `'a`.
type View<'a, T> = ArrayBase<ViewRepr<&'a T>, Ix2, T>;

/// Codes of shape (rows, latents), in any memory order. They are never copied whole.
#[derive(Clone, Copy, Debug)]
pub enum Codes<'a> {
    /// Single precision.
    F32(View<'a, f32>),
    /// Double precision.
    F64(View<'a, f64>),
}

impl<'a> From<ArrayView2<'a, f32>> for Codes<'a> {
    fn from(codes: ArrayView2<'a, f32>) -> Self {
        Self::F32(codes)
    }
}

impl<'a> From<ArrayView2<'a, f64>> for Codes<'a> {
    fn from(codes: ArrayView2<'a, f64>) -> Self {
        Self::F64(codes)
    }
}

impl Codes<'_> {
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
/// It is called only from the thread that called [`score`](crate::score), and only if a selected
/// metric intervenes.
pub trait Interventions {
    /// The number of values of each factor given to [`score`](crate::score), in the same order.
    fn factor_sizes(&self) -> Vec<usize>;

    /// The codes (n, latents) of the observations with these class numbers (n, factors).
    fn encode(
        &self,
        classes: ArrayView2<usize>,
    ) -> Result<Array2<f32>, Box<dyn std::error::Error + Send + Sync>>;
}
