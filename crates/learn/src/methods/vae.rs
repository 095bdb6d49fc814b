//! The Gaussian bottleneck of the variational autoencoders, which differ in their penalty.

use burn::prelude::*;
use unbraid_core::schedule::Progress;

use super::autoencoding::Autoencoding;
use super::bottleneck::{Bottleneck, Code, Optimised};
use super::{Codes, Method, ModelConfig, ModelSize, Step};
use crate::losses::{Loss, Posterior};
use crate::networks::Autoencoder;
use crate::random::noise;

/// The mean and the log variance.
const HEADS: usize = 2;

/// What a member of the family adds to the reconstruction loss.
pub(super) trait Penalty: Optimised {
    /// The penalty for a batch's posterior `q` and its samples `z`.
    fn penalty(&self, q: &Posterior, z: Tensor<2>, progress: Progress) -> Loss;

    /// The posterior that is sampled and penalised.
    fn posterior(&self, q: Posterior) -> Posterior {
        q
    }

    /// The loss of its adversary, by name.
    fn adversary(&self, _z: Tensor<2>, _progress: Progress) -> Option<(&'static str, Tensor<1>)> {
        None
    }
}

pub(super) fn build(blueprint: &ModelConfig, penalty: impl Penalty) -> Box<dyn Method> {
    Autoencoding::build(blueprint, penalty)
}

pub(super) fn size(blueprint: &ModelConfig) -> ModelSize {
    Autoencoder::size(blueprint, HEADS)
}

impl<P: Penalty> Bottleneck for P {
    const HEADS: usize = HEADS;
    const IN_MODEL: bool = false;
    const PER_PIXEL: bool = false;

    fn pass(&self, outputs: Tensor<2>, step: &Step, seed: u64) -> Code {
        let q = Posterior::new(outputs);
        let mean = q.mean.clone();
        let noise = noise(seed, step.progress.step, &mean);

        let q = self.posterior(q);
        let sample = q.sample(noise);
        let mut loss = self.penalty(&q, sample.clone(), step.progress);
        let adversary = self.adversary(sample.clone().detach(), step.progress);
        loss.parts.extend(adversary.clone());
        Code {
            mean,
            sample,
            loss,
            side_loss: adversary.map(|(_, loss)| loss),
        }
    }

    fn codes(&self, outputs: Tensor<2>) -> Codes {
        Posterior::new(outputs).codes()
    }
}
