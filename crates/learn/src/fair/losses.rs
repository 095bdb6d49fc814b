//! The losses of the fair latent space (Joo et al., 2025), for a batch `z` with
//! a sample in each row.

use std::collections::BTreeMap;

use burn::prelude::*;
use ndarray::Array2;

use crate::engine::{Values, constant, constant_like, is_on_cpu, linearised, sum};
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
    sum(c.square() * others) * (k as f64).recip()
}

/// `L_eq = (1/k) Σ_j max(0, 1 − √(C_jj + ε))`
pub(super) fn low_variance(c: Tensor<2>) -> Tensor<1> {
    let identity = constant_like(&c, c.dims(), |(i, j)| f64::from(i == j));
    let variances = (c * identity).sum_dim(0);
    (-(variances + EPSILON).sqrt() + 1.0).clamp_min(0.0).mean()
}

/// The classes that a block keeps and those that it removes, as the two rows of a matrix.
pub(super) fn class_rows(classes: [&[usize]; 2]) -> Array2<f32> {
    Array2::from_shape_fn((2, classes[0].len()), |(which, row)| {
        classes[which][row] as f32
    })
}

/// `L_di = mean_N K − mean_P K`, with `K = ln((‖a − b‖² + 1) / (‖a − b‖² + ε))`.
///
/// Of the two [`class_rows`], the pairs in `P` share only the first and those in `N` only the second.
pub(super) fn distance(z: Tensor<2>, classes: Tensor<2>) -> Tensor<1> {
    if !is_on_cpu(&z) {
        return distance_in_tensors(z, classes);
    }
    let (n, classes) = (z.dims()[0], Values::of(&classes));
    let mut cells = BTreeMap::<_, Vec<usize>>::new();
    for row in 0..n {
        let cell = [classes[row], classes[n + row]].map(|class| class as usize);
        cells.entry(cell).or_default().push(row);
    }
    // It is computed pair by pair, since tensor operations would pass over all n² entries twenty
    // times.
    let (rows, k) = (z.to_data().iter::<f64>().collect::<Vec<_>>(), z.dims()[1]);
    let (mut value, mut gradient) = (0.0, vec![0.0; n * k]);
    for (shared, sign) in [(0, -1.0), (1, 1.0)] {
        let all = cells.iter().flat_map(|a| cells.iter().map(move |b| [a, b]));
        let pairs = Vec::from_iter(all.filter(|[a, b]| a.0 < b.0 && a.0[shared] == b.0[shared]));
        let count: usize = pairs.iter().map(|[a, b]| a.1.len() * b.1.len()).sum();
        let weight = sign / count as f64;
        for [(_, these), (_, those)] in pairs {
            // One logarithm serves many ratios. Each is at most 1/ε, so their product is finite.
            for (&i, some) in these
                .iter()
                .flat_map(|i| those.chunks(64).map(move |js| (i, js)))
            {
                let mut product = 1.0;
                for &j in some {
                    let difference = |d: usize| rows[i * k + d] - rows[j * k + d];
                    let squared: f64 = (0..k).map(|d| difference(d).powi(2)).sum();
                    let inverse = ((squared + 1.0) * (squared + EPSILON)).recip();
                    product *= (squared + 1.0).powi(2) * inverse;
                    let slope = 2.0 * weight * (EPSILON - 1.0) * inverse;
                    for d in 0..k {
                        gradient[i * k + d] += slope * difference(d);
                        gradient[j * k + d] -= slope * difference(d);
                    }
                }
                value += weight * product.ln();
            }
        }
    }
    linearised(&z, value, |(i, d)| gradient[i * k + d])
}

/// [`distance`] for a GPU.
fn distance_in_tensors(z: Tensor<2>, classes: Tensor<2>) -> Tensor<1> {
    let [kept, removed] = [0, 1].map(|which| {
        let row = classes.clone().narrow(0, which, 1);
        (row.clone().transpose() - row).equal_elem(0).float()
    });
    let only = |a: &Tensor<2>, b: &Tensor<2>| {
        let pairs: Tensor<2> = a.clone() * (1.0 - b.clone());
        pairs.clone() / sum(pairs).clamp_min(1).unsqueeze()
    };
    let weights = constant(
        &(only(&removed, &kept) - only(&kept, &removed)),
        &z.device(),
    );
    let differences = z.clone().unsqueeze_dim::<3>(1) - z.unsqueeze_dim(0);
    let squared = differences.square().sum_dim(2).reshape(weights.dims());
    sum(((squared.clone() + 1.0) / (squared + EPSILON)).log() * weights)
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
