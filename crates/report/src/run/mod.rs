//! The page about one training run.

mod activity;
mod gallery;
mod page;
mod record;

pub use page::run_page;
pub use record::{Curve, RunReport};
