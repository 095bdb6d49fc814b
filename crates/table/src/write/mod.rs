//! Writes tables and arrays that the readers take back unchanged.

pub mod csv;
pub mod npy;
pub mod parquet;
