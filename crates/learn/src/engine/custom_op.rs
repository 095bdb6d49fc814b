//! Makes a function that was computed outside burn, on the CPU, a step of burn's autodiff.

use std::fmt;

use burn::backend::autodiff::checkpoint::base::Checkpointer;
use burn::backend::autodiff::checkpoint::strategy::NoCheckpointing;
use burn::backend::autodiff::grads::Gradients;
use burn::backend::autodiff::ops::{Backward, Ops};
use burn::backend::flex::FlexTensor;
use burn::backend::tensor::FloatTensor;
use burn::backend::{Autodiff, Flex};
use burn::prelude::*;

/// `tensor` as an input of [`custom_op`], whatever its rank. `None` if it is outside autodiff.
pub(super) fn operand<const D: usize>(tensor: &Tensor<D>) -> Option<FloatTensor<Autodiff<Flex>>> {
    let primitive = || tensor.clone().try_into_primitive::<Autodiff<Flex>>();
    (tensor.is_autodiff()).then(|| primitive().expect("a tensor on the CPU"))
}

/// `output` as a function of the `inputs`, which must all take part in autodiff if any does.
/// `backward` turns the gradient at the output into those at the inputs.
pub(super) fn custom_op<const N: usize, const D: usize>(
    inputs: [Option<FloatTensor<Autodiff<Flex>>>; N],
    output: FlexTensor,
    backward: impl FnOnce(&FlexTensor) -> [FlexTensor; N] + Send + 'static,
) -> Tensor<D> {
    if inputs.iter().all(Option::is_none) {
        return Tensor::from_primitive::<Flex>(output);
    }
    let nodes = inputs.map(|input| input.expect("an input with autodiff").into_parts().1);
    let step = CustomBackward(backward).prepare::<NoCheckpointing>(nodes);
    Tensor::from_primitive::<Autodiff<Flex>>(step.compute_bound().stateless(output))
}

struct CustomBackward<F>(F);

impl<F> fmt::Debug for CustomBackward<F> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("CustomBackward")
    }
}

impl<F, const N: usize> Backward<Flex, N> for CustomBackward<F>
where
    F: FnOnce(&FlexTensor) -> [FlexTensor; N] + Send + 'static,
{
    type State = ();

    fn backward(self, ops: Ops<(), N>, grads: &mut Gradients, _: &mut Checkpointer) {
        let at_output = grads.consume::<Flex>(&ops.node).to_contiguous();
        for (parent, gradient) in ops.parents.into_iter().zip(self.0(&at_output)) {
            if let Some(parent) = parent {
                grads.register::<Flex>(parent.id, gradient);
            }
        }
    }
}
