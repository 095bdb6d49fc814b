//! Moves rows along the direction of one variable.

use ndarray::{Array2, ArrayView2, s};

use crate::columns::Variable;
use crate::model::guide::Guide;
use crate::model::{Latent, Move};

/// One variable's directions, and the class to move towards.
#[derive(Clone, Copy)]
pub(crate) struct Direction<'a> {
    pub latent: &'a Latent,
    pub guide: &'a Guide,
    pub place: usize,
    pub variable: &'a Variable,
    pub to: Option<usize>,
}

impl Direction<'_> {
    /// Moves standardised rows in the fair latent space. Returns the moved rows, and each one's
    /// `α`.
    pub fn in_latent(&self, rows: ArrayView2<f32>, step: Move) -> (Array2<f32>, Vec<f32>) {
        let (steering, z) = (&self.guide.0[self.place].latent, self.latent.forward(rows));
        let (z, alphas) = steering.apply(z.view(), step, self.to);
        (self.latent.invert(z.view()), alphas)
    }

    pub fn in_embedding(&self, rows: ArrayView2<f32>, step: Move) -> Array2<f32> {
        self.guide.0[self.place].plain.apply(rows, step, self.to).0
    }

    /// [`Self::in_latent`] for each step, with the moves of one row together.
    pub fn all_steps(&self, rows: ArrayView2<f32>, steps: &[Move]) -> Array2<f32> {
        let mut all = Array2::zeros((rows.nrows() * steps.len(), rows.ncols()));
        for (k, &step) in steps.iter().enumerate() {
            let (moved, _) = self.in_latent(rows, step);
            all.slice_mut(s![k..;steps.len(), ..]).assign(&moved);
        }
        all
    }
}
