//! Products and sums whose order of additions follows from the shapes alone.

use ndarray::linalg::general_mat_mul;
use ndarray::{Array2, ArrayView2, Axis};
use rayon::prelude::*;

use crate::Real;
use crate::real::vectorize;

/// Independent running sums, so that a reduction fills several vectors.
const LANES: usize = 16;

/// `out = scale·left·right`
pub(crate) fn multiply_into<T: Real>(
    scale: f64,
    left: ArrayView2<T>,
    right: ArrayView2<T>,
    out: &mut Array2<T>,
) {
    /// The rows in one parallel task. Each task packs `right` again.
    const ROWS: usize = 256;
    let scale = T::of(scale);
    if left.nrows() <= ROWS {
        return general_mat_mul(scale, &left, &right, T::zero(), out);
    }
    let blocks = out.axis_chunks_iter_mut(Axis(0), ROWS).into_par_iter();
    blocks
        .zip(left.axis_chunks_iter(Axis(0), ROWS))
        .for_each(|(mut out, left)| general_mat_mul(scale, &left, &right, T::zero(), &mut out));
}

/// `left·right`, in row-major order.
pub(crate) fn multiply<T: Real>(left: ArrayView2<T>, right: ArrayView2<T>) -> Array2<T> {
    let mut out = Array2::zeros((left.nrows(), right.ncols()));
    multiply_into(1.0, left, right, &mut out);
    out
}

/// The entries of a row-major matrix.
pub(crate) fn flat<T>(matrix: &Array2<T>) -> &[T] {
    matrix.as_slice().expect("a row-major matrix")
}

/// The rows of a row-major matrix.
#[inline(always)]
pub(crate) fn rows<T>(matrix: &Array2<T>) -> std::slice::ChunksExact<'_, T> {
    flat(matrix).chunks_exact(matrix.ncols())
}

/// The rows of a row-major matrix.
#[inline(always)]
pub(crate) fn rows_mut<T>(matrix: &mut Array2<T>) -> std::slice::ChunksExactMut<'_, T> {
    let width = matrix.ncols();
    let values = matrix.as_slice_mut().expect("a row-major matrix");
    values.chunks_exact_mut(width)
}

/// Folds `term(x, y)` over two slices with an associative `combine`, whose identity is `start`.
#[inline(always)]
pub(crate) fn reduce<T: Copy, S: Copy>(
    [x, y]: [&[T]; 2],
    start: S,
    term: impl Fn(T, T) -> S,
    combine: impl Fn(S, S) -> S,
) -> S {
    let ((x, x_rest), (y, y_rest)) = (x.as_chunks::<LANES>(), y.as_chunks::<LANES>());
    let mut lanes = [start; LANES];
    for (x, y) in x.iter().zip(y) {
        for lane in 0..LANES {
            lanes[lane] = combine(lanes[lane], term(x[lane], y[lane]));
        }
    }
    // Without `black_box`, the optimiser narrows the vectors of the loop above to suit the sums
    // below.
    let mut lanes = std::hint::black_box(lanes);
    for width in [8, 4, 2, 1] {
        for lane in 0..width {
            lanes[lane] = combine(lanes[lane], lanes[lane + width]);
        }
    }
    let rest = x_rest.iter().zip(y_rest);
    rest.fold(lanes[0], |total, (&x, &y)| combine(total, term(x, y)))
}

/// `Σ term(x, y)` over two slices, in `f64`.
#[inline(always)]
pub(crate) fn sum<T: Real>(slices: [&[T]; 2], term: impl Fn(f64, f64) -> f64) -> f64 {
    vectorize(
        #[inline(always)]
        || reduce(slices, 0.0, |x, y| term(x.wide(), y.wide()), |s, t| s + t),
    )
}

/// The larger of two values, neither of which is NaN, in one instruction.
#[inline(always)]
pub(crate) fn larger<T: Real>(x: T, y: T) -> T {
    if x > y { x } else { y }
}

/// The largest magnitude.
pub(crate) fn largest<T: Real>(values: &[T]) -> f64 {
    let largest = vectorize(
        #[inline(always)]
        || reduce([values; 2], T::zero(), |x, _| x.abs(), larger),
    );
    largest.wide()
}

/// `Σ_ij left_i right_j term(x_ij, y_ij)`
pub(crate) fn weighted_sum<T: Real>(
    [x, y]: [&Array2<T>; 2],
    [left, right]: [&[f64]; 2],
    term: impl Fn(f64, f64) -> f64,
) -> f64 {
    let row_sum = |(x, y): (&[T], &[T])| -> f64 {
        let terms = x.iter().zip(y).map(|(x, y)| term(x.wide(), y.wide()));
        terms.zip(right).map(|(term, weight)| term * weight).sum()
    };
    let sums = rows(x).zip(rows(y)).map(row_sum);
    sums.zip(left).map(|(sum, weight)| sum * weight).sum()
}

/// Each value in the precision `T`.
pub(crate) fn narrow<T: Real>(values: &[f64]) -> Vec<T> {
    values.iter().map(|&value| T::of(value)).collect()
}
