//! A convolutional or dense layer, with its bias and activation, as one operation.

use burn::backend::autodiff::checkpoint::base::Checkpointer;
use burn::backend::autodiff::checkpoint::strategy::CheckpointStrategy;
use burn::backend::autodiff::grads::Gradients;
use burn::backend::autodiff::ops::{Backward, Ops, OpsKind};
use burn::backend::flex::FlexTensor;
use burn::backend::tensor::FloatTensor;
use burn::backend::{Autodiff, Backend, Dispatch, Flex, TensorMetadata, backend_extension};
use burn::prelude::*;
use unbraid_kernels::{Activation, DenseShape, Isa, Layer, Linear, Wanted};

use super::{values, wrap};

/// Applies `layer` to `input`, a flattened sample in each row. The parameters are flat too.
pub(crate) fn layer(
    layer: Layer,
    input: Tensor<2>,
    weights: Tensor<1>,
    bias: Tensor<1>,
) -> Tensor<2> {
    Tensor::from_dispatch(Dispatch::fused_layer(
        input.into_dispatch(),
        weights.into_dispatch(),
        bias.into_dispatch(),
        layer,
    ))
}

/// `input · matrix` on our kernel, which pays for a large product.
pub(crate) fn product(isa: Isa, input: Tensor<2>, matrix: Tensor<2>) -> Tensor<2> {
    let ([batch, inputs], [_, outputs]) = (input.dims(), matrix.dims());
    let dense = Layer {
        linear: Linear::Dense(DenseShape {
            batch,
            inputs,
            outputs,
        }),
        activation: Activation::Identity,
        isa,
    };
    let bias = Tensor::zeros([outputs], &input.device());
    layer(dense, input, matrix.reshape([inputs * outputs]), bias)
}

#[backend_extension(Flex, Autodiff)]
trait FusedLayer: Backend {
    fn fused_layer(
        input: FloatTensor<Self>,
        weights: FloatTensor<Self>,
        bias: FloatTensor<Self>,
        layer: Layer,
    ) -> FloatTensor<Self>;
}

impl FusedLayer for Flex {
    fn fused_layer(
        input: FlexTensor,
        weights: FlexTensor,
        bias: FlexTensor,
        layer: Layer,
    ) -> FlexTensor {
        let [input, weights, bias] = [input, weights, bias].map(|t| t.to_contiguous());
        let output = layer.forward(values(&input), values(&weights), values(&bias));
        let batch = input.shape()[0];
        let shape = [batch, output.len() / batch];
        wrap(output, shape)
    }
}

impl<C: CheckpointStrategy> FusedLayer for Autodiff<Flex, C> {
    fn fused_layer(
        input: FloatTensor<Self>,
        weights: FloatTensor<Self>,
        bias: FloatTensor<Self>,
        layer: Layer,
    ) -> FloatTensor<Self> {
        let (input, input_node) = input.into_parts();
        let (weights, weights_node) = weights.into_parts();
        let (bias, bias_node) = bias.into_parts();
        let output = Flex::fused_layer(input.clone(), weights.clone(), bias, layer);
        let nodes = [input_node, weights_node, bias_node];
        match LayerBackward(layer)
            .prepare::<C>(nodes)
            .compute_bound()
            .stateful()
        {
            OpsKind::Tracked(step) => step.finish([input, weights, output.clone()], output),
            OpsKind::UnTracked(step) => step.finish(output),
        }
    }
}

#[derive(Debug)]
struct LayerBackward(Layer);

impl Backward<Flex, 3> for LayerBackward {
    /// The input, the weights and the output.
    type State = [FlexTensor; 3];

    fn backward(self, ops: Ops<Self::State, 3>, grads: &mut Gradients, _: &mut Checkpointer) {
        let [input, weights, output] = ops.state.map(|t| t.to_contiguous());
        let gradient = grads.consume::<Flex>(&ops.node).to_contiguous();
        let found = self.0.backward(
            values(&input),
            values(&weights),
            values(&output),
            values(&gradient),
            Wanted {
                input: ops.parents[0].is_some(),
                weights: ops.parents[1].is_some(),
            },
        );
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
