//! Embeddings as a fit gives them out, in double precision if single would lose their digits.

use unbraid_core::Matrix;
use unbraid_table::write::npy::to_npy;

/// An embedding, and the same in double precision if it has that.
#[derive(Clone, Copy)]
pub(crate) struct Output<'a>(pub &'a Matrix, pub Option<&'a Matrix<f64>>);

impl Output<'_> {
    pub fn to_npy(self) -> Vec<u8> {
        match self.1 {
            Some(precise) => to_npy(precise.view()),
            None => to_npy(self.0.view()),
        }
    }

    pub fn cells(self, row: usize) -> Vec<String> {
        match self.1 {
            Some(precise) => precise.row(row).iter().map(f64::to_string).collect(),
            None => self.0.row(row).iter().map(f32::to_string).collect(),
        }
    }
}
