//! NumPy's `.npy` arrays and `.npz` archives.

mod dtype;
mod file;
mod header;
mod write;

pub(crate) use dtype::{Dtype, Number, NumberKind};
pub(crate) use file::{NumpyFile, matrix_in, open_archive, zip_error};
pub use write::{Element, NpzWriter, npy_header, text_to_npy, to_npy, to_npz};

/// The first bytes of every `.npy` file.
pub(crate) const MAGIC: &[u8] = b"\x93NUMPY";
