//! Optimal transport within one batch, as `unbraid-ot` computes it in training, but in f32.
//!
//! One workgroup solves each run's problem and tests its own convergence, so the host need not wait.

mod cloud;
mod gap;
mod linear;
mod sinkhorn;

pub use cloud::{Cloud, Statistic};
pub use gap::{Measure, Measured};
pub use linear::{Transport, transport};
pub use sinkhorn::MOST_POINTS;
