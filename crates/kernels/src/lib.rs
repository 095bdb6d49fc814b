//! SIMD kernels over slices, for the instruction set found at run time.
//!
//! This crate is internal to unbraid and has no stable interface; use the `unbraid` crate.
//!
//! Images are channels-last. Convolutions and dense layers all reduce to one matrix product, in f32
//! or bf16. Work runs on the current rayon pool. Every sum is taken in an order fixed by the shapes
//! alone, so results do not depend on the number of threads.
//!
//! - One matrix product (`product`) does the multiplications: on a register tile in f32, and on AMX
//!   or AVX-512's dot products in bf16. Its `unsafe` code is behind functions that check the shapes.
//!   `pulp` lets one tile serve AVX-512, AVX2, NEON and plain arithmetic.
//! - Convolutions use Winograd's minimal filtering, which needs 25/64 or 9/16 of the
//!   multiplications. Layers whose channels do not fill whole vectors gather patches instead. The
//!   choice ignores the batch size, so that an image's code does not depend on the rest of its batch.
//! - Bias and activation are fused into the last pass over a layer's output.
//! - Dense layers and Adam are here too, so that they share the recycled buffers, the fixed order of
//!   sums and the cap on the instruction set.
//! - Subnormal numbers are slow. They are avoided at their sources, the sigmoid's tail and Adam's
//!   decaying moments, since a library must not change the processor's flags under its host program.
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
mod edges;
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
pub use edges::Edges;
pub use gram::Rows;
pub use hausdorff::farthest_corner;
pub use invert::invert;
pub use isa::{Isa, UnknownIsa};
pub use layer::{Layer, LayerGradients, Linear, Wanted};
pub use math::tanh;
pub use pixel_loss::{Link, PixelLoss, Reconstruction};
pub use sigmoid::{sigmoid, sigmoid_backward};
pub use tasks::with_threads_awake;
