//! Linear models of codes: a logistic probe, ridge regression, and weighted moments with their
//! principal axes.

mod moments;
mod probe;
mod ridge;

pub use moments::{Moments, Principal};
pub use probe::Probe;
pub use ridge::Ridge;
pub(crate) use ridge::Spectrum;
