//! The Gaussian bottleneck of the variational autoencoders, which differ in their penalty.

use burn::prelude::*;
use unbraid_core::schedule::Progress;

use super::bottleneck::{Bottleneck, Code};
use super::info::MethodInfo;
use crate::autoencoder::Autoencoder;
use crate::engine::{Inputs, Loss, Module, Runs, Step};
use crate::losses::Posterior;
use crate::method::Method;
use crate::model_config::{ModelConfig, ModelSize};
use crate::onnx::Value;
use crate::random::{NOISE, draw_noise};
use crate::samples::Codes;

/// The encoder gives a mean and a log variance for each latent.
const HEADS: usize = 2;

/// What one kind of VAE adds to the reconstruction loss.
pub(super) trait Penalty: Module + Send + Sync + 'static {
    /// See [`Bottleneck::draw`]. The posterior's noise is drawn already.
    fn draw(&self, progress: Progress, shape: [usize; 2], inputs: &mut Inputs);

    /// Each run's penalty for a batch's posterior `q` and its samples `z`.
    fn penalty(&self, q: &Posterior, z: Tensor<2>, step: &Step) -> Loss;

    /// The posterior that is sampled and penalised. By default it is the encoder's own.
    fn posterior(&self, q: Posterior, _runs: Runs) -> Posterior {
        q
    }

    /// The loss of its discriminator, if it has one, with its name in the log.
    fn adversary(&self, _z: Tensor<2>, _step: &Step) -> Option<(&'static str, Tensor<1>)> {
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

    fn draw(&self, progress: Progress, seed: u64, shape: [usize; 2], inputs: &mut Inputs) {
        draw_noise(seed, progress.step, shape, inputs);
        Penalty::draw(self, progress, shape, inputs);
    }

    fn forward(&self, outputs: Tensor<2>, step: &Step) -> Code {
        let q = Posterior::new(outputs);
        let (mean, log_variance) = (q.mean.clone(), Some(q.log_variance.clone()));
        let noise = step.matrix_like(NOISE, &mean);

        let q = self.posterior(q, step.runs);
        let sample = q.sample(noise);
        let mut loss = self.penalty(&q, sample.clone(), step);
        let adversary = self.adversary(sample.clone().detach(), step);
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
