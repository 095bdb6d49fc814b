//! Our kernels as differentiable burn operations.

mod bernoulli;
mod layer;

use burn::backend::flex::FlexTensor;
use burn::prelude::*;
use burn::tensor::{AllocationProperty, Bytes, DType};

pub(crate) use bernoulli::bernoulli_loss;
pub(crate) use layer::layer;

/// Where tensors live. Call `autodiff` on it for those that take part in a gradient.
pub(crate) fn device() -> Device {
    Device::flex()
}

/// Lends `f32` values to burn without copying them. A pooled buffer returns to its pool when the
/// last tensor that uses it is dropped.
pub(crate) fn lend(values: bytes::Bytes, shape: impl Into<Shape>) -> TensorData {
    let bytes = Bytes::from_shared(values, AllocationProperty::Native);
    TensorData::from_bytes(bytes, shape, DType::F32)
}

/// A tensor's values, row by row.
pub(crate) fn to_vec<const D: usize>(tensor: Tensor<D>) -> Vec<f32> {
    let values = tensor.try_into_vec_as();
    values.expect("a float tensor on the CPU")
}

fn wrap(buffer: unbraid_kernels::Buffer, shape: impl Into<Shape>) -> FlexTensor {
    FlexTensor::from_data(lend(bytes::Bytes::from_owner(buffer), shape))
}

fn values(tensor: &FlexTensor) -> &[f32] {
    tensor.as_slice().expect("a contiguous f32 tensor")
}
