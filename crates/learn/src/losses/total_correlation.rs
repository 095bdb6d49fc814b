//! Minibatch estimates of the three parts of the KL term (Chen et al., 2018).

use std::f64::consts::TAU;

use burn::prelude::*;
use ndarray::Array2;

use super::Posterior;

/// How a batch stands in for the aggregate posterior `q(z)`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Estimator {
    /// Unweighted, as in disentanglement_lib. Its terms are off by constants, so its total
    /// correlation is usually negative.
    Plain,
    /// Minibatch weighted sampling.
    Mws,
    /// Minibatch stratified sampling, averaged over which neighbour gets the odd weight.
    Mss,
    /// Stratified sampling as most code has it, with the weights of the diagonal in a column.
    MssLegacy,
}

impl Estimator {
    /// The names, in the order of the variants.
    pub(crate) const NAMES: &[&str] = &["plain", "mws", "mss", "mss_legacy"];

    pub(crate) fn named(name: &str) -> Option<Self> {
        let index = Self::NAMES.iter().position(|known| *known == name)?;
        Some([Self::Plain, Self::Mws, Self::Mss, Self::MssLegacy][index])
    }

    /// `W[i, j]`, the weight of posterior `j` in the density at sample `i`.
    fn weights(self, batch: usize, rows: usize) -> Array2<f64> {
        // Rows are drawn with replacement, so a batch can outnumber a tiny data set.
        let (b, n) = (batch as f64, rows.max(batch) as f64);
        let odd = (n - b + 1.0) / (n * (b - 1.0));
        Array2::from_shape_fn((batch, batch), |(i, j)| match self {
            Self::Plain => 1.0,
            Self::Mws => 1.0 / (b * n),
            Self::Mss if i == j => 1.0 / n,
            Self::Mss => (n - 1.0) / (n * (b - 1.0)),
            Self::MssLegacy if j == 1 || (i + 2, j) == (batch, 0) => odd,
            Self::MssLegacy if j == 0 => 1.0 / n,
            Self::MssLegacy => 1.0 / (b - 1.0),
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
    pub(crate) fn new(q: &Posterior, z: Tensor<2>, estimator: Estimator, rows: usize) -> Self {
        let batch = z.dims()[0];
        let log_weights = estimator.weights(batch, rows).mapv(f64::ln);
        let log_weights = TensorData::new(log_weights.into_iter().collect(), [1, batch, batch]);
        let log_weights = Tensor::<3>::from_data(log_weights, (&z.device(), z.dtype()));

        // ℓ[d, i, j] = ln q(z_id | x_j)
        let along = |x: &Tensor<2>, axis| x.clone().transpose().unsqueeze_dim::<3>(axis);
        let ell = log_normal(along(&z, 2), along(&q.mean, 1), along(&q.log_variance, 1));
        let joint = log_sum_exp(log_weights.clone() + ell.clone().sum_dim(0)).mean();
        let marginals = log_sum_exp(log_weights + ell).sum_dim(0).mean();

        let own = log_normal(z.clone(), q.mean.clone(), q.log_variance.clone());
        let prior: Tensor<2> = (z.square() + TAU.ln()) / -2;
        Self {
            mi: own.sum_dim(1).mean() - joint.clone(),
            tc: joint - marginals.clone(),
            dwkl: marginals - prior.sum_dim(1).mean(),
        }
    }
}

/// `ln N(z; μ, e^v)`, broadcast.
fn log_normal<const D: usize>(z: Tensor<D>, mu: Tensor<D>, v: Tensor<D>) -> Tensor<D> {
    let (scale, offset): (Tensor<D>, Tensor<D>) = ((-v.clone()).exp() / -2, (v + TAU.ln()) / -2);
    (z - mu).square() * scale + offset
}

/// Over the last axis.
fn log_sum_exp(x: Tensor<3>) -> Tensor<3> {
    let largest = x.clone().detach().max_dim(2);
    (x - largest.clone()).exp().sum_dim(2).log() + largest
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn stratified_weights_sum_to_one_in_every_row() {
        for (batch, rows) in [(2, 2), (6, 100), (64, 737_280), (64, 10)] {
            for row in Estimator::Mss.weights(batch, rows).rows() {
                assert!((row.sum() - 1.0).abs() < 1e-12);
            }
        }
    }

    #[test]
    fn weights_stay_positive_when_the_batch_outnumbers_the_data() {
        for name in Estimator::NAMES {
            let weights = Estimator::named(name).unwrap().weights(64, 10);
            assert!(weights.iter().all(|&weight| weight > 0.0), "{name}");
        }
    }
}
