//! Gives burn's autodiff a gradient that was computed outside it.

use burn::backend::flex::FlexTensor;
use burn::prelude::*;
use unbraid_kernels::Buffer;

use super::custom_op::{custom_op, operand};
use super::fused::with_slopes;
#[cfg(feature = "gpu")]
use super::gpu;
use super::runs::sum;
use super::tensors::{constant, constant_like, is_on_cpu, values, wrap};

/// A surrogate loss on the CPU, whose value is zero and whose gradient at `input` is `gradient`. It
/// must enter the total loss with weight 1.
///
/// `Σ input·gradient` would do the same, with three more passes over every pixel.
pub(crate) fn attach(input: Tensor<2>, gradient: Buffer) -> Tensor<1> {
    let (zero, gradient) = (TensorData::from([0.0_f32]), wrap(gradient, input.dims()));
    custom_op([operand(&input)], FlexTensor::from_data(zero), |weight| {
        assert_eq!(values(weight), [1.0]);
        [gradient]
    })
}

/// `objective`, with a surrogate loss added whose gradient at `input` is `gradient`. The result must
/// enter the total loss with weight 1, and its value means nothing.
pub(crate) fn with_gradient(
    objective: Tensor<1>,
    input: Tensor<2>,
    gradient: &Tensor<2>,
) -> Tensor<1> {
    #[cfg(feature = "gpu")]
    if !is_on_cpu(&input) {
        let (operands, gradient) = (
            vec![gpu::operand(&objective), gpu::operand(&input)],
            gpu::buffer(gradient),
        );
        return gpu::op(operands, objective.without_autodiff(), |ones, _| {
            vec![Some(ones), Some(gradient)]
        });
    }
    let gradient = constant(gradient, &input.device());
    objective + sum(input * gradient)
}

/// A differentiable function of a small `input`, built from its `value` and its `gradient` there,
/// which the host computed. Unlike [`attach`], it may enter the loss with any weight.
pub(crate) fn linearised(
    input: &Tensor<2>,
    value: f64,
    gradient: impl Fn((usize, usize)) -> f64,
) -> Tensor<1> {
    if is_on_cpu(input) {
        let slopes = ndarray::indices(input.dims()).into_iter().map(gradient);
        return with_slopes([input], vec![value], [1], [slopes.collect()]);
    }
    let change = input.clone() - input.clone().detach();
    sum(change * constant_like(input, input.dims(), gradient)) + value
}
