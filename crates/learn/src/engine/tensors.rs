//! Conversions between tensors, arrays and the kernels' buffers.

use std::ops::Deref;

use burn::backend::Flex;
use burn::backend::flex::FlexTensor;
use burn::prelude::*;
use burn::tensor::{AllocationProperty, Bytes, DType};
use ndarray::{Array2, ArrayView2};

#[cfg(feature = "gpu")]
use super::gpu;

/// The CPU, where tensors live except during training on a GPU. Call `autodiff` on a device to get
/// tensors that take part in a gradient.
pub(crate) fn cpu() -> Device {
    Device::flex()
}

pub(crate) fn is_on_cpu<const D: usize>(tensor: &Tensor<D>) -> bool {
    tensor.device().without_autodiff() == cpu()
}

/// `tensor` as a constant, which gets no gradient but can be combined with the tensors of `device`.
pub(crate) fn constant<const D: usize>(tensor: &Tensor<D>, device: &Device) -> Tensor<D> {
    let plain = tensor.clone().without_autodiff();
    match device.is_autodiff() {
        true => plain.autodiff(),
        false => plain,
    }
}

/// The tensor that `send` makes of `data` on `device`. Within a training step, `data` must be the
/// same at every step. Anything else belongs among the step's inputs.
pub(crate) fn upload<T: Clone + Send + 'static>(
    data: TensorData,
    device: &Device,
    send: impl FnOnce(TensorData, &Device) -> T,
) -> T {
    #[cfg(feature = "gpu")]
    if device.clone().without_autodiff() != cpu() {
        return gpu::upload(data, |data| send(data, device));
    }
    send(data, device)
}

/// The values of a tensor on any device. A GPU is waited for.
fn download<const D: usize>(tensor: Tensor<D>) -> TensorData {
    #[cfg(feature = "gpu")]
    if !is_on_cpu(&tensor) {
        return gpu::download(&tensor);
    }
    tensor.into_data()
}

pub(crate) fn indices<const D: usize>(
    values: impl IntoIterator<Item = usize>,
    shape: [usize; D],
    device: &Device,
) -> Tensor<D, Int> {
    let values = values.into_iter().map(|index| index as i32).collect();
    upload(TensorData::new(values, shape), device, |data, device| {
        Tensor::from_data(data, device)
    })
}

/// Lends `f32` values to burn without copying them. A pooled buffer returns to its pool when the
/// last tensor that uses it is dropped.
pub(crate) fn lend(values: bytes::Bytes, shape: impl Into<Shape>) -> TensorData {
    let bytes = Bytes::from_shared(values, AllocationProperty::Native);
    TensorData::from_bytes(bytes, shape, DType::F32)
}

pub(crate) fn to_array(tensor: Tensor<2>) -> Array2<f32> {
    let (shape, values) = (tensor.dims(), download(tensor).try_into_vec_as());
    let values = values.expect("a tensor of floats");
    Array2::from_shape_vec(shape, values).expect("the tensor's own shape")
}

pub(crate) fn to_f64(tensor: &Tensor<2>) -> Array2<f64> {
    to_array(tensor.clone()).mapv(f64::from)
}

pub(crate) fn from_array(array: ArrayView2<f32>, device: &Device) -> Tensor<2> {
    let values = match array.as_slice() {
        Some(values) => values.to_vec(),
        None => array.iter().copied().collect(),
    };
    let data = TensorData::new(values, [array.nrows(), array.ncols()]);
    upload(data, device, |data, device| Tensor::from_data(data, device))
}

/// A tensor's values, row by row. On the CPU they are not copied, and a GPU is waited for.
pub(crate) struct Values(FlexTensor);

impl Values {
    pub(crate) fn of<const D: usize>(tensor: &Tensor<D>) -> Self {
        let plain = tensor.clone().without_autodiff();
        if !is_on_cpu(&plain) {
            return Self(FlexTensor::from_data(download(plain)));
        }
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

/// A tensor on the CPU that uses `buffer` without copying it.
pub(crate) fn from_buffer<const D: usize>(
    buffer: unbraid_kernels::Buffer,
    shape: [usize; D],
    device: &Device,
) -> Tensor<D> {
    Tensor::from_data(lend(bytes::Bytes::from_owner(buffer), shape), device)
}

pub(super) fn wrap(buffer: unbraid_kernels::Buffer, shape: impl Into<Shape>) -> FlexTensor {
    FlexTensor::from_data(lend(bytes::Bytes::from_owner(buffer), shape))
}

pub(super) fn values(tensor: &FlexTensor) -> &[f32] {
    tensor.as_slice().expect("a contiguous f32 tensor")
}

/// A constant matrix on the device and in the precision of `like`.
pub(crate) fn constant_like(
    like: &Tensor<2>,
    shape: [usize; 2],
    value: impl Fn((usize, usize)) -> f64,
) -> Tensor<2> {
    let (values, _) = Array2::from_shape_fn(shape, value).into_raw_vec_and_offset();
    let data = TensorData::new(values, shape);
    upload(data, &like.device(), |data, device| {
        Tensor::from_data(data, (device, like.dtype()))
    })
}
