//! The interface that every encoder and decoder pair implements.

use burn::prelude::*;
use ndarray::{ArrayViewMut1, ArrayViewMut2};
use rand_chacha::ChaCha8Rng;
use unbraid_core::settings::Key;

use crate::engine::{Module, Parameter};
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
/// fast path.
///
/// Samples are flattened, one in each row, and images are channels-last. Parameters must take part
/// in the gradient exactly if the input does: `parameter.tensor(input.is_autodiff())`.
pub(crate) trait Network: Module + Send + Sync {
    fn encode(&self, inputs: Tensor<2>) -> Tensor<2>;

    /// Gives one output for each value of a sample, which the likelihood then interprets.
    fn decode(&self, codes: Tensor<2>) -> Tensor<2>;

    /// Whether it can compute with the parameters of several runs at once, as a [`Stack`](super::Stack) can.
    fn stacks(&self) -> bool {
        false
    }

    /// The encoder's last layer and the decoder's first, which must be linear.
    fn code_layers(&mut self) -> CodeLayers<'_>;

    /// Adds [`Network::encode`] to an ONNX graph.
    fn export_encoder<'g>(&self, inputs: Value<'g>) -> Value<'g>;

    /// Adds [`Network::decode`] to an ONNX graph.
    fn export_decoder<'g>(&self, codes: Value<'g>) -> Value<'g>;
}

/// The two linear layers next to the code. Rotating and reviving latents changes them.
pub(crate) struct CodeLayers<'a> {
    /// The weights of the encoder's last layer.
    pub head: &'a mut Parameter,
    pub head_bias: &'a mut Parameter,
    /// The weights of the decoder's first layer.
    pub first: &'a mut Parameter,
    /// Whether the weights' first axis is that of the outputs. Otherwise it is that of the inputs.
    pub has_outputs_first: bool,
}

/// [`CodeLayers`] as arrays. Each matrix is `[inputs, outputs]`.
pub(crate) struct CodeWeights<'a> {
    pub head: ArrayViewMut2<'a, f32>,
    pub head_bias: ArrayViewMut1<'a, f32>,
    pub first: ArrayViewMut2<'a, f32>,
}

impl CodeLayers<'_> {
    /// Changes the weights. Adam's moments stay as they are.
    pub fn edit(self, change: impl FnOnce(CodeWeights)) {
        let parameters = [self.head, self.head_bias, self.first];
        let mut arrays = parameters.each_ref().map(|each| each.to_array());
        let [head, head_bias, first] = &mut arrays;
        let [head, first] = [head, first].map(|array| {
            let shape = (array.shape[0], array.shape[1]);
            let matrix = ArrayViewMut2::from_shape(shape, &mut array.values).expect("a matrix");
            if self.has_outputs_first {
                matrix.reversed_axes()
            } else {
                matrix
            }
        });
        change(CodeWeights {
            head,
            head_bias: ArrayViewMut1::from(&mut head_bias.values[..]),
            first,
        });
        for (parameter, array) in parameters.into_iter().zip(arrays) {
            parameter.set_values(&array.values);
        }
    }
}
