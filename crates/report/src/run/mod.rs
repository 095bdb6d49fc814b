//! The page about one training run.

mod gallery;
mod page;
mod reading;
mod record;

pub use page::run_page;
pub use record::{Curve, Information, RunReport, Score};
