//! Weighted means and covariances of many wide rows.

use nalgebra::{DMatrix, SymmetricEigen};
use ndarray::parallel::prelude::*;
use ndarray::{Array1, Array2, ArrayView2, Axis, aview1};

/// Rows that are multiplied at once.
const BLOCK: usize = 512;

/// The number of partial sums. It is fixed, so that the result does not depend on the threads.
const PARTS: usize = 8;

/// Variances below this share of the largest are the rounding errors of `f32` values.
const NEGLIGIBLE: f64 = 1e-10;

/// The first two moments of some rows.
pub struct Moments {
    /// The mean row.
    pub mean: Array1<f64>,
    /// The covariance, with the total weight as divisor.
    pub covariance: Array2<f64>,
}

/// The principal axes, by descending variance.
pub struct Principal {
    /// The variance along each.
    pub variances: Array1<f64>,
    /// Orthonormal columns, which span the whole space.
    pub axes: Array2<f64>,
    /// How many have a variance beyond rounding.
    pub rank: usize,
}

impl Moments {
    /// The weighted moments of at least one row.
    pub fn new<T: Copy + Into<f64> + Sync>(rows: ArrayView2<T>, weights: &[f64]) -> Self {
        let (total, width) = (weights.iter().sum::<f64>(), rows.ncols());
        let mut mean = Array1::zeros(width);
        for (row, weight) in rows.rows().into_iter().zip(weights) {
            mean.zip_mut_with(&row, |sum, &x| *sum += weight / total * x.into());
        }
        let part = |(rows, weights): (ArrayView2<T>, &[f64])| {
            let mut sum = Array2::zeros((width, width));
            for (rows, weights) in rows
                .axis_chunks_iter(Axis(0), BLOCK)
                .zip(weights.chunks(BLOCK))
            {
                let roots = aview1(weights).sqrt().insert_axis(Axis(1));
                let centred = (rows.mapv(T::into) - &mean) * roots;
                ndarray::linalg::general_mat_mul(
                    1.0 / total,
                    &centred.t(),
                    &centred,
                    1.0,
                    &mut sum,
                );
            }
            sum
        };
        let length = rows.nrows().div_ceil(PARTS);
        let parts = rows
            .axis_chunks_iter(Axis(0), length)
            .zip(weights.chunks(length));
        let sums: Vec<_> = Vec::from_iter(parts).into_par_iter().map(part).collect();
        let covariance = sums.into_iter().reduce(|total, sum| total + sum);
        Self {
            covariance: covariance.expect("at least one row"),
            mean,
        }
    }
}

impl Principal {
    /// The eigendecomposition of a symmetric matrix with no negative eigenvalue.
    pub fn of(covariance: &Array2<f64>) -> Self {
        let width = covariance.nrows();
        let eigen = SymmetricEigen::new(DMatrix::from_fn(width, width, |i, j| covariance[(i, j)]));
        let mut order = Vec::from_iter(0..width);
        order.sort_by(|&a, &b| eigen.eigenvalues[b].total_cmp(&eigen.eigenvalues[a]));
        let variances = Array1::from_iter(order.iter().map(|&k| eigen.eigenvalues[k]));
        let counts = |&&variance: &&f64| variance > NEGLIGIBLE * variances[0];
        Self {
            axes: Array2::from_shape_fn((width, width), |(i, k)| eigen.eigenvectors[(i, order[k])]),
            rank: variances.iter().filter(counts).count(),
            variances,
        }
    }
}
