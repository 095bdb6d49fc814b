//! The encoder's Gaussian posterior.

use burn::prelude::*;

use crate::engine::{Runs, fused, to_array};
#[cfg(feature = "gpu")]
use crate::engine::{gpu, is_on_cpu};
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
        #[cfg(feature = "gpu")]
        if !is_on_cpu(&outputs) {
            let all = gpu::buffer(&outputs);
            let q = unbraid_gpu::Posterior::new(&all, latents, LOG_VARIANCE_RANGE);
            let [mean, log_variance] = [(0, q.mean), (1, q.log_variance)].map(|(half, values)| {
                let (values, all) = (
                    gpu::tensor(values, [outputs.dims()[0], latents], &outputs.device()),
                    all.clone(),
                );
                gpu::op(vec![gpu::operand(&outputs)], values, move |gradient, _| {
                    vec![Some(unbraid_gpu::Posterior::new_backward(
                        &all,
                        latents,
                        LOG_VARIANCE_RANGE,
                        half,
                        &gradient,
                    ))]
                })
            });
            return Self { mean, log_variance };
        }
        Self {
            mean: outputs.clone().narrow(1, 0, latents),
            log_variance: fused::map([&outputs.narrow(1, latents, latents)], |[v]| {
                let clamped = v.clamp(low.into(), high.into());
                (clamped, [f64::from(clamped == v)])
            }),
        }
    }

    /// Its buffers, and its two tensors as the inputs of an operation.
    #[cfg(feature = "gpu")]
    pub(super) fn on_gpu(&self) -> (unbraid_gpu::Posterior, Vec<gpu::Operand>) {
        let parts = [&self.mean, &self.log_variance];
        let ([mean, log_variance], latents) = (parts.map(gpu::buffer), self.mean.dims()[1]);
        (
            unbraid_gpu::Posterior {
                mean,
                log_variance,
                latents,
            },
            parts.map(gpu::operand).into(),
        )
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
        #[cfg(feature = "gpu")]
        if !is_on_cpu(&noise) {
            let ((q, operands), draws) = (self.on_gpu(), gpu::buffer(&noise));
            let z = gpu::tensor(q.sample(&draws), noise.dims(), &noise.device());
            return gpu::op(operands, z, move |gradient, _| {
                let at_log_variance = q.sample_backward(&draws, &gradient);
                vec![Some(gradient), Some(at_log_variance)]
            });
        }
        fused::map(
            [&self.mean, &self.log_variance, &noise],
            |[mu, v, noise]| {
                let sigma = (v / 2.0).exp();
                (mu + sigma * noise, [1.0, sigma * noise / 2.0, sigma])
            },
        )
    }

    /// `KL(q(z|x) ‖ N(0, I)) = ½ Σ (μ² + e^v − v − 1)`
    pub(crate) fn kl(&self, runs: Runs) -> Tensor<1> {
        #[cfg(feature = "gpu")]
        if !is_on_cpu(&self.mean) {
            let (q, operands) = self.on_gpu();
            let kl = gpu::tensor(q.kl(runs.0), [runs.0], &self.mean.device());
            return gpu::op(operands, kl, move |gradient, _| {
                q.kl_backward(&gradient).map(Some).into()
            });
        }
        let half = 0.5 / runs.rows(&self.mean) as f64;
        fused::map_sum([&self.mean, &self.log_variance], |[mu, v]| {
            let excess = v.exp() - 1.0;
            (
                half * (mu * mu + excess - v),
                [2.0 * half * mu, half * excess],
            )
        })
    }
}
