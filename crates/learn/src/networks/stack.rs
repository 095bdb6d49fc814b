//! Layers applied one after another.

use burn::prelude::*;
use rand::{Rng, RngExt};
use unbraid_kernels::{Activation, Buffer, ConvShape, DenseShape, Isa, Layer, Linear};

use super::PlannedLayer;
use crate::ops;
use crate::parameter::Parameter;

struct Stage {
    /// For a batch of one.
    layer: Layer,
    weights: Parameter,
    bias: Parameter,
}

/// How a network's layers start, and what lies between them.
#[derive(Clone, Copy)]
pub(crate) struct Style {
    pub init: Init,
    pub between: Activation,
    pub isa: Isa,
}

/// Weights are uniform within `±√(6/fan)`, and biases zero.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Init {
    /// The fan is that of both sides. Under ReLU, each layer then weakens the signal.
    Glorot,
    /// The fan is that of the input.
    He,
}

/// A feed-forward network over flattened, channels-last samples.
pub(crate) struct Stack {
    stages: Vec<Stage>,
}

impl Stack {
    pub(crate) fn new(name: &str, linears: &[Linear], style: Style, rng: &mut impl Rng) -> Self {
        let Style { init, between, isa } = style;
        let stage = |(index, &linear): (usize, &Linear)| {
            let kernel = |c: ConvShape| vec![4, 4, c.large_channels, c.small_channels];
            let (shape, fan_in, fan_out) = match linear {
                Linear::Conv(c) => (kernel(c), 16 * c.large_channels, 16 * c.small_channels),
                Linear::ConvTranspose(c) => {
                    (kernel(c), 16 * c.small_channels, 16 * c.large_channels)
                }
                Linear::Dense(d) => (vec![d.inputs, d.outputs], d.inputs, d.outputs),
            };
            let fans = if init == Init::He {
                fan_in
            } else {
                fan_in + fan_out
            };
            let [_, weight_count, channels, _] = linear.lengths();
            let bound = (6.0 / fans as f32).sqrt();
            let mut weights = Buffer::scratch(weight_count);
            weights.fill_with(|| rng.random_range(-bound..bound));
            let activation = if index + 1 < linears.len() {
                between
            } else {
                Activation::Identity
            };
            let parameter = |part, shape, values| {
                Parameter::new(format!("{name}.{index}.{part}"), shape, values)
            };
            Stage {
                layer: Layer {
                    linear,
                    activation,
                    isa,
                },
                weights: parameter("weight", shape, weights),
                bias: parameter("bias", vec![channels], Buffer::zeros(channels)),
            }
        };
        let stages = linears.iter().enumerate().map(stage).collect();
        Self { stages }
    }

    /// The output for a sample in each row. Gradients are tracked if the input takes part in them.
    pub(crate) fn forward(&self, input: Tensor<2>) -> Tensor<2> {
        let tracked = input.is_autodiff();
        self.apply(input, |parameter| parameter.tensor(tracked))
    }

    /// Like [`Self::forward`], but gradients only pass through it.
    pub(crate) fn forward_frozen(&self, input: Tensor<2>) -> Tensor<2> {
        let device = input.device();
        self.apply(input, |parameter| parameter.constant(&device))
    }

    fn apply(&self, input: Tensor<2>, tensor: impl Fn(&Parameter) -> Tensor<1>) -> Tensor<2> {
        let batch = input.dims()[0];
        self.stages.iter().fold(input, |x, stage| {
            let linear = match stage.layer.linear {
                Linear::Conv(shape) => Linear::Conv(ConvShape { batch, ..shape }),
                Linear::ConvTranspose(shape) => Linear::ConvTranspose(ConvShape { batch, ..shape }),
                Linear::Dense(shape) => Linear::Dense(DenseShape { batch, ..shape }),
            };
            let layer = Layer {
                linear,
                ..stage.layer
            };
            ops::layer(layer, x, tensor(&stage.weights), tensor(&stage.bias))
        })
    }

    pub(crate) fn plan(&self) -> Vec<PlannedLayer> {
        let array = |parameter: &Parameter| parameter.array(parameter.values());
        let layer = |stage: &Stage| PlannedLayer {
            linear: stage.layer.linear,
            weights: array(&stage.weights),
            bias: array(&stage.bias),
        };
        self.stages.iter().map(layer).collect()
    }

    pub(crate) fn parameters(&self) -> impl Iterator<Item = &Parameter> {
        let stages = self.stages.iter();
        stages.flat_map(|stage| [&stage.weights, &stage.bias])
    }

    pub(crate) fn parameters_mut(&mut self) -> impl Iterator<Item = &mut Parameter> {
        let stages = self.stages.iter_mut();
        stages.flat_map(|stage| [&mut stage.weights, &mut stage.bias])
    }
}
