//! Gives burn's autodiff a gradient that was computed outside it.

use burn::backend::flex::FlexTensor;
use burn::prelude::*;
use unbraid_kernels::Buffer;

use super::custom_op::{custom_op, operand};
use super::tensors::{constant_like, wrap};

/// A surrogate loss on the CPU, whose value is zero and whose gradient at `input` is `gradient`. It
/// must enter the total loss with weight 1.
///
/// `Σ input·gradient` would do the same, with three more passes over every pixel.
pub(crate) fn attach(input: Tensor<2>, gradient: Buffer) -> Tensor<1> {
    let (zero, gradient) = (TensorData::from([0.0_f32]), wrap(gradient, input.dims()));
    custom_op([operand(&input)], FlexTensor::from_data(zero), |weight| {
        assert_eq!(weight, [1.0]);
        [gradient]
    })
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
