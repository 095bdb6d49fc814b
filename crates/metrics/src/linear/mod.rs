//! Linear models of codes: a logistic probe, and weighted moments with their principal axes.

mod moments;
mod probe;

pub use moments::{Moments, Principal};
pub use probe::Probe;
