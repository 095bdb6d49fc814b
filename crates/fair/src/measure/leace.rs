//! LEACE (Belrose et al., 2023): the smallest change after which no linear model tells the groups
//! apart.

use ndarray::{Array1, Array2, ArrayView2, Axis, s};
use unbraid_metrics::linear::{Moments, Principal};

/// `e ↦ e − (e − mean)·detect·restore`
#[derive(Clone, Debug)]
pub struct Eraser {
    /// The mean row.
    pub mean: Array1<f64>,
    /// `WU`, as `[width, erased directions]`.
    pub detect: Array2<f64>,
    /// `(W⁺U)ᵀ`, as `[erased directions, width]`.
    pub restore: Array2<f64>,
}

impl Eraser {
    /// Makes the weighted means of all `count` groups coincide. It has no shrinkage.
    pub fn fit<T: Copy + Into<f64> + Sync>(
        rows: ArrayView2<T>,
        (groups, count): (&[usize], usize),
        weights: &[f64],
    ) -> Self {
        let Moments { mean, covariance } = Moments::new(rows, weights);
        // Cov(e, onehot s), up to a factor.
        let mut cross = Array2::<f64>::zeros((rows.ncols(), count));
        for ((row, &group), &weight) in rows.rows().into_iter().zip(groups).zip(weights) {
            let centred = row.mapv(T::into) - &mean;
            cross.column_mut(group).scaled_add(weight, &centred);
        }
        cross /= weights.iter().sum::<f64>();

        // W = Σ^(−1/2), written in the principal axes that have any variance.
        let sigma = Principal::of(&covariance);
        let axes = sigma.axes.slice(s![.., ..sigma.rank]);
        let roots = sigma.variances.slice(s![..sigma.rank]).sqrt();
        let (whiten, colour) = (&axes / &roots, &axes * &roots);
        let u = left_singular_vectors(&whiten.t().dot(&cross));
        Self {
            mean,
            detect: whiten.dot(&u),
            restore: colour.dot(&u).reversed_axes(),
        }
    }

    /// The rows with the groups erased.
    pub fn apply(&self, rows: ArrayView2<f64>) -> Array2<f64> {
        &rows - (&rows - &self.mean).dot(&self.detect).dot(&self.restore)
    }
}

/// The left singular vectors with nonzero singular values. The values are at most 1 here, so the
/// threshold is absolute: a tiny value is rounding error even if it is the largest.
fn left_singular_vectors(matrix: &Array2<f64>) -> Array2<f64> {
    const ZERO: f64 = 1e-20;
    let right = Principal::of(&matrix.t().dot(matrix));
    let kept = Vec::from_iter((0..right.rank).filter(|&k| right.variances[k] > ZERO));
    let values = right.variances.select(Axis(0), &kept).sqrt();
    matrix.dot(&right.axes.select(Axis(1), &kept)) / values
}
