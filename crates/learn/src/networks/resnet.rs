//! A residual encoder and decoder, written in burn's own operations.
//!
//! It is the convolutional network with `layers` residual blocks added at each resolution. A block
//! is that of van den Oord et al. (2017): `x + conv1×1(relu(conv3×3(relu(x))))`. Its last
//! convolution starts at zero, so that any depth trains without normalisation (Zhang et al., 2019).

use std::ops::Add;

use burn::prelude::*;
use burn::tensor::activation::{leaky_relu, relu};
use burn::tensor::module::{conv_transpose2d, conv2d};
use burn::tensor::ops::{ConvOptions, ConvTransposeOptions};
use rand_chacha::ChaCha8Rng;
use unbraid_data::ImageShape;

use super::conv::convolutions;
use super::keys::{HIDDEN, LATENTS, LAYERS, WIDTH};
use super::network::{CodeLayers, Network, NetworkInfo};
use super::padding::{Padding, axes, padded, unflatten};
use super::stack::LayerStyle;
use crate::engine::{Parameter, module};
use crate::model_config::{ModelConfig, ModelSize};
use crate::onnx::{Attribute, Type, Value};

pub(super) const INFO: NetworkInfo = NetworkInfo {
    name: "resnet",
    shared_keys: &[WIDTH, LAYERS],
    own_keys: &[],
    has_bf16: false,
    size,
    build,
};

/// A layer's place in a residual block.
#[derive(Clone, Copy, PartialEq)]
enum Position {
    Outside,
    First,
    Last,
}

/// A convolution or its transpose. A dense layer is a convolution over its whole input.
#[derive(Clone, Copy)]
struct ConvSpec {
    inputs: usize,
    outputs: usize,
    kernel: [usize; 2],
    stride: usize,
    padding: usize,
    is_transposed: bool,
    position: Position,
    /// The number of pixels in the larger of its two images.
    pixels: usize,
}

impl ConvSpec {
    fn pointwise(inputs: usize, outputs: usize) -> Self {
        Self {
            inputs,
            outputs,
            kernel: [1, 1],
            stride: 1,
            padding: 0,
            is_transposed: false,
            position: Position::Outside,
            pixels: 1,
        }
    }

    /// The layer that goes the other way.
    fn transposed(self) -> Self {
        Self {
            inputs: self.outputs,
            outputs: self.inputs,
            is_transposed: true,
            ..self
        }
    }

    /// The shape of the weights, on which burn and ONNX agree.
    fn weight_shape(self) -> [usize; 4] {
        let [height, width] = self.kernel;
        match self.is_transposed {
            false => [self.outputs, self.inputs, height, width],
            true => [self.inputs, self.outputs, height, width],
        }
    }
}

/// The layers of the encoder and of the decoder.
fn specs(config: &ModelConfig, outputs: usize) -> [Vec<ConvSpec>; 2] {
    let [latents, hidden, blocks] = [LATENTS, HIDDEN, LAYERS].map(|key| config.settings.count(key));
    let levels = convolutions(config.image(), config.settings.number(WIDTH));
    let (mut encoder, mut decoder) = (Vec::new(), Vec::new());
    for level in &levels {
        let (channels, pixels) = (level.small_channels, level.height * level.width);
        let halve = ConvSpec {
            kernel: [4, 4],
            stride: 2,
            padding: 1,
            pixels,
            ..ConvSpec::pointwise(level.large_channels, channels)
        };
        let block = [
            ConvSpec {
                kernel: [3, 3],
                padding: 1,
                position: Position::First,
                pixels: pixels / 4,
                ..ConvSpec::pointwise(channels, channels.div_ceil(2))
            },
            ConvSpec {
                position: Position::Last,
                pixels: pixels / 4,
                ..ConvSpec::pointwise(channels.div_ceil(2), channels)
            },
        ];
        encoder = [encoder, vec![halve], block.repeat(blocks)].concat();
        decoder = [block.repeat(blocks), vec![halve.transposed()], decoder].concat();
    }
    let last = levels[levels.len() - 1];
    let flatten = ConvSpec {
        kernel: [last.height / 2, last.width / 2],
        ..ConvSpec::pointwise(last.small_channels, hidden)
    };
    encoder.extend([flatten, ConvSpec::pointwise(hidden, outputs)]);
    let head = vec![ConvSpec::pointwise(latents, hidden), flatten.transposed()];
    [encoder, [head, decoder].concat()]
}

fn size(config: &ModelConfig, outputs: usize) -> ModelSize {
    /// burn keeps the results of the convolution, the bias and the activation apart.
    const COPIES: usize = 3;
    let mut size = ModelSize::of_layers(config.settings.count(LATENTS), &[]);
    for spec in specs(config, outputs).concat() {
        size.parameters += spec.weight_shape().iter().product::<usize>() + spec.outputs;
        size.per_sample += COPIES * spec.pixels * spec.inputs.max(spec.outputs);
    }
    size
}

fn build(config: &ModelConfig, outputs: usize, rng: &mut ChaCha8Rng) -> Box<dyn Network> {
    let (style, [encoder, decoder]) = (LayerStyle::new(config), specs(config, outputs));
    let [encoder, decoder] = [("encoder", encoder), ("decoder", decoder)].map(|(name, specs)| {
        let layer = |(index, spec): (usize, ConvSpec)| {
            let [weight, bias] = ["weight", "bias"].map(|part| format!("{name}.{index}.{part}"));
            let (shape, taps) = (spec.weight_shape().into(), spec.kernel[0] * spec.kernel[1]);
            // Each output of a transposed convolution meets only some of the kernel's taps.
            let taps = match spec.is_transposed {
                true if spec.stride == 1 => 1,
                _ => taps,
            };
            let bound = style.init.bound(taps * spec.inputs, taps * spec.outputs);
            Conv {
                spec,
                weights: match spec.position {
                    Position::Last => Parameter::filled(weight, shape, 0.0),
                    _ => Parameter::uniform(weight, shape, bound, rng),
                },
                bias: Parameter::filled(bias, vec![spec.outputs], 0.0),
            }
        };
        specs.into_iter().enumerate().map(layer).collect()
    });
    Box::new(ResNet {
        encoder,
        decoder,
        image: config.image(),
        slope: style.between.slope(),
    })
}

struct Conv {
    spec: ConvSpec,
    weights: Parameter,
    bias: Parameter,
}

module!(Conv { weights, bias });

/// A batch of channels-first images, in burn or in an ONNX graph. [`ResNet::run`] serves both, so
/// that the exported network cannot differ from the trained one.
trait Images: Clone + Add<Output = Self> {
    fn convolve(self, layer: &Conv) -> Self;

    fn activate(self, slope: f32) -> Self;
}

impl Images for Tensor<4> {
    fn convolve(self, layer: &Conv) -> Self {
        let (spec, tracked) = (layer.spec, self.is_autodiff());
        let weights = layer.weights.tensor(tracked).reshape(spec.weight_shape());
        let (stride, padding) = ([spec.stride; 2], [spec.padding; 2]);
        let y = if spec.is_transposed {
            let options = ConvTransposeOptions::new(stride, padding, [0, 0], [1, 1], 1);
            conv_transpose2d(self, weights, None, options)
        } else {
            conv2d(
                self,
                weights,
                None,
                ConvOptions::new(stride, padding, [1, 1], 1),
            )
        };
        // Broadcast in two stages, the bias's gradient is many short sums, as a GPU needs.
        let [_, channels, height, _] = y.dims();
        let bias = layer.bias.tensor(tracked).reshape([1, channels, 1, 1]);
        y + bias.expand([1, channels, height, 1])
    }

    fn activate(self, slope: f32) -> Self {
        match slope {
            0.0 => relu(self),
            _ => leaky_relu(self, f64::from(slope)),
        }
    }
}

impl Images for Value<'_> {
    fn convolve(self, layer: &Conv) -> Self {
        let spec = layer.spec;
        let operator = if spec.is_transposed {
            "ConvTranspose"
        } else {
            "Conv"
        };
        let attributes = vec![
            Attribute::ints("strides", &[spec.stride as i64; 2]),
            Attribute::ints("pads", &[spec.padding as i64; 4]),
        ];
        let arrays = [&layer.weights, &layer.bias].map(|each| self.graph.array(&each.to_array()));
        self.apply(operator, &arrays, attributes, Type::F32)
    }

    fn activate(self, slope: f32) -> Self {
        self.leaky_relu(slope)
    }
}

struct ResNet {
    encoder: Vec<Conv>,
    decoder: Vec<Conv>,
    image: ImageShape,
    /// The activation's slope below zero.
    slope: f32,
}

module!(ResNet { encoder, decoder });

impl ResNet {
    /// Applies the `layers`, with an activation before each but the first.
    fn run<T: Images>(&self, layers: &[Conv], input: T) -> T {
        let (mut x, mut skipped) = (input.convolve(&layers[0]), None);
        for layer in &layers[1..] {
            if layer.spec.position == Position::First {
                skipped = Some(x.clone());
            }
            x = x.activate(self.slope).convolve(layer);
            if layer.spec.position == Position::Last {
                x = x + skipped.take().expect("the input of this block");
            }
        }
        x
    }
}

impl Network for ResNet {
    fn encode(&self, inputs: Tensor<2>) -> Tensor<2> {
        let images = unflatten(Padding::new(self.image).pad(inputs), padded(self.image));
        (self.run(&self.encoder, images.permute([0, 3, 1, 2]))).flatten(1, 3)
    }

    fn decode(&self, codes: Tensor<2>) -> Tensor<2> {
        let [batch, latents] = codes.dims();
        let images = self.run(&self.decoder, codes.reshape([batch, latents, 1, 1]));
        Padding::new(self.image).crop(images.permute([0, 2, 3, 1]).flatten(1, 3))
    }

    fn code_layers(&mut self) -> CodeLayers<'_> {
        let head = self.encoder.last_mut().expect("a layer");
        CodeLayers {
            head: &mut head.weights,
            head_bias: &mut head.bias,
            first: &mut self.decoder[0].weights,
            has_outputs_first: true,
        }
    }

    fn export_encoder<'g>(&self, inputs: Value<'g>) -> Value<'g> {
        let rows = Padding::new(self.image).export_pad(inputs);
        let images = rows.per_sample(&axes(padded(self.image)));
        self.run(&self.encoder, images.channels_first()).flatten()
    }

    fn export_decoder<'g>(&self, codes: Value<'g>) -> Value<'g> {
        let latents = self.decoder[0].spec.inputs;
        let images = self.run(&self.decoder, codes.per_sample(&[latents, 1, 1]));
        Padding::new(self.image).export_crop(images.channels_last().flatten())
    }
}
