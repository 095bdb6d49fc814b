//! Minibatch estimates of the three parts of the KL term (Chen et al., 2018).

use std::f64::consts::TAU;

use burn::prelude::*;
use burn::tensor::DType;
use ndarray::Array2;
use unbraid_kernels::{Isa, aggregate};

use super::posterior::Posterior;
use crate::engine::{Runs, constant_like, fused, linearised, to_array};
#[cfg(feature = "gpu")]
use crate::engine::{gpu, is_on_cpu};

/// How a batch is used to estimate the aggregate posterior `q(z)`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Estimator {
    /// Unweighted, as in disentanglement_lib. Its terms are off by constants, so its total
    /// correlation is usually negative.
    Plain,
    /// Minibatch weighted sampling.
    Mws,
    /// Minibatch stratified sampling, averaged over which neighbour gets the odd weight.
    Mss,
    /// Stratified sampling as most published code has it, which puts the diagonal's weights in a
    /// column.
    MssLegacy,
}

impl Estimator {
    /// The names, in the order of the variants.
    pub(crate) const NAMES: &[&str] = &["plain", "mws", "mss", "mss_legacy"];

    pub(crate) fn named(name: &str) -> Option<Self> {
        let index = Self::NAMES.iter().position(|known| *known == name)?;
        Some([Self::Plain, Self::Mws, Self::Mss, Self::MssLegacy][index])
    }

    /// `ln W[i, j]`, for the weight of posterior `j` in the density at sample `i`.
    fn log_weights(self, batch: usize, rows: usize) -> Array2<f64> {
        // Rows are drawn with replacement, so a batch can outnumber a tiny data set.
        let (b, n) = (batch as f64, rows.max(batch) as f64);
        let (own, other) = (-n.ln(), -(b - 1.0).ln());
        let [uniform, stratified, odd] =
            [1.0 / b, (n - 1.0) / (b - 1.0), (n - b + 1.0) / (b - 1.0)]
                .map(|share| (share / n).ln());
        Array2::from_shape_fn((batch, batch), |(i, j)| match self {
            Self::Plain => 0.0,
            Self::Mws => uniform,
            Self::Mss if i == j => own,
            Self::Mss => stratified,
            Self::MssLegacy if j == 1 || (i + 2, j) == (batch, 0) => odd,
            Self::MssLegacy if j == 0 => own,
            Self::MssLegacy => other,
        })
    }
}

/// `E[ln q(z|x) − ln p(z)] = mi + tc + dwkl`
pub(crate) struct Decomposition {
    /// Mutual information between samples and codes.
    pub mi: Tensor<1>,
    /// Total correlation of the code.
    pub tc: Tensor<1>,
    /// Dimension-wise KL from the prior.
    pub dwkl: Tensor<1>,
}

impl Decomposition {
    /// Estimates the terms from samples `z` of a batch of at least two, out of `rows` in all.
    pub(crate) fn new(
        q: &Posterior,
        z: Tensor<2>,
        estimator: Estimator,
        rows: usize,
        runs: Runs,
        isa: Isa,
    ) -> Self {
        let log_weights = estimator.log_weights(runs.rows(&z), rows);
        #[cfg(feature = "gpu")]
        if !is_on_cpu(&z) {
            return Self::on_gpu(q, &z, &log_weights, runs);
        }
        let [joint, marginals] = match z.dtype() {
            DType::F32 => fused_log_densities(q, &z, &log_weights, isa),
            _ => log_densities(q, &z, &log_weights),
        };
        let half = 0.5 / runs.rows(&z) as f64;
        let own = fused::map_sum([&z, &q.mean, &q.log_variance], |[z, mu, v]| {
            let pull = (z - mu) * (-v).exp();
            let slopes = [-2.0 * pull, 2.0 * pull, pull * (z - mu) - 1.0];
            (
                -half * (pull * (z - mu) + v + TAU.ln()),
                slopes.map(|slope| half * slope),
            )
        });
        let prior = fused::map_sum([&z], |[z]| (-half * (z * z + TAU.ln()), [-2.0 * half * z]));
        Self {
            mi: own - joint.clone(),
            tc: joint - marginals.clone(),
            dwkl: marginals - prior,
        }
    }

    #[cfg(feature = "gpu")]
    fn on_gpu(q: &Posterior, z: &Tensor<2>, log_weights: &Array2<f64>, runs: Runs) -> Self {
        let log_weights = gpu::buffer(&constant_like(z, log_weights.dim().into(), |at| {
            log_weights[at]
        }));
        let found =
            unbraid_gpu::Decomposition::new(&q.on_gpu().0, &gpu::buffer(z), &log_weights, runs.0);
        let [mi, tc, dwkl] = [0, 1, 2].map(|part| {
            let (value, found) = (
                gpu::tensor(found.parts[part].clone(), [runs.0], &z.device()),
                found.clone(),
            );
            let operands = [z, &q.mean, &q.log_variance].map(gpu::operand).into();
            gpu::op(operands, value, move |gradient, _| {
                found.backward(part, &gradient).map(Some).into()
            })
        });
        Self { mi, tc, dwkl }
    }
}

/// The means of `ln q(z)` and of `Σ_d ln q(z_d)`.
fn log_densities(q: &Posterior, z: &Tensor<2>, log_weights: &Array2<f64>) -> [Tensor<1>; 2] {
    let log_weights =
        constant_like(z, log_weights.dim().into(), |at| log_weights[at]).unsqueeze::<3>();
    // ℓ[d, i, j] = ln q(z_id | x_j)
    let along = |x: &Tensor<2>, axis| x.clone().transpose().unsqueeze_dim::<3>(axis);
    let ell = log_normal(along(z, 2), along(&q.mean, 1), along(&q.log_variance, 1));
    [
        log_sum_exp(log_weights.clone() + ell.clone().sum_dim(0)).mean(),
        log_sum_exp(log_weights + ell).sum_dim(0).mean(),
    ]
}

/// [`log_densities`] in one kernel, for `f32`.
fn fused_log_densities(
    q: &Posterior,
    z: &Tensor<2>,
    log_weights: &Array2<f64>,
    isa: Isa,
) -> [Tensor<1>; 2] {
    let codes = Tensor::cat(vec![z.clone(), q.mean.clone(), q.log_variance.clone()], 1);
    let log_weights = log_weights.mapv(|weight| weight as f32);
    aggregate(isa, to_array(codes.clone()).view(), log_weights.view())
        .map(|density| linearised(&codes, density.value, |at| density.gradient[at].into()))
}

/// `ln N(z; μ, e^v)`, broadcast.
fn log_normal<const D: usize>(z: Tensor<D>, mu: Tensor<D>, v: Tensor<D>) -> Tensor<D> {
    let (scale, offset): (Tensor<D>, Tensor<D>) = ((-v.clone()).exp() / -2, (v + TAU.ln()) / -2);
    (z - mu).square() * scale + offset
}

/// `ln Σ e^x` over the last axis.
fn log_sum_exp(x: Tensor<3>) -> Tensor<3> {
    let largest = x.clone().detach().max_dim(2);
    (x - largest.clone()).exp().sum_dim(2).log() + largest
}

#[cfg(test)]
mod tests {
    use rand::RngExt;

    use super::*;
    use crate::engine::cpu;
    use crate::random::{Purpose, stream};

    #[test]
    fn the_kernel_matches_the_equations_in_f64() {
        let rng = &mut stream(0, Purpose::Weights, 0);
        // The last has posteriors so narrow that all others' densities underflow.
        for (batch, latents, lowest) in [(2, 1, -1.0), (37, 3, -4.0), (70, 10, -28.0)] {
            let mut draw = |low, high| {
                Array2::<f32>::from_shape_simple_fn((batch, latents), || {
                    rng.random_range(low..high)
                })
            };
            let (mean, v) = (draw(-2.0, 2.0), draw(lowest, 1.0));
            let z = &mean + (&v / 2.0).exp() * draw(-2.0, 2.0);
            let log_weights = Estimator::MssLegacy.log_weights(batch, 1000);
            let evaluate = |which: usize, isa: Option<Isa>| {
                let dtype = if isa.is_some() {
                    DType::F32
                } else {
                    DType::F64
                };
                let leaves = [&z, &mean, &v].map(|values| {
                    let tensor = crate::engine::from_array(values.view(), &cpu().autodiff());
                    tensor.cast(dtype).detach().require_grad()
                });
                let [z, mean, log_variance] = leaves.clone();
                let q = Posterior { mean, log_variance };
                let densities = match isa {
                    Some(isa) => fused_log_densities(&q, &z, &log_weights, isa),
                    None => log_densities(&q, &z, &log_weights),
                };
                let gradients = (densities[which].clone() * 3).backward();
                (
                    densities[which].clone().into_scalar::<f64>(),
                    leaves.map(|leaf| to_array(leaf.grad(&gradients).unwrap())),
                )
            };
            for (which, isa) in Isa::all().into_iter().flat_map(|isa| [(0, isa), (1, isa)]) {
                let (found, expected) = (evaluate(which, Some(isa)), evaluate(which, None));
                assert!((found.0 - expected.0).abs() < 1e-4);
                for (found, expected) in found.1.iter().flatten().zip(expected.1.iter().flatten()) {
                    assert!(
                        (found - expected).abs() < 1e-5 * (1.0 + expected.abs()),
                        "{found} {expected}"
                    );
                }
            }
        }
    }

    #[test]
    fn stratified_weights_sum_to_one_in_every_row() {
        for (batch, rows) in [(2, 2), (6, 100), (64, 737_280), (64, 10)] {
            for row in Estimator::Mss.log_weights(batch, rows).exp().rows() {
                assert!((row.sum() - 1.0).abs() < 1e-12);
            }
        }
    }

    #[test]
    fn weights_stay_positive_when_the_batch_outnumbers_the_data() {
        for name in Estimator::NAMES {
            let weights = Estimator::named(name).unwrap().log_weights(64, 10).exp();
            assert!(weights.iter().all(|&weight| weight > 0.0), "{name}");
        }
    }
}
