//! Writes tables and arrays that the readers take back unchanged.

mod codes;
pub mod csv;
pub mod npy;
pub mod parquet;
pub mod scipy;

pub use codes::{CodeRows, RowFormat};
