//! Element-wise functions. On the CPU each is one vectorised operation. burn's versions take
//! several operations or are not vectorised, and would dominate the step of a small network.

use burn::backend::autodiff::checkpoint::base::Checkpointer;
use burn::backend::autodiff::checkpoint::strategy::CheckpointStrategy;
use burn::backend::autodiff::grads::Gradients;
use burn::backend::autodiff::ops::{Backward, Ops, OpsKind, unary};
use burn::backend::flex::FlexTensor;
use burn::backend::tensor::FloatTensor;
use burn::backend::{Autodiff, Backend, Dispatch, Flex, TensorMetadata, backend_extension};
use burn::prelude::*;
use burn::tensor::{DType, activation};
use unbraid_kernels::Isa;

use super::tensors::{Values, from_buffer, is_on_cpu, values};

/// The sigmoid of each logit. It passes no gradient; [`Gradient::through_sigmoid`] does.
pub(crate) fn sigmoid(isa: Isa, logits: &Tensor<2>) -> Tensor<2> {
    let logits = logits.clone().without_autodiff();
    if !is_on_cpu(&logits) {
        return portable_sigmoid(logits);
    }
    let pixels = unbraid_kernels::sigmoid(isa, &Values::of(&logits));
    from_buffer(pixels, logits.dims(), &logits.device())
}

/// The sigmoid in burn's own operations. The clamp avoids an overflow, whose result a GPU's shader
/// leaves undefined.
pub(crate) fn portable_sigmoid(logits: Tensor<2>) -> Tensor<2> {
    activation::sigmoid(logits.clamp_min(-80))
}

pub(crate) fn tanh(x: Tensor<2>) -> Tensor<2> {
    // Some GPU drivers compute tanh through `e^2x`, which overflows.
    Function::Tanh.of(x, |x| x.clamp(-15, 15).tanh())
}

/// `1 − h²`, the slope of tanh where its value is `h`.
pub(crate) fn one_less_square(h: Tensor<2>) -> Tensor<2> {
    Function::OneLessSquare.of(h, |h| 1.0 - h.square())
}

#[derive(Clone, Copy, Debug)]
enum Function {
    Tanh,
    OneLessSquare,
}

impl Function {
    fn of(self, x: Tensor<2>, elsewhere: impl Fn(Tensor<2>) -> Tensor<2>) -> Tensor<2> {
        match is_on_cpu(&x) && x.dtype() == DType::F32 {
            true => Tensor::from_dispatch(Dispatch::pointwise(x.into_dispatch(), self)),
            false => elsewhere(x),
        }
    }
}

#[backend_extension(Flex, Autodiff)]
trait Pointwise: Backend {
    fn pointwise(x: FloatTensor<Self>, function: Function) -> FloatTensor<Self>;
}

impl Pointwise for Flex {
    fn pointwise(x: FlexTensor, function: Function) -> FlexTensor {
        let x = x.to_contiguous();
        let all = values(&x).iter();
        let y: Vec<f32> = match function {
            Function::Tanh => all.map(|&x| unbraid_kernels::tanh(x)).collect(),
            Function::OneLessSquare => all.map(|h| 1.0 - h * h).collect(),
        };
        FlexTensor::from_data(TensorData::new(y, x.shape()))
    }
}

impl<C: CheckpointStrategy> Pointwise for Autodiff<Flex, C> {
    fn pointwise(x: FloatTensor<Self>, function: Function) -> FloatTensor<Self> {
        let (x, node) = x.into_parts();
        let y = Flex::pointwise(x.clone(), function);
        let kept = match function {
            Function::Tanh => y.clone(),
            Function::OneLessSquare => x,
        };
        match function.prepare::<C>([node]).compute_bound().stateful() {
            OpsKind::Tracked(step) => step.finish(kept, y),
            OpsKind::UnTracked(step) => step.finish(y),
        }
    }
}

impl Backward<Flex, 1> for Function {
    /// The value of tanh.
    type State = FlexTensor;

    fn backward(self, ops: Ops<Self::State, 1>, grads: &mut Gradients, _: &mut Checkpointer) {
        unary::<Flex, _>(ops.parents, ops.node, grads, |gradient| {
            let [h, gradient] = [ops.state, gradient].map(|t| t.to_contiguous());
            let pairs = values(&h).iter().zip(values(&gradient));
            let back: Vec<f32> = match self {
                Self::Tanh => pairs.map(|(h, g)| g * (1.0 - h * h)).collect(),
                Self::OneLessSquare => pairs.map(|(h, g)| -2.0 * g * h).collect(),
            };
            FlexTensor::from_data(TensorData::new(back, h.shape()))
        });
    }
}
