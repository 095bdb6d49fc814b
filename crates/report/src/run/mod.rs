//! The page about one training run.

mod activity;
mod extremes;
mod gallery;
mod page;
mod record;
mod tabular;

pub use page::run_page;
pub use record::{Cell, ColumnFit, Curve, Example, Extremes, Fit, RunReport, Shown};
