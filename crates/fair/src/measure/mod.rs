//! The measures of group fairness with their intervals, and linear concept erasure.

mod cells;
mod intervals;
mod leace;
mod measures;

pub use cells::Cells;
pub use intervals::intervals;
pub use leace::Eraser;
pub use measures::{Counts, Measure};
