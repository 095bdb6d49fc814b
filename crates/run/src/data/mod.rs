//! Opens, describes and converts data sets as a run's settings ask.

mod document;
mod export;
pub mod images;
mod info;
pub mod open;

pub use export::{export_data, write_samples};
pub use info::{ColumnInfo, DataInfo, DataOptions, SkippedFile, data_info};
