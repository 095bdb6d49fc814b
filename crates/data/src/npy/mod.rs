//! NumPy's `.npy` arrays and `.npz` archives.

mod dtype;
mod file;
mod header;
mod table;
mod write;

pub(crate) use dtype::{Dtype, Number};
pub(crate) use file::{Array, NumpyFile};
pub(crate) use table::{read_columns, read_numbers};
pub use write::{Element, to_npy, to_npz};

/// The first bytes of every `.npy` file.
pub(crate) const MAGIC: &[u8] = b"\x93NUMPY";
