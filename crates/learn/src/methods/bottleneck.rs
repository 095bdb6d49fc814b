//! What lies between an autoencoder's encoder and its decoder.

use burn::prelude::*;
use unbraid_core::schedule::Progress;

use crate::engine::{Inputs, Loss, Module, Step, to_array};
use crate::networks::NetworkInfo;
use crate::onnx::Value;
use crate::samples::Codes;

/// A training batch's codes.
pub(super) struct Code {
    /// The encoder's means, before any noise, pairing or rounding.
    pub mean: Tensor<2>,
    /// The logarithms of the encoder's variances, unless it is deterministic.
    pub log_variance: Option<Tensor<2>>,
    /// What the decoder is given.
    pub sample: Tensor<2>,
    /// What is added to the reconstruction loss.
    pub loss: Loss,
    /// An adversary's loss, whose gradient reaches no parameter of the autoencoder.
    pub adversary_loss: Option<Tensor<1>>,
}

impl Code {
    /// The codes of an encoder that has no variances.
    pub fn deterministic(mean: Tensor<2>, sample: Tensor<2>, loss: Loss) -> Self {
        Self {
            mean,
            log_variance: None,
            sample,
            loss,
            adversary_loss: None,
        }
    }
}

/// What distinguishes one autoencoder method from another. The defaults suit a deterministic
/// encoder whose outputs are the code.
pub(super) trait Bottleneck: Module + Send + Sync + 'static {
    /// The number of the encoder's outputs for each latent. The means come first.
    const HEADS: usize = 1;
    /// Whether the reconstruction loss is a mean over the pixels instead of their sum.
    const PER_PIXEL: bool = false;
    /// Whether [`Self::quantise`] rounds the codes.
    const IS_QUANTISED: bool = false;
    /// The network that it always uses, whatever the settings choose.
    const NETWORK: Option<&'static NetworkInfo> = None;
    /// Whether its labelled latents are fixed probes, which the labels' loss need not train.
    const STARTS_FROM_PROBES: bool = false;

    /// Adds its noise and its scheduled weights to a step's inputs. `shape` is that of the codes.
    fn draw(&self, progress: Progress, seed: u64, shape: [usize; 2], inputs: &mut Inputs);

    /// The codes of a training step and their loss, from the encoder's outputs.
    fn forward(&self, outputs: Tensor<2>, step: &Step) -> Code;

    /// The codes of a trained model, from the encoder's outputs.
    fn codes(&self, outputs: Tensor<2>) -> Codes {
        Codes {
            mean: to_array(self.quantise(outputs)),
            log_variance: None,
        }
    }

    /// Rounds codes to the nearest ones that the decoder has been trained on.
    fn quantise(&self, codes: Tensor<2>) -> Tensor<2> {
        codes
    }

    /// Adds [`Self::codes`] to an ONNX graph.
    fn export_codes<'g>(
        &self,
        outputs: Value<'g>,
        _latents: usize,
    ) -> (Value<'g>, Option<Value<'g>>) {
        (self.export_quantise(outputs), None)
    }

    /// Adds [`Self::quantise`] to an ONNX graph.
    fn export_quantise<'g>(&self, codes: Value<'g>) -> Value<'g> {
        codes
    }
}
