//! What connects burn to our kernels: parameters, Adam, and differentiable operations.
//!
//! Each operation runs on the kernels of the device that holds its tensors, so that no model needs
//! to know where it is. Only a training step ever runs on a GPU.
//!
//! - On the CPU, layers enter burn as a backend extension (`layer.rs`), and small operations through
//!   `custom_op.rs`. Their buffers are lent to burn without a copy. `gpu/` does the same for a GPU.
//! - burn's cost for each operation dominates a small step. So `fused.rs` makes a formula on the codes
//!   one operation, and `branches.rs` runs independent parts of a step on several threads.
//! - **A step has two halves.** The host draws its [`Inputs`]: the batch, the noise and the scheduled
//!   weights. The device then computes from a [`Step`], which holds nothing else that changes. So a
//!   GPU can record a step once, and replay it on new inputs.
//! - On a GPU a step may serve several [`Runs`], whose batches and parameters follow each other along
//!   the first axis. Each loss term then has a value for each run.
//! - A step returns [`Losses`], which a GPU may still be computing. The trainer reads those of ten
//!   steps at once.
//! - The gradient at the pixels is one buffer (`gradient.rs`). The likelihood writes it,
//!   regularisers add to it, and burn gets it whole.
//! - Each [`Parameter`] carries its Adam moments. A [`Module`] only lists its parameters.

mod adam;
mod attach;
mod batch_norm;
mod branches;
mod custom_op;
pub(crate) mod fused;
#[cfg(feature = "gpu")]
pub(crate) mod gpu;
mod gradient;
mod inputs;
mod layer;
mod losses;
mod matrices;
mod module;
mod parameter;
mod pointwise;
mod runs;
mod sample_rows;
mod step;
mod tensors;
mod weight;

pub(crate) use adam::AdamConfig;
pub(crate) use attach::{attach, linearised, with_gradient};
pub(crate) use batch_norm::{batch_norm, batch_norm_with};
pub(crate) use branches::Branches;
pub(crate) use gradient::{Gradient, squared_norm};
pub use inputs::Inputs;
pub(crate) use inputs::{Destination, Name, SAMPLES};
#[cfg(feature = "gpu")]
pub(crate) use layer::transposed;
pub(crate) use layer::{chains, layers, product};
pub use losses::{LazyScalar, Losses, Terms};
pub(crate) use losses::{Loss, read};
pub(crate) use matrices::log_det_one_plus;
pub use module::Module;
pub(crate) use module::module;
pub use parameter::{Array, Arrays, MismatchedArray, Parameter};
pub(crate) use pointwise::{one_less_square, portable_sigmoid, sigmoid, tanh};
pub(crate) use runs::{Runs, sum};
pub(crate) use sample_rows::SampleRows;
pub use step::Step;
pub(crate) use tensors::{
    Values, constant, constant_like, cpu, from_array, from_buffer, indices, is_on_cpu, lend,
    to_array, to_f64, upload,
};
pub(crate) use weight::Weight;
#[cfg(feature = "gpu")]
pub(crate) use {inputs::Matrix, losses::Formulas};
