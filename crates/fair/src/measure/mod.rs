//! The measures of group fairness with their intervals, and linear concept erasure.

mod cells;
mod criterion;
mod intervals;
mod leace;
mod measures;

pub use cells::Cells;
pub use criterion::{Criterion, Rates};
pub use intervals::intervals;
pub use leace::Eraser;
pub use measures::{Counts, Measure};
