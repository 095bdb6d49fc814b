//! SIMD kernels over slices, for the instruction set found at run time.
//!
//! This crate is internal to unbraid and has no stable interface; use the `unbraid` crate.
//!
//! Images are channels-last. Convolutions and dense layers all reduce to one matrix product, in f32
//! or bf16. Work runs on the current rayon pool. Every sum is taken in an order fixed by the shapes
//! alone, so results do not depend on the number of threads.
//!
//! A slice whose length disagrees with the stated shape is a bug in the caller, and panics.

mod activation;
mod adam;
mod aggregate;
mod batch_norm;
#[cfg(target_arch = "x86_64")]
mod bf16_units;
mod buffer;
mod chain;
mod conv;
mod dense;
mod gram;
mod hausdorff;
mod invert;
mod isa;
mod layer;
mod math;
mod pixel_loss;
mod product;
mod propagate;
mod sigmoid;
mod tasks;

pub use activation::Activation;
pub use adam::AdamStep;
pub use aggregate::{LogDensity, aggregate};
pub use batch_norm::BatchNorm;
pub use buffer::Buffer;
pub use chain::Chain;
pub use conv::ConvShape;
pub use dense::DenseShape;
pub use gram::Rows;
pub use hausdorff::farthest_corner;
pub use invert::invert;
pub use isa::{Isa, UnknownIsa};
pub use layer::{Layer, LayerGradients, Linear, Wanted};
pub use math::tanh;
pub use pixel_loss::{Link, PixelLoss, Reconstruction};
pub use sigmoid::{sigmoid, sigmoid_backward};
