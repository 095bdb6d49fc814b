//! Typed columns, and their conversion to numbers or to classes.

mod builder;
mod classes;
mod matrix;
mod numbers;
mod sentinel;
mod sparse;
mod spellings;
mod values;

pub(crate) use builder::TextBuilder;
pub use classes::Classes;
pub use matrix::Matrix;
pub use numbers::Numbers;
pub use sentinel::{Sentinel, may_be_sentinel, min_max, sentinel};
pub(crate) use sparse::SparseBuilder;
pub use values::{Column, Declared, Text, Values, Width};
