//! The interface that every encoder and decoder pair implements.

use burn::prelude::*;
use rand_chacha::ChaCha8Rng;
use unbraid_core::settings::Key;

use crate::engine::Module;
use crate::model_config::{ModelConfig, ModelSize};
use crate::onnx::Value;

/// A network's entry in the list of networks.
pub(crate) struct NetworkInfo {
    /// Its value of the setting `network`.
    pub name: &'static str,
    /// The settings that it reads among those that some networks ignore, such as `width`.
    pub shared_keys: &'static [Key],
    /// Settings that it alone has. Every method that offers the network gets them.
    pub own_keys: &'static [Key],
    /// Whether its layers can multiply in bf16, which only our kernels do.
    pub has_bf16: bool,
    /// The size of what `build` would make, found without allocating it.
    pub size: fn(&ModelConfig, usize) -> ModelSize,
    /// Makes the untrained network, whose encoder has so many outputs.
    pub build: fn(&ModelConfig, usize, &mut ChaCha8Rng) -> Box<dyn Network>,
}

/// An encoder and a decoder. They may use any operation of burn; a [`Stack`](super::Stack) is the
/// fast path on the CPU.
///
/// Samples are flattened, one in each row, and images are channels-last. Parameters must take part
/// in the gradient exactly if the input does: `parameter.tensor(input.is_autodiff())`.
pub(crate) trait Network: Module + Send + Sync {
    fn encode(&self, inputs: Tensor<2>) -> Tensor<2>;

    /// Gives one output for each value of a sample, which the likelihood then interprets.
    fn decode(&self, codes: Tensor<2>) -> Tensor<2>;

    /// Adds [`Network::encode`] to an ONNX graph.
    fn export_encoder<'g>(&self, inputs: Value<'g>) -> Value<'g>;

    /// Adds [`Network::decode`] to an ONNX graph.
    fn export_decoder<'g>(&self, codes: Value<'g>) -> Value<'g>;
}
