//! Conversions between burn's tensors and the kernels' buffers, which share their memory.

use burn::backend::DispatchDevice;
use burn::prelude::*;
use burn::tensor::DType;
use burn_cubecl::kernel::into_contiguous;
use burn_cubecl::tensor::CubeTensor;
use burn_cubecl::{Cube, CubeDevice};
use unbraid_gpu::Buffer;

/// The values of a tensor on a GPU, row by row.
pub(crate) fn buffer<const D: usize>(tensor: &Tensor<D>) -> Buffer {
    let primitive = tensor
        .clone()
        .without_autodiff()
        .try_into_primitive::<Cube>();
    of_primitive(primitive.expect("a tensor on a GPU"))
}

pub(super) fn of_primitive(tensor: CubeTensor) -> Buffer {
    let tensor = into_contiguous(tensor);
    Buffer::wrap(tensor.client, tensor.handle, tensor.meta.num_elements())
}

/// `buffer` as a tensor outside autodiff. It lies on `device`.
pub(crate) fn tensor<const D: usize>(
    buffer: Buffer,
    shape: [usize; D],
    device: &Device,
) -> Tensor<D> {
    let device = device.clone().without_autodiff();
    let DispatchDevice::Cube(device) = device.as_dispatch() else {
        unreachable!("a buffer lies on a GPU")
    };
    Tensor::from_primitive::<Cube>(primitive(buffer, shape.into(), device))
}

pub(super) fn primitive(buffer: Buffer, shape: Shape, device: &CubeDevice) -> CubeTensor {
    assert_eq!(buffer.len(), shape.num_elements());
    let (client, handle) = buffer.into_parts();
    CubeTensor::new_contiguous(client, device.clone(), shape, handle, DType::F32)
}

/// Waits for a tensor's values. If the GPU fails, this unwinds with the [`unbraid_gpu::Failure`],
/// which the GPU's guard turns into an error.
pub(crate) fn download<const D: usize>(tensor: &Tensor<D>) -> TensorData {
    let values = buffer(tensor).read();
    let values = values.unwrap_or_else(|failure| std::panic::resume_unwind(Box::new(failure)));
    TensorData::new(values, tensor.dims())
}
