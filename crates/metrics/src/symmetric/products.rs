//! Products with a symmetric matrix of which only the lower triangle is kept.

use ndarray::linalg::general_mat_mul;
use ndarray::{Array2, ArrayView2, ArrayViewMut2, Axis, s};
use rayon::prelude::*;

/// The rows in one parallel task.
const ROWS: usize = 256;

/// Adds `scale·left·rightᵀ` to the lower triangle of `out`. Some entries above it change too.
pub(crate) fn add_to_lower(
    scale: f64,
    left: ArrayView2<f64>,
    right: ArrayView2<f64>,
    mut out: ArrayViewMut2<f64>,
) {
    let blocks = out.axis_chunks_iter_mut(Axis(0), ROWS).into_par_iter();
    let blocks = blocks.zip(left.axis_chunks_iter(Axis(0), ROWS)).enumerate();
    blocks.with_max_len(1).for_each(|(block, (mut out, left))| {
        let end = block * ROWS + left.nrows();
        let (right, mut out) = (right.slice(s![..end, ..]), out.slice_mut(s![.., ..end]));
        general_mat_mul(scale, &left, &right.t(), 1.0, &mut out);
    });
}

/// `A·right`, where `lower` has the lower triangle of the symmetric `A`.
pub(super) fn multiply(lower: ArrayView2<f64>, right: ArrayView2<f64>) -> Array2<f64> {
    let mut product = Array2::zeros(right.dim());
    let blocks = product.axis_chunks_iter_mut(Axis(0), ROWS).into_par_iter();
    blocks.enumerate().for_each(|(block, mut out)| {
        let (start, len) = (block * ROWS, out.nrows());
        let end = start + len;
        let mirrored = |(i, j): (usize, usize)| lower[[start + i.max(j), start + i.min(j)]];
        let square = Array2::from_shape_fn((len, len), mirrored);
        let parts = [
            (lower.slice(s![start..end, ..start]), 0..start),
            (square.view(), start..end),
            (
                lower.slice(s![end.., start..end]).reversed_axes(),
                end..lower.nrows(),
            ),
        ];
        for (part, rows) in parts {
            general_mat_mul(1.0, &part, &right.slice(s![rows, ..]), 1.0, &mut out);
        }
    });
    product
}
