//! A network whose encoder and decoder are each one stack of layers on our kernels.

use burn::prelude::*;
use rand::Rng;
use unbraid_kernels::Linear;

use super::export::export_layers;
use super::keys::LATENTS;
use super::network::{CodeLayers, Network};
use super::padding::Padding;
use super::stack::{LayerStyle, Stack};
use crate::engine::module;
use crate::model_config::{ModelConfig, ModelSize};
use crate::onnx::Value;

pub(super) struct StackPair {
    encoder: Stack,
    decoder: Stack,
    padding: Padding,
}

module!(StackPair { encoder, decoder });

impl StackPair {
    pub fn build(
        config: &ModelConfig,
        [encoder, decoder]: [Vec<Linear>; 2],
        padding: Padding,
        rng: &mut impl Rng,
    ) -> Box<dyn Network> {
        let style = LayerStyle::new(config);
        Box::new(Self {
            encoder: Stack::new("encoder", &encoder, style, rng),
            decoder: Stack::new("decoder", &decoder, style, rng),
            padding,
        })
    }

    pub fn size(config: &ModelConfig, layers: [Vec<Linear>; 2]) -> ModelSize {
        ModelSize::of_layers(config.settings.count(LATENTS), &layers.concat())
    }
}

impl Network for StackPair {
    fn encode(&self, inputs: Tensor<2>) -> Tensor<2> {
        self.encoder.forward(self.padding.pad(inputs))
    }

    fn decode(&self, codes: Tensor<2>) -> Tensor<2> {
        self.padding.crop(self.decoder.forward(codes))
    }

    fn stacks(&self) -> bool {
        true
    }

    fn code_layers(&mut self) -> CodeLayers<'_> {
        let head = self.encoder.stages.last_mut().expect("a layer");
        CodeLayers {
            head: &mut head.weights,
            head_bias: &mut head.bias,
            first: &mut self.decoder.stages[0].weights,
            has_outputs_first: false,
        }
    }

    fn export_encoder<'g>(&self, inputs: Value<'g>) -> Value<'g> {
        export_layers(&self.encoder.exported(), self.padding.export_pad(inputs))
    }

    fn export_decoder<'g>(&self, codes: Value<'g>) -> Value<'g> {
        (self.padding).export_crop(export_layers(&self.decoder.exported(), codes))
    }
}
