//! Kernels for a GPU, written with CubeCL and run through wgpu.
//!
//! This crate is internal to unbraid and has no stable interface; use the `unbraid` crate.
//!
//! - **Every kernel serves several runs at once.** A [`Buffer`] holds an equal share for each run,
//!   one after another, and a workgroup takes its run from its position in the grid.
//! - **One tiled matrix product** (`product`) serves convolutions, transposed convolutions and dense
//!   layers, forward and for both gradients. It gathers patches as it loads them, and applies the
//!   bias and the activation as it stores.
//! - **No kernel uses atomics.** The order of each sum follows from one run's shapes alone, so a run
//!   gives the same bytes on one card, whichever runs are beside it.
//! - Calls only queue work. A [`Graph`] records the launches of a whole step, and replays them. The
//!   host waits only in [`Buffer::read`].
//!
//! A buffer whose length disagrees with the stated shape is a bug in the caller, and panics.
#![cfg(feature = "gpu")]

mod adam;
mod adapters;
mod buffer;
mod card;
mod counts;
mod edges;
mod failure;
mod gather;
mod graph;
mod grid;
mod hausdorff;
mod layers;
mod moves;
mod pixels;
mod posterior;
mod product;
mod segments;
mod sums;
mod total_correlation;
mod transport;

pub use adam::{Adam, AdamArray};
pub use adapters::{Adapter, NoCard};
pub use buffer::Buffer;
pub use card::Card;
pub use counts::Counts;
pub use edges::Edges;
pub use failure::Failure;
pub use gather::Samples;
pub use graph::Graph;
pub use hausdorff::{Hausdorff, hausdorff};
pub use layers::{Chain, ChainGradients, Layer, gram};
pub use moves::{collect, copy};
pub use pixels::{Reconstruction, pixel_loss, sigmoid, sigmoid_backward};
pub use posterior::Posterior;
pub use sums::squared_norms;
pub use total_correlation::Decomposition;
pub use transport::{Cloud, MOST_POINTS, Measure, Measured, Statistic, Transport, transport};
