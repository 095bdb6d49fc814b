//! Layers applied one after another.

use burn::prelude::*;
use rand::{Rng, RngExt};
use unbraid_kernels::{Activation, Buffer, Chain, ConvShape, DenseShape, Isa, Layer, Linear};

use super::PlannedLayer;
use crate::ops;
use crate::parameter::Parameter;

pub(super) struct Stage {
    /// For a batch of one.
    layer: Layer,
    pub weights: Parameter,
    pub bias: Parameter,
}

impl Stage {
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

/// A loader-forward network over flattened, channels-last samples.
pub(crate) struct Stack {
    pub(super) stages: Vec<Stage>,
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
        self.forward_with(input, |_, parameter| parameter.tensor(tracked))
    }

    /// Like [`Self::forward`], but gradients only pass through it.
    pub(crate) fn forward_frozen(&self, input: Tensor<2>) -> Tensor<2> {
        let device = input.device();
        self.forward_with(input, |_, parameter| parameter.constant(&device))
    }

    /// Like [`Self::forward`], with the `tensor` of each parameter, which gets its layer's index.
    pub(crate) fn forward_with(
        &self,
        input: Tensor<2>,
        tensor: impl Fn(usize, &Parameter) -> Tensor<1>,
    ) -> Tensor<2> {
        let (linears, indices) = (self.linears(), Vec::from_iter(0..self.stages.len()));
        let chains = indices.chunk_by(|&a, &b| Chain::joins(linears[a], linears[b]));
        chains.fold(input, |x, chain| self.apply(chain, x, &tensor))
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
        let batch = input.dims()[0];
        let layer = |&index: &usize| {
            let stage = &self.stages[index];
            let parts = [&stage.weights, &stage.bias].map(|part| tensor(index, part));
            (stage.layer(batch), parts)
        };
        ops::layers(&Vec::from_iter(chain.iter().map(layer)), input)
    }

    /// Changes the activation of one layer.
    pub(crate) fn activate(&mut self, index: usize, activation: Activation) {
        self.stages[index].layer.activation = activation;
    }

    pub(crate) fn linears(&self) -> Vec<Linear> {
        self.stages.iter().map(|stage| stage.layer.linear).collect()
    }

    pub(crate) fn plan(&self) -> Vec<PlannedLayer> {
        let layer = |stage: &Stage| PlannedLayer {
            linear: stage.layer.linear,
            weights: stage.weights.to_array(),
            bias: stage.bias.to_array(),
            slope: stage.layer.activation.slope(),
            affine: None,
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
