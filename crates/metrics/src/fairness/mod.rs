//! Group fairness: its measures, and the linear models that a fair method has to beat.

mod cells;
mod intervals;
mod leace;
mod measures;
mod moments;
mod probe;

pub use cells::Cells;
pub use intervals::intervals;
pub use leace::Eraser;
pub use measures::{Counts, Measure};
pub use moments::{Moments, Principal};
pub use probe::Probe;
