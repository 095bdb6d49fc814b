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

use super::linear;
use super::tensors::{is_on_cpu, values, wrap};

/// Applies one layer, or a [`Chain`], to `input`, a flattened sample in each row. Each layer comes
/// with its weights and its bias, which are flat too.
pub(crate) fn layers(chain: &[(Layer, [Tensor<1>; 2])], input: Tensor<2>) -> Tensor<2> {
    if !is_on_cpu(&input) {
        let chain = chain.iter().cloned();
        return chain.fold(input, |x, (layer, [w, b])| linear::layer(layer, x, w, b));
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

/// `input · matrix` for a flattened `matrix`. It runs on our kernel in f32, which is faster than
/// burn's for a large product.
pub(crate) fn product(isa: Isa, input: Tensor<2>, matrix: Tensor<1>) -> Tensor<2> {
    let [batch, inputs] = input.dims();
    let outputs = matrix.dims()[0] / inputs;
    if !is_on_cpu(&input) {
        return input.matmul(matrix.reshape([inputs, outputs]));
    }
    let dense = Layer {
        linear: Linear::Dense(DenseShape {
            batch,
            inputs,
            outputs,
        }),
        activation: Activation::Identity,
        isa: isa.in_f32(),
    };
    let bias = Tensor::zeros([outputs], &input.device());
    layers(&[(dense, [matrix, bias])], input)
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
