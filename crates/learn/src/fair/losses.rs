//! The losses of the fair latent space (Joo et al., 2025), for a batch `z` with
//! a sample in each row.

use burn::prelude::*;

use crate::engine::{constant_like, linearised};
use crate::losses::unit_rows;

const EPSILON: f64 = 1e-4;

/// `C`, with the divisor `n − 1`.
pub(super) fn covariance(z: Tensor<2>) -> Tensor<2> {
    let n = z.dims()[0];
    let centred = z.clone() - z.mean_dim(0);
    // The gradient of a division by a number has only single precision in burn.
    centred.clone().transpose().matmul(centred) * ((n - 1) as f64).recip()
}

/// `L_dg = (1/k) Σ_{i≠j} C_ij²`
pub(super) fn off_diagonal(c: Tensor<2>) -> Tensor<1> {
    let k = c.dims()[0];
    let others = constant_like(&c, [k, k], |(i, j)| f64::from(i != j));
    (c.square() * others).sum() * (k as f64).recip()
}

/// `L_eq = (1/k) Σ_j max(0, 1 − √(C_jj + ε))`
pub(super) fn low_variance(c: Tensor<2>) -> Tensor<1> {
    let identity = constant_like(&c, c.dims(), |(i, j)| f64::from(i == j));
    let variances = (c * identity).sum_dim(0);
    (-(variances + EPSILON).sqrt() + 1.0).clamp_min(0.0).mean()
}

/// `L_di = mean_N K − mean_P K`, with `K = ln((‖a − b‖² + 1) / (‖a − b‖² + ε))`.
///
/// `P` has the pairs that share `kept` alone, and `N` those that share `removed` alone.
pub(super) fn distance(z: Tensor<2>, kept: &[usize], removed: &[usize]) -> Tensor<1> {
    let n = kept.len();
    let side = |i: usize, j: usize| match (kept[i] == kept[j], removed[i] == removed[j]) {
        (true, false) => 0,
        (false, true) => 1,
        _ => 2,
    };
    let pairs = || (0..n).flat_map(|i| (0..i).map(move |j| (i, j)));
    let mut counts = [0.0; 3];
    pairs().for_each(|(i, j)| counts[side(i, j)] += 1.0);

    // It is computed pair by pair, since tensor operations would pass over all n² entries twenty
    // times.
    let (rows, k) = (z.to_data().iter::<f64>().collect::<Vec<_>>(), z.dims()[1]);
    let (mut value, mut gradient) = (0.0, vec![0.0; n * k]);
    for (i, j) in pairs().filter(|&(i, j)| side(i, j) < 2) {
        let weight = [-1.0, 1.0][side(i, j)] / counts[side(i, j)];
        let difference = |d: usize| rows[i * k + d] - rows[j * k + d];
        let squared: f64 = (0..k).map(|d| difference(d).powi(2)).sum();
        value += weight * ((squared + 1.0) / (squared + EPSILON)).ln();
        let slope = 2.0 * weight * (EPSILON - 1.0) / ((squared + 1.0) * (squared + EPSILON));
        for d in 0..k {
            gradient[i * k + d] += slope * difference(d);
            gradient[j * k + d] -= slope * difference(d);
        }
    }
    linearised(&z, value, |(i, d)| gradient[i * k + d])
}

/// `√k · z / ‖z‖`, whose norms are equal, as the paper's theorem assumes.
pub(super) fn on_sphere(z: Tensor<2>) -> Tensor<2> {
    let k = z.dims()[1];
    unit_rows(z) * (k as f64).sqrt()
}

/// `L_g = mean(½‖z‖² − ln|det ∂f/∂e|) / d`, given the mean log-determinant.
///
/// The paper prints the opposite sign on the norm, under which it grows without bound.
pub(super) fn gaussian(z: Tensor<2>, log_determinant: Tensor<1>) -> Tensor<1> {
    let d = z.dims()[1];
    z.square().mean() / 2.0 - log_determinant / d as f64
}
