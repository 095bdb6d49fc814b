//! Moves codes along their flows, and computes the losses of the resulting paths.
//!
//! A tensor over the steps holds a block of rows for each `t = 1…T`.

use std::f64::consts::TAU;

use burn::prelude::*;
use burn::tensor::activation::log_softmax;
use ndarray::Array2;
use unbraid_kernels::Isa;

use super::potential::Derivatives;
use super::weights::Flow;
use crate::engine::{from_array, log_det_one_plus, sum};

/// A Hessian whose squared norm is below this adds nothing to [`folding`].
const SAFE_CURVATURE: f64 = 0.25;

/// `Σ max(‖H‖² − ¼, 0)` over the `hessians`, with the Frobenius norm. No eigenvalue of `H` exceeds
/// that norm in size, so a step with `‖H‖ < 1` cannot fold the latent space.
pub(super) fn folding(hessians: Tensor<2>) -> Tensor<1> {
    sum((hessians.square().sum_dim(1) - SAFE_CURVATURE).clamp_min(0.0))
}

/// The flows that some codes follow: one for all, or each of several with a weight for each code.
pub(super) struct Mixture<'a> {
    pub flows: &'a [Flow],
    /// `[codes, flows]`
    pub weights: Option<Tensor<2>>,
}

impl Mixture<'_> {
    /// `Σ_k w_k part(k)`, for parts with any number of blocks.
    fn mix(&self, part: impl Fn(usize) -> Tensor<2>) -> Tensor<2> {
        let Some(weights) = &self.weights else {
            return part(0);
        };
        let codes = weights.dims()[0];
        let weighted = |k| {
            let (part, weight) = (part(k), weights.clone().narrow(1, k, 1));
            let [rows, columns] = part.dims();
            let blocks = part.reshape([rows / codes, codes, columns]);
            (blocks * weight.reshape([1, codes, 1])).reshape([rows, columns])
        };
        let parts = (0..self.flows.len()).map(weighted);
        parts.reduce(|sum, part| sum + part).expect("a flow")
    }
}

/// `z_t = z_{t−1} + ∇u(z_{t−1}, t)`
pub(super) struct Path<'a> {
    mixture: Mixture<'a>,
    /// `z_0…z_T`
    pub z: Vec<Tensor<2>>,
    /// `z_0…z_{T−1}` as one tensor, and each flow's potential there.
    before: Tensor<2>,
    slopes: Vec<Derivatives<'a>>,
}

impl<'a> Path<'a> {
    pub fn new(mixture: Mixture<'a>, start: Tensor<2>, steps: usize) -> Self {
        let (flows, mut z) = (mixture.flows, vec![start]);
        for t in 1..=steps {
            let slope = |k: usize| flows[k].potential.at(z[t - 1].clone(), t..t + 1).slope();
            z.push(z[t - 1].clone() + mixture.mix(|k| slope(k).gradient()));
        }
        // Only the codes must be computed step by step. Everything else takes all the steps at
        // once.
        let before = Tensor::cat(z[..steps].to_vec(), 0);
        let slope = |flow: &'a Flow| flow.potential.at(before.clone(), 1..steps + 1).slope();
        Self {
            slopes: flows.iter().map(slope).collect(),
            mixture,
            z,
            before,
        }
    }

    /// The Hessian `H` of the potential at each step, flattened.
    pub fn hessians(&self, isa: Isa) -> Tensor<2> {
        self.mixture.mix(|k| self.slopes[k].hessian(isa))
    }

    /// What the authors' code uses in place of `ln|det(I + H)|`: `ln|1 + H·1|` for each
    /// coordinate.
    pub fn log_row_sums(&self) -> Tensor<2> {
        let sums = self.mixture.mix(|k| self.slopes[k].hessian_row_sums());
        (sums + 1.0).abs().log()
    }

    /// `Σ_t ln q_t − ln p_t(z_t)`, summed over the codes. `log_q` is `ln q(z_0|x_0)` by coordinate.
    pub fn kl(&self, log_q: Tensor<2>, hessians: Tensor<2>, isa: Isa) -> Tensor<1> {
        let log_q = self.remaining(log_q.sum_dim(1), log_det_one_plus(isa, hessians));
        let (z, variance) = (Tensor::cat(self.z[1..].to_vec(), 0), self.prior());
        let normaliser = (variance.clone() * TAU).log() * z.dims()[1] as f64;
        let log_p = (z.square().sum_dim(1) / variance + normaliser) * -0.5;
        sum(log_q - log_p)
    }

    /// What the authors' code uses in place of [`Self::kl`]: a divergence between softmaxes across
    /// the coordinates.
    pub fn reference_kl(&self, log_q: Tensor<2>) -> Tensor<1> {
        let log_p = (self.z[0].clone().square() + TAU.ln()) * -0.5;
        let [log_p, log_q] = [
            self.remaining(log_p, self.prior()),
            self.remaining(log_q, self.log_row_sums()),
        ]
        .map(|log_density| log_softmax(log_density.exp(), 1));
        sum(log_p.clone().exp() * (log_p - log_q))
    }

    /// `(1/T) Σ_t R_t² + ‖∇u(z_0, 0)‖²` with `R = ∂u/∂t + ½‖∇u‖² + n²`, summed over the codes.
    pub fn hamilton_jacobi(&self) -> Tensor<1> {
        let squared_residual = |k: usize| {
            let slope = &self.slopes[k];
            let kinetic = slope.gradient().square().sum_dim(1) * 0.5;
            (slope.rate() + kinetic + self.slack(k)).square()
        };
        let at_rest = self.mixture.mix(|k| self.at_rest(k).sum_dim(1));
        sum(self.mixture.mix(squared_residual)) * (self.steps() as f64).recip() + sum(at_rest)
    }

    /// The Hamilton-Jacobi loss of the authors' code, whose residual has the batch's sum of
    /// `∂u/∂t`, and its mean of `(∇u)²`.
    pub fn reference_hamilton_jacobi(&self) -> Tensor<1> {
        let (mixture, codes, steps) = (&self.mixture, self.codes(), self.steps());
        let by_step = |x: Tensor<2>| x.reshape([steps, codes]);
        let rate = by_step(mixture.mix(|k| self.slopes[k].rate())).sum_dim(1);
        let speed = mixture.mix(|k| self.slopes[k].gradient().square().mean_dim(1));
        let slack = by_step(mixture.mix(|k| self.slack(k)));
        let residual = slack + (rate + by_step(speed).mean_dim(1) * 0.5);
        let at_rest = |k: usize| {
            let forces = mixture.flows[k].force.iter();
            let forces = forces.map(|force| force.at(self.z[0].clone(), 0..1).value().square());
            forces.fold(self.at_rest(k).mean_dim(1), |sum, force| sum + force)
        };
        sum(residual.square()) + sum(mixture.mix(at_rest))
    }

    /// The negated external force, `−f = n²`, at each step.
    fn slack(&self, k: usize) -> Tensor<2> {
        let z = self.before.clone();
        match &self.mixture.flows[k].force {
            Some(force) => force.at(z, 1..self.steps() + 1).value().square(),
            None => Tensor::zeros([z.dims()[0], 1], &z.device()),
        }
    }

    /// `∇u(z_0, 0)²` by coordinate.
    fn at_rest(&self, k: usize) -> Tensor<2> {
        let point = self.mixture.flows[k].potential.at(self.z[0].clone(), 0..1);
        point.slope().gradient().square()
    }

    /// [`Flow::prior`] at each step.
    fn prior(&self) -> Tensor<2> {
        let (codes, steps) = (self.codes(), self.steps());
        let each = |k: usize| self.mixture.flows[k].prior.clone().expand([steps, codes]);
        self.mixture.mix(|k| each(k).reshape([steps * codes, 1]))
    }

    /// At each step, `start` minus the sum of the `losses` up to that step.
    fn remaining(&self, start: Tensor<2>, losses: Tensor<2>) -> Tensor<2> {
        let ([codes, columns], steps) = (start.dims(), self.steps());
        let so_far = Array2::from_shape_fn((steps, steps), |(t, s)| f32::from(s <= t));
        let width = losses.dims()[1];
        let lost = from_array(so_far.view(), &start.device())
            .matmul(losses.reshape([steps, codes * width]));
        (start.reshape([1, codes, columns]) - lost.reshape([steps, codes, width]))
            .reshape([steps * codes, columns])
    }

    fn codes(&self) -> usize {
        self.z[0].dims()[0]
    }

    fn steps(&self) -> usize {
        self.z.len() - 1
    }
}
