//! What connects burn to our kernels: parameters, Adam, and differentiable operations.
//!
//! Each operation runs on our kernels for a tensor on the CPU, and on burn's own operations for a
//! tensor on a GPU, so that no model needs to know where it is. Only a method that is being trained
//! is ever on a GPU.
//!
//! - Layers enter burn as a backend extension (`layer.rs`), and small operations through
//!   `custom_op.rs`. Their buffers are lent to burn without a copy.
//! - A step returns [`Losses`], which a GPU may still be computing. The trainer reads those of ten
//!   steps at once.
//! - The gradient at the pixels is one buffer (`gradient.rs`). The likelihood writes it,
//!   regularisers add to it, and burn gets it whole.
//! - Each [`Parameter`] carries its Adam moments. A [`Module`] only lists its parameters.

mod adam;
mod attach;
mod batch_norm;
mod custom_op;
mod gpu;
mod gradient;
mod layer;
mod linear;
mod losses;
mod matrices;
mod module;
mod parameter;
mod pointwise;
mod sample_rows;
mod tensors;

pub(crate) use adam::AdamConfig;
pub(crate) use attach::{attach, linearised};
pub(crate) use batch_norm::{batch_norm, batch_norm_with};
pub use gpu::{Gpu, GpuFailure, NoGpu, claims_gpu_panic};
pub(crate) use gradient::{Gradient, squared_norm};
pub(crate) use layer::{layers, product};
pub(crate) use linear::transposed;
pub use losses::{LazyScalar, Losses, Terms};
pub(crate) use losses::{Loss, read, read_all};
pub(crate) use matrices::log_det_one_plus;
pub use module::Module;
pub(crate) use module::module;
pub use parameter::{Array, Arrays, MismatchedArray, Parameter};
pub(crate) use pointwise::{one_less_square, portable_sigmoid, sigmoid, tanh};
pub(crate) use sample_rows::SampleRows;
pub(crate) use tensors::{
    Values, constant, constant_like, cpu, from_array, from_buffer, indices, is_on_cpu, lend,
    to_array,
};
