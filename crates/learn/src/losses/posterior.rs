//! The encoder's Gaussian posterior.

use burn::prelude::*;

use crate::engine::to_array;
use crate::onnx::Value;
use crate::samples::Codes;

/// Log variances are clamped to this range, which keeps `e^v` and `e^−v` finite in `f32`.
const LOG_VARIANCE_RANGE: [f32; 2] = [-30.0, 20.0];

/// `q(z|x) = N(mean, diag(e^log_variance))` for each row of a batch.
pub(crate) struct Posterior {
    pub mean: Tensor<2>,
    pub log_variance: Tensor<2>,
}

impl Posterior {
    /// From an encoder's outputs: the means, and then the log variances.
    pub(crate) fn new(outputs: Tensor<2>) -> Self {
        let (latents, [low, high]) = (outputs.dims()[1] / 2, LOG_VARIANCE_RANGE);
        Self {
            mean: outputs.clone().narrow(1, 0, latents),
            log_variance: outputs.narrow(1, latents, latents).clamp(low, high),
        }
    }

    /// Adds [`Self::new`] to an ONNX graph. Returns the means and the log variances.
    pub(crate) fn export(outputs: Value, latents: usize) -> (Value, Option<Value>) {
        let [low, high] = LOG_VARIANCE_RANGE.map(f64::from);
        let log_variance = outputs.narrow(1, latents, latents).clamp(low, high);
        (outputs.narrow(1, 0, latents), Some(log_variance))
    }

    pub(crate) fn codes(self) -> Codes {
        Codes {
            mean: to_array(self.mean),
            log_variance: Some(to_array(self.log_variance)),
        }
    }

    /// `KL(self ‖ other)` for each sample and latent.
    pub(crate) fn kl_from(&self, other: &Self) -> Tensor<2> {
        let log_ratio = self.log_variance.clone() - other.log_variance.clone();
        let shift =
            (self.mean.clone() - other.mean.clone()).square() / other.log_variance.clone().exp();
        (log_ratio.clone().exp() + shift - log_ratio - 1) / 2
    }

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
