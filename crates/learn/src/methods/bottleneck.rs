//! What lies between an autoencoder's two networks.

use burn::prelude::*;

use super::{Codes, Step};
use crate::adam::Recipe;
use crate::losses::Loss;
use crate::parameter::Parameter;

/// A batch on its way through.
pub(super) struct Code {
    /// What the encoder gave, before any noise, pairing or rounding.
    pub mean: Tensor<2>,
    /// What the decoder is given.
    pub sample: Tensor<2>,
    /// What is added to the reconstruction loss.
    pub loss: Loss,
    /// An adversary's loss, which reaches no parameter of the autoencoder.
    pub side_loss: Option<Tensor<1>>,
}

/// How a method is optimised. By default it is plain Adam, with no parameters of its own.
pub(super) trait Optimised: Send + Sync + 'static {
    /// For the autoencoder, and for the method's own parameters.
    fn recipes(&self) -> [Recipe; 2] {
        [Recipe::ADAM; 2]
    }

    /// The learning rate of its own parameters.
    fn lr(&self, step: &Step) -> f64 {
        step.lr
    }

    fn parameters(&self) -> impl Iterator<Item = &Parameter> {
        std::iter::empty()
    }

    fn parameters_mut(&mut self) -> impl Iterator<Item = &mut Parameter> {
        std::iter::empty()
    }
}

pub(super) trait Bottleneck: Optimised {
    /// The encoder's outputs for each latent. The means come first.
    const HEADS: usize;
    /// Whether encoding needs its own parameters, or only training does.
    const IN_MODEL: bool;
    /// Whether the reconstruction loss is a mean over the pixels instead of their sum.
    const PER_PIXEL: bool;

    /// From the encoder's outputs, in training.
    fn pass(&self, outputs: Tensor<2>, step: &Step, seed: u64) -> Code;

    /// From the encoder's outputs, afterwards.
    fn codes(&self, outputs: Tensor<2>) -> Codes;

    /// The values to which [`Self::admit`] rounds each latent, if it does.
    fn codebook(&self) -> Option<&Parameter> {
        None
    }

    /// The nearest codes that the decoder has been trained on.
    fn admit(&self, codes: Tensor<2>) -> Tensor<2> {
        codes
    }
}
