//! Our kernels as differentiable burn operations.

mod attach;
mod batch_norm;
mod layer;
mod matrices;

use std::ops::Deref;

use burn::backend::Flex;
use burn::backend::flex::FlexTensor;
use burn::prelude::*;
use burn::tensor::{AllocationProperty, Bytes, DType};
use ndarray::{Array2, ArrayView2};

pub(crate) use attach::{attach, linearised};
pub(crate) use batch_norm::batch_norm;
pub(crate) use layer::{layers, product};
pub(crate) use matrices::log_det_one_plus;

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

pub(crate) fn to_array(tensor: Tensor<2>) -> Array2<f32> {
    let (shape, values) = (tensor.dims(), tensor.try_into_vec_as());
    let values = values.expect("a float tensor on the CPU");
    Array2::from_shape_vec(shape, values).expect("the tensor's own shape")
}

pub(crate) fn from_array(array: ArrayView2<f32>, device: &Device) -> Tensor<2> {
    let values = match array.as_slice() {
        Some(values) => values.to_vec(),
        None => array.iter().copied().collect(),
    };
    Tensor::from_data(
        TensorData::new(values, [array.nrows(), array.ncols()]),
        device,
    )
}

/// A tensor's values, row by row, without a copy.
pub(crate) struct Values(FlexTensor);

impl Values {
    pub(crate) fn of(tensor: &Tensor<2>) -> Self {
        let tensor = tensor.clone();
        let plain = if tensor.is_autodiff() {
            tensor.inner()
        } else {
            tensor
        };
        let primitive = plain.try_into_primitive::<Flex>();
        Self(primitive.expect("a tensor on the CPU").to_contiguous())
    }
}

impl Deref for Values {
    type Target = [f32];

    fn deref(&self) -> &[f32] {
        values(&self.0)
    }
}

fn wrap(buffer: unbraid_kernels::Buffer, shape: impl Into<Shape>) -> FlexTensor {
    FlexTensor::from_data(lend(bytes::Bytes::from_owner(buffer), shape))
}

fn values(tensor: &FlexTensor) -> &[f32] {
    tensor.as_slice().expect("a contiguous f32 tensor")
}

/// Constants on the device and in the precision of `like`.
pub(crate) fn table(
    like: &Tensor<2>,
    shape: [usize; 2],
    value: impl Fn((usize, usize)) -> f64,
) -> Tensor<2> {
    let (values, _) = Array2::from_shape_fn(shape, value).into_raw_vec_and_offset();
    let data = TensorData::new(values, shape);
    Tensor::from_data(data, (&like.device(), like.dtype()))
}
