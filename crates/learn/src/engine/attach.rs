//! Gives burn's autodiff a gradient that was computed outside it.

use burn::backend::autodiff::checkpoint::base::Checkpointer;
use burn::backend::autodiff::checkpoint::strategy::CheckpointStrategy;
use burn::backend::autodiff::grads::Gradients;
use burn::backend::autodiff::ops::{Backward, Ops, OpsKind, unary};
use burn::backend::flex::FlexTensor;
use burn::backend::tensor::FloatTensor;
use burn::backend::{Autodiff, Backend, Dispatch, Flex, backend_extension};
use burn::prelude::*;
use unbraid_kernels::Buffer;

use super::tensors::{constant_like, from_buffer, values};

/// A surrogate loss on the CPU, whose value is zero and whose gradient at `input` is `gradient`. It
/// must enter the total loss with weight 1.
///
/// `Σ input·gradient` would do the same, with three more passes over every pixel.
pub(crate) fn attach(input: Tensor<2>, gradient: Buffer) -> Tensor<1> {
    let gradient = from_buffer(gradient, input.dims(), &input.device());
    Tensor::from_dispatch(Dispatch::attach(
        input.into_dispatch(),
        gradient.into_dispatch(),
    ))
}

/// A differentiable function of a small `input`, built from its `value` and its `gradient` there.
/// Unlike [`attach`], it works on any device and may enter the loss with any weight.
pub(crate) fn linearised(
    input: &Tensor<2>,
    value: f64,
    gradient: impl Fn((usize, usize)) -> f64,
) -> Tensor<1> {
    let change = input.clone() - input.clone().detach();
    (change * constant_like(input, input.dims(), gradient)).sum() + value
}

#[backend_extension(Flex, Autodiff)]
trait Attach: Backend {
    fn attach(input: FloatTensor<Self>, gradient: FloatTensor<Self>) -> FloatTensor<Self>;
}

impl Attach for Flex {
    fn attach(_: FlexTensor, _: FlexTensor) -> FlexTensor {
        FlexTensor::from_data(TensorData::from([0.0_f32]))
    }
}

impl<C: CheckpointStrategy> Attach for Autodiff<Flex, C> {
    fn attach(input: FloatTensor<Self>, gradient: FloatTensor<Self>) -> FloatTensor<Self> {
        let ((input, node), gradient) = (input.into_parts(), gradient.into_primitive());
        let zero = Flex::attach(input, gradient.clone());
        match AttachBackward
            .prepare::<C>([node])
            .compute_bound()
            .stateful()
        {
            OpsKind::Tracked(step) => step.finish(gradient, zero),
            OpsKind::UnTracked(step) => step.finish(zero),
        }
    }
}

#[derive(Debug)]
struct AttachBackward;

impl Backward<Flex, 1> for AttachBackward {
    /// The gradient.
    type State = FlexTensor;

    fn backward(self, ops: Ops<Self::State, 1>, grads: &mut Gradients, _: &mut Checkpointer) {
        unary::<Flex, _>(ops.parents, ops.node, grads, |weight| {
            assert_eq!(values(&weight.to_contiguous()), [1.0]);
            ops.state
        });
    }
}
