//! Element-wise functions. On the CPU each is one vectorised operation. burn's versions take
//! several operations or are not vectorised, and would dominate the step of a small network.

use burn::backend::flex::FlexTensor;
use burn::prelude::*;
use burn::tensor::{DType, activation};
use unbraid_kernels::Isa;

use super::custom_op::{custom_op, operand};
#[cfg(feature = "gpu")]
use super::gpu;
use super::tensors::{Values, from_buffer, is_on_cpu, values};

/// The sigmoid of each logit. It passes no gradient; [`Gradient::through_sigmoid`] does.
pub(crate) fn sigmoid(isa: Isa, logits: &Tensor<2>) -> Tensor<2> {
    let logits = logits.clone().without_autodiff();
    #[cfg(feature = "gpu")]
    if !is_on_cpu(&logits) {
        return gpu::tensor(
            unbraid_gpu::sigmoid(&gpu::buffer(&logits)),
            logits.dims(),
            &logits.device(),
        );
    }
    let pixels = unbraid_kernels::sigmoid(isa, &Values::of(&logits));
    from_buffer(pixels, logits.dims(), &logits.device())
}

/// The gradient at the logits, from the `gradient` at a sigmoid's `outputs`.
pub(super) fn through_sigmoid(gradient: Tensor<2>, outputs: &Tensor<2>) -> Tensor<2> {
    #[cfg(feature = "gpu")]
    if !is_on_cpu(outputs) {
        let found = unbraid_gpu::sigmoid_backward(&gpu::buffer(outputs), &gpu::buffer(&gradient));
        return gpu::tensor(found, outputs.dims(), &outputs.device());
    }
    gradient * outputs.clone() * (1.0 - outputs.clone())
}

/// The sigmoid in burn's own operations. The clamp avoids an overflow, whose result a GPU's shader
/// leaves undefined.
pub(crate) fn portable_sigmoid(logits: Tensor<2>) -> Tensor<2> {
    activation::sigmoid(logits.clamp_min(-80))
}

pub(crate) fn tanh(x: Tensor<2>) -> Tensor<2> {
    if !has_kernel(&x) {
        // Some GPU drivers compute tanh through `e^2x`, which overflows.
        return x.clamp(-15, 15).tanh();
    }
    let shape = x.dims();
    let h = collect(
        Values::of(&x).iter().map(|&x| unbraid_kernels::tanh(x)),
        shape,
    );
    custom_op([operand(&x)], h.clone(), move |gradient| {
        let pairs = values(&h).iter().zip(values(gradient));
        [collect(pairs.map(|(h, g)| g * (1.0 - h * h)), shape)]
    })
}

/// `1 − h²`, the slope of tanh where its value is `h`.
pub(crate) fn one_less_square(h: Tensor<2>) -> Tensor<2> {
    if !has_kernel(&h) {
        return 1.0 - h.square();
    }
    let (input, shape, h) = (operand(&h), h.dims(), Values::of(&h));
    let slopes = collect(h.iter().map(|h| 1.0 - h * h), shape);
    custom_op([input], slopes, move |gradient| {
        [collect(
            h.iter().zip(values(gradient)).map(|(h, g)| -2.0 * g * h),
            shape,
        )]
    })
}

fn has_kernel(x: &Tensor<2>) -> bool {
    is_on_cpu(x) && x.dtype() == DType::F32
}

fn collect(values: impl Iterator<Item = f32>, shape: [usize; 2]) -> FlexTensor {
    FlexTensor::from_data(TensorData::new(values.collect(), shape))
}
