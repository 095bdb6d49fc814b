//! The Gaussian bottleneck of the variational autoencoders, which differ in their penalty.

use burn::prelude::*;
use unbraid_core::schedule::Progress;

use super::bottleneck::{Bottleneck, Code};
use super::info::MethodInfo;
use crate::autoencoder::Autoencoder;
use crate::engine::{Loss, Module};
use crate::losses::Posterior;
use crate::method::{Method, Step};
use crate::model_config::{ModelConfig, ModelSize};
use crate::onnx::Value;
use crate::random::noise;
use crate::samples::Codes;

/// The encoder gives a mean and a log variance for each latent.
const HEADS: usize = 2;

/// What one kind of VAE adds to the reconstruction loss.
pub(super) trait Penalty: Module + Send + Sync + 'static {
    /// The penalty for a batch's posterior `q` and its samples `z`.
    fn penalty(&self, q: &Posterior, z: Tensor<2>, progress: Progress) -> Loss;

    /// The posterior that is sampled and penalised. By default it is the encoder's own.
    fn posterior(&self, q: Posterior) -> Posterior {
        q
    }

    /// The loss of its discriminator, if it has one, with its name in the log.
    fn adversary(&self, _z: Tensor<2>, _progress: Progress) -> Option<(&'static str, Tensor<1>)> {
        None
    }
}

/// The entry of a VAE with the usual settings. A method overrides what differs.
pub(super) const fn info(
    name: &'static str,
    summary: &'static str,
    build: fn(&ModelConfig) -> Box<dyn Method>,
) -> MethodInfo {
    MethodInfo::new(name, summary, size, build)
}

pub(super) fn size(config: &ModelConfig) -> ModelSize {
    Autoencoder::size(config, HEADS)
}

impl<P: Penalty> Bottleneck for P {
    const HEADS: usize = HEADS;

    fn forward(&self, outputs: Tensor<2>, step: &Step, seed: u64) -> Code {
        let q = Posterior::new(outputs);
        let (mean, log_variance) = (q.mean.clone(), Some(q.log_variance.clone()));
        let noise = noise(seed, step.progress.step, &mean);

        let q = self.posterior(q);
        let sample = q.sample(noise);
        let mut loss = self.penalty(&q, sample.clone(), step.progress);
        let adversary = self.adversary(sample.clone().detach(), step.progress);
        loss.parts.extend(adversary.clone());
        Code {
            mean,
            log_variance,
            sample,
            loss,
            adversary_loss: adversary.map(|(_, loss)| loss),
        }
    }

    fn codes(&self, outputs: Tensor<2>) -> Codes {
        Posterior::new(outputs).codes()
    }

    fn export_codes<'g>(
        &self,
        outputs: Value<'g>,
        latents: usize,
    ) -> (Value<'g>, Option<Value<'g>>) {
        Posterior::export(outputs, latents)
    }
}
