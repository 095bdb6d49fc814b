//! The encoder's Gaussian posterior.

use burn::prelude::*;

/// `q(z|x) = N(mean, diag(e^log_variance))` for each row of a batch.
pub(crate) struct Posterior {
    pub mean: Tensor<2>,
    pub log_variance: Tensor<2>,
}

impl Posterior {
    /// `z = μ + σ·noise`
    pub(crate) fn sample(&self, noise: Tensor<2>) -> Tensor<2> {
        self.mean.clone() + (self.log_variance.clone() / 2).exp() * noise
    }

    /// `KL(q(z|x) ‖ N(0, I)) = ½ Σ (μ² + e^v − v − 1)`
    pub(crate) fn kl(&self) -> Tensor<1> {
        let (mu, v) = (self.mean.clone(), self.log_variance.clone());
        let terms: Tensor<2> = mu.square() + v.clone().exp() - v - 1;
        terms.sum_dim(1).mean() / 2
    }
}
