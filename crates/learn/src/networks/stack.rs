//! Layers applied one after another.

use burn::prelude::*;
use rand::Rng;
use unbraid_kernels::{Activation, ConvShape, DenseShape, Isa, Layer, Linear};

use super::export::ExportedLayer;
use super::keys::{INIT, LEAK};
use crate::engine::{Parameter, chains, layers, module};
use crate::model_config::ModelConfig;

pub(super) struct StackLayer {
    /// The layer, shaped for a batch of one.
    layer: Layer,
    pub weights: Parameter,
    pub bias: Parameter,
}

module!(StackLayer { weights, bias });

impl StackLayer {
    pub fn layer(&self, batch: usize) -> Layer {
        let linear = match self.layer.linear {
            Linear::Conv(shape) => Linear::Conv(ConvShape { batch, ..shape }),
            Linear::ConvTranspose(shape) => Linear::ConvTranspose(ConvShape { batch, ..shape }),
            Linear::Dense(shape) => Linear::Dense(DenseShape { batch, ..shape }),
        };
        Layer {
            linear,
            ..self.layer
        }
    }
}

/// How a network's layers are initialised, and the activation between them.
#[derive(Clone, Copy)]
pub(crate) struct LayerStyle {
    pub init: Init,
    pub between: Activation,
    pub isa: Isa,
}

impl LayerStyle {
    /// The style that the settings `init` and `leak` ask for.
    pub fn new(ModelConfig { settings, isa, .. }: &ModelConfig) -> Self {
        let leak = settings.positive_number(LEAK);
        Self {
            init: match settings.choice(INIT) {
                "he" => Init::He,
                _ => Init::Glorot,
            },
            between: leak.map_or(Activation::Relu, |leak| Activation::LeakyRelu(leak as f32)),
            isa: *isa,
        }
    }

    pub fn glorot(between: Activation, isa: Isa) -> Self {
        let init = Init::Glorot;
        Self { init, between, isa }
    }
}

/// Weights start uniform within `±√(6/fan)`, and biases at zero.
#[derive(Clone, Copy)]
pub(crate) enum Init {
    /// The fan is the sum of fan-in and fan-out. With ReLUs, each layer then weakens the signal.
    Glorot,
    /// The fan is the fan-in.
    He,
}

impl Init {
    /// The largest magnitude of an initial weight.
    pub fn bound(self, fan_in: usize, fan_out: usize) -> f32 {
        let fan = match self {
            Self::Glorot => fan_in + fan_out,
            Self::He => fan_in,
        };
        (6.0 / fan as f32).sqrt()
    }
}

/// A feed-forward network over flattened, channels-last samples.
pub(crate) struct Stack {
    pub(super) stages: Vec<StackLayer>,
}

module!(Stack { stages });

impl Stack {
    /// A stack of `linears`, whose arrays are named `NAME.INDEX.weight` and `NAME.INDEX.bias`.
    pub(crate) fn new(
        name: &str,
        linears: &[Linear],
        style: LayerStyle,
        rng: &mut impl Rng,
    ) -> Self {
        let LayerStyle { init, between, isa } = style;
        let stage = |(index, &linear): (usize, &Linear)| {
            let kernel = |c: ConvShape| vec![4, 4, c.large_channels, c.small_channels];
            let (shape, fan_in, fan_out) = match linear {
                Linear::Conv(c) => (kernel(c), 16 * c.large_channels, 16 * c.small_channels),
                Linear::ConvTranspose(c) => {
                    (kernel(c), 16 * c.small_channels, 16 * c.large_channels)
                }
                Linear::Dense(d) => (vec![d.inputs, d.outputs], d.inputs, d.outputs),
            };
            let [_, _, channels, _] = linear.lengths();
            let activation = if index + 1 < linears.len() {
                between
            } else {
                Activation::Identity
            };
            let [weight, bias] = ["weight", "bias"].map(|part| format!("{name}.{index}.{part}"));
            StackLayer {
                layer: Layer {
                    linear,
                    activation,
                    isa,
                },
                weights: Parameter::uniform(weight, shape, init.bound(fan_in, fan_out), rng),
                bias: Parameter::filled(bias, vec![channels], 0.0),
            }
        };
        let stages = linears.iter().enumerate().map(stage).collect();
        Self { stages }
    }

    /// Dense layers through `widths`, with ReLUs between them and Glorot's initialisation.
    pub(crate) fn mlp(name: &str, widths: &[usize], isa: Isa, rng: &mut impl Rng) -> Self {
        Self::new(
            name,
            &dense_layers(widths),
            LayerStyle::glorot(Activation::Relu, isa),
            rng,
        )
    }

    /// The output for a sample in each row. Gradients are tracked if the input takes part in them.
    pub(crate) fn forward(&self, input: Tensor<2>) -> Tensor<2> {
        let tracked = input.is_autodiff();
        self.forward_with(input, |_, parameter| parameter.tensor(tracked))
    }

    /// Like [`Self::forward`], but its own weights get no gradient.
    pub(crate) fn forward_frozen(&self, input: Tensor<2>) -> Tensor<2> {
        let device = input.device();
        self.forward_with(input, |_, parameter| parameter.constant(&device))
    }

    /// Like [`Self::forward`], where `tensor` gives the values to use for each parameter, from its
    /// layer's index.
    pub(crate) fn forward_with(
        &self,
        input: Tensor<2>,
        tensor: impl Fn(usize, &Parameter) -> Tensor<1>,
    ) -> Tensor<2> {
        let chains = chains(&self.linears(), &input);
        (chains.iter()).fold(input, |x, chain| self.apply(chain, x, &tensor))
    }

    /// Like [`Self::forward`], with `after` applied to each layer's index and output.
    pub(crate) fn walk(
        &self,
        input: Tensor<2>,
        mut after: impl FnMut(usize, Tensor<2>) -> Tensor<2>,
    ) -> Tensor<2> {
        let tracked = input.is_autodiff();
        (0..self.stages.len()).fold(input, |x, index| {
            after(
                index,
                self.apply(&[index], x, |_, parameter| parameter.tensor(tracked)),
            )
        })
    }

    fn apply(
        &self,
        chain: &[usize],
        input: Tensor<2>,
        tensor: impl Fn(usize, &Parameter) -> Tensor<1>,
    ) -> Tensor<2> {
        let batch = self.stages[0].weights.runs().rows(&input);
        let layer = |&index: &usize| {
            let stage = &self.stages[index];
            let parts = [&stage.weights, &stage.bias].map(|part| tensor(index, part));
            (stage.layer(batch), parts)
        };
        layers(&Vec::from_iter(chain.iter().map(layer)), input)
    }

    /// Changes the activation of one layer.
    pub(crate) fn activate(&mut self, index: usize, activation: Activation) {
        self.stages[index].layer.activation = activation;
    }

    pub(crate) fn linears(&self) -> Vec<Linear> {
        self.stages.iter().map(|stage| stage.layer.linear).collect()
    }

    pub(crate) fn exported(&self) -> Vec<ExportedLayer> {
        let layer = |stage: &StackLayer| ExportedLayer {
            linear: stage.layer.linear,
            weights: stage.weights.to_array(),
            bias: stage.bias.to_array(),
            slope: stage.layer.activation.slope(),
            affine: None,
        };
        self.stages.iter().map(layer).collect()
    }
}

/// Dense layers from each of the `widths` to the next.
pub(crate) fn dense_layers(widths: &[usize]) -> Vec<Linear> {
    widths
        .windows(2)
        .map(|pair| dense(pair[0], pair[1]))
        .collect()
}

pub(crate) fn dense(inputs: usize, outputs: usize) -> Linear {
    Linear::Dense(DenseShape {
        batch: 1,
        inputs,
        outputs,
    })
}
