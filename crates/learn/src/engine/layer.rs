//! A dense layer or a chain of convolutions, with biases and activations, as one operation.

use burn::backend::autodiff::checkpoint::base::Checkpointer;
use burn::backend::autodiff::checkpoint::strategy::CheckpointStrategy;
use burn::backend::autodiff::grads::Gradients;
use burn::backend::autodiff::ops::{Backward, Ops, OpsKind};
use burn::backend::flex::FlexTensor;
use burn::backend::tensor::FloatTensor;
use burn::backend::{Autodiff, Backend, Dispatch, Flex, TensorMetadata, backend_extension};
use burn::prelude::*;
use unbraid_kernels::{Activation, Chain, DenseShape, Isa, Layer, Linear, Wanted};

#[cfg(feature = "gpu")]
use super::gpu;
use super::runs::Runs;
use super::tensors::{is_on_cpu, values, wrap};

/// Divides the indices of a stack's `linears` into the chains in which they are applied to `input`.
pub(crate) fn chains(linears: &[Linear], input: &Tensor<2>) -> Vec<Vec<usize>> {
    let indices = Vec::from_iter(0..linears.len());
    match is_on_cpu(input) {
        #[cfg(feature = "gpu")]
        false => indices
            .chunks(unbraid_gpu::Chain::MOST_LAYERS)
            .map(Vec::from)
            .collect(),
        _ => (indices.chunk_by(|&a, &b| Chain::joins(linears[a], linears[b])))
            .map(Vec::from)
            .collect(),
    }
}

/// Applies one of the [`chains`] to `input`, a flattened sample in each row. Each layer is shaped
/// for one run, and comes with its weights and its bias, which are flat too.
pub(crate) fn layers(chain: &[(Layer, [Tensor<1>; 2])], input: Tensor<2>) -> Tensor<2> {
    #[cfg(feature = "gpu")]
    if !is_on_cpu(&input) {
        let link = |(layer, [weights, bias]): &(Layer, [Tensor<1>; 2])| {
            let (linear, slope) = (layer.linear, layer.activation.slope());
            (
                unbraid_gpu::Layer {
                    linear,
                    is_transposed: false,
                    slope,
                },
                weights.clone(),
                Some(bias.clone()),
            )
        };
        return on_gpu(&Vec::from_iter(chain.iter().map(link)), input);
    }
    let [weights, bias] = [0, 1].map(|part| match chain {
        [(_, parts)] => parts[part].clone(),
        _ => Tensor::cat(chain.iter().map(|each| each.1[part].clone()).collect(), 0),
    });
    Tensor::from_dispatch(Dispatch::fused_layers(
        input.into_dispatch(),
        weights.into_dispatch(),
        bias.into_dispatch(),
        chain.iter().map(|&(layer, _)| layer).collect(),
    ))
}

/// Each run's `input · matrix` for a flattened `matrix`. It runs on our kernel in f32, which is
/// faster than burn's for a large product.
pub(crate) fn product(isa: Isa, input: Tensor<2>, matrix: Tensor<1>, runs: Runs) -> Tensor<2> {
    let (batch, inputs) = (runs.rows(&input), input.dims()[1]);
    let outputs = matrix.dims()[0] / inputs / runs.0;
    let linear = Linear::Dense(DenseShape {
        batch,
        inputs,
        outputs,
    });
    #[cfg(feature = "gpu")]
    if !is_on_cpu(&input) {
        return on_gpu(
            &[(
                unbraid_gpu::Layer {
                    linear,
                    is_transposed: false,
                    slope: 1.0,
                },
                matrix,
                None,
            )],
            input,
        );
    }
    let dense = Layer {
        linear,
        activation: Activation::Identity,
        isa: isa.in_f32(),
    };
    let bias = Tensor::zeros([outputs], &input.device());
    layers(&[(dense, [matrix, bias])], input)
}

/// `Wᵀy` on a GPU, which carries a gradient from a layer's outputs to its inputs.
#[cfg(feature = "gpu")]
pub(crate) fn transposed(linear: Linear, y: Tensor<2>, weights: Tensor<1>) -> Tensor<2> {
    on_gpu(
        &[(
            unbraid_gpu::Layer {
                linear,
                is_transposed: true,
                slope: 1.0,
            },
            weights,
            None,
        )],
        y,
    )
}

/// Applies layers with their weights and any biases.
#[cfg(feature = "gpu")]
fn on_gpu(
    links: &[(unbraid_gpu::Layer, Tensor<1>, Option<Tensor<1>>)],
    input: Tensor<2>,
) -> Tensor<2> {
    let (layer, weights, _) = &links[0];
    let chain = unbraid_gpu::Chain {
        layers: Vec::from_iter(links.iter().map(|(layer, weights, bias)| {
            (*layer, gpu::buffer(weights), bias.as_ref().map(gpu::buffer))
        })),
        runs: weights.dims()[0] / layer.linear.lengths()[1],
    };
    let (x, rows) = (gpu::buffer(&input), input.dims()[0]);
    let outputs = chain.forward(&x);
    let last = &outputs[outputs.len() - 1];
    let output = gpu::tensor(last.clone(), [rows, last.len() / rows], &input.device());
    let parameters = links
        .iter()
        .flat_map(|(_, weights, bias)| [weights].into_iter().chain(bias));
    let operands = [gpu::operand(&input)]
        .into_iter()
        .chain(parameters.map(gpu::operand));
    gpu::op(operands.collect(), output, move |gradient, wanted| {
        let wanted = Wanted {
            input: wanted[0],
            weights: wanted[1..].contains(&true),
        };
        let found = chain.backward(&x, &outputs, &gradient, wanted);
        [found.input]
            .into_iter()
            .chain(found.parameters.into_iter().map(Some))
            .collect()
    })
}

#[backend_extension(Flex, Autodiff)]
trait FusedLayers: Backend {
    fn fused_layers(
        input: FloatTensor<Self>,
        weights: FloatTensor<Self>,
        bias: FloatTensor<Self>,
        layers: Vec<Layer>,
    ) -> FloatTensor<Self>;
}

/// Each layer's output.
fn forward(layers: &[Layer], operands: [&FlexTensor; 3]) -> Vec<FlexTensor> {
    let [input, weights, bias] = operands.map(FlexTensor::to_contiguous);
    let batch = input.shape()[0];
    let [input, weights, bias] = [&input, &weights, &bias].map(values);
    let outputs = match layers {
        [layer] => vec![layer.forward(input, weights, bias)],
        _ => Chain(layers).forward(input, weights, bias),
    };
    let tensor = |output: unbraid_kernels::Buffer| {
        let shape = [batch, output.len() / batch];
        wrap(output, shape)
    };
    outputs.into_iter().map(tensor).collect()
}

impl FusedLayers for Flex {
    fn fused_layers(
        input: FlexTensor,
        weights: FlexTensor,
        bias: FlexTensor,
        layers: Vec<Layer>,
    ) -> FlexTensor {
        forward(&layers, [&input, &weights, &bias]).remove(layers.len() - 1)
    }
}

impl<C: CheckpointStrategy> FusedLayers for Autodiff<Flex, C> {
    fn fused_layers(
        input: FloatTensor<Self>,
        weights: FloatTensor<Self>,
        bias: FloatTensor<Self>,
        layers: Vec<Layer>,
    ) -> FloatTensor<Self> {
        let (input, input_node) = input.into_parts();
        let (weights, weights_node) = weights.into_parts();
        let (bias, bias_node) = bias.into_parts();
        let outputs = forward(&layers, [&input, &weights, &bias]);
        let output = outputs[layers.len() - 1].clone();
        let nodes = [input_node, weights_node, bias_node];
        match LayersBackward(layers)
            .prepare::<C>(nodes)
            .compute_bound()
            .stateful()
        {
            OpsKind::Tracked(step) => step.finish(([input, weights], outputs), output),
            OpsKind::UnTracked(step) => step.finish(output),
        }
    }
}

#[derive(Debug)]
struct LayersBackward(Vec<Layer>);

impl Backward<Flex, 3> for LayersBackward {
    /// The input and the weights, and each layer's output.
    type State = ([FlexTensor; 2], Vec<FlexTensor>);

    fn backward(self, ops: Ops<Self::State, 3>, grads: &mut Gradients, _: &mut Checkpointer) {
        let [input, weights] = ops.state.0.map(|t| t.to_contiguous());
        let gradient = grads.consume::<Flex>(&ops.node).to_contiguous();
        let ([x, w, g], outputs) = (
            [&input, &weights, &gradient].map(values),
            Vec::from_iter(ops.state.1.iter().map(values)),
        );
        let wanted = Wanted {
            input: ops.parents[0].is_some(),
            weights: ops.parents[1].is_some(),
        };
        let found = match self.0[..] {
            [layer] => layer.backward(x, w, outputs[0], g, wanted),
            _ => Chain(&self.0).backward(x, w, &outputs, g, wanted),
        };
        let channels = found.bias.len();
        let gradients = [
            found.input.map(|found| wrap(found, input.shape())),
            found.weights.map(|found| wrap(found, weights.shape())),
            Some(wrap(found.bias, [channels])),
        ];
        for (parent, gradient) in ops.parents.into_iter().zip(gradients) {
            if let (Some(parent), Some(gradient)) = (parent, gradient) {
                grads.register::<Flex>(parent.id, gradient);
            }
        }
    }
}
