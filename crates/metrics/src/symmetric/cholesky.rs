//! The Cholesky factorisation, one block of columns at a time.

use nalgebra::DMatrix;
use ndarray::{Array2, s};
use rayon::prelude::*;

use super::reflector::dot;
use super::{SMALL, add_to_lower};
use crate::fit::vectorised;

/// The diagonal of the Cholesky factor of `matrix`. `None` unless it is positive definite.
pub(crate) fn cholesky_pivots(mut matrix: Array2<f64>) -> Option<Vec<f64>> {
    let (n, mut pivots) = (matrix.nrows(), Vec::new());
    for start in (0..n).step_by(SMALL) {
        let end = n.min(start + SMALL);
        let width = end - start;
        let corner = DMatrix::from_fn(width, width, |i, j| matrix[[start + i, start + j]]);
        let factor = corner.cholesky()?.unpack();
        pivots.extend(factor.diagonal().iter());

        // The factor's rows below the corner follow by forward substitution. nalgebra stores
        // columns, so the transpose has each row of the corner's factor in one piece.
        let factor = factor.transpose();
        let below = matrix.slice(s![end.., start..end]);
        let mut below = below.as_standard_layout().into_owned();
        let rows = below.as_slice_mut().expect("a row-major matrix");
        rows.par_chunks_mut(width).for_each(|row| {
            vectorised(
                #[inline(always)]
                || {
                    for (j, known) in factor.as_slice().chunks(width).enumerate() {
                        row[j] = (row[j] - dot(&row[..j], &known[..j])) / known[j];
                    }
                },
            )
        });
        let rest = matrix.slice_mut(s![end.., end..]);
        add_to_lower(-1.0, below.view(), below.view(), rest);
    }
    Some(pivots)
}
