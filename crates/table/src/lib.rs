//! Tables for unbraid: file formats, typed columns and the join.
//!
//! This crate is internal: its interface may change in any release. Depend on `unbraid` instead.
//!
//! Every table is read in the same three steps, whether it is a file or a [`Frame`] in memory.
//!
//! 1. Its format describes it as a sheet of typed columns, without loading any cell.
//! 2. One of the `read_` functions chooses the columns that it needs.
//! 3. The join loads them, and puts the rows of a second table in the order of the first.

mod archive;
mod array_file;
mod column;
mod context;
mod encoding;
mod error;
mod factor;
mod format;
mod formats;
mod frame;
mod grid;
mod guard;
mod join;
pub mod limits;
pub mod memory;
mod options;
mod read;
mod sheet;
mod source;
pub mod spelling;
mod store;
pub mod threads;
pub mod write;

pub use archive::{gunzipped, open_archive, zip_error};
pub use array_file::{ArrayFile, ArrayInfo};
pub use column::{
    Classes, Column, Declared, Matrix, Numbers, Sentinel, Text, Values, Width, may_be_sentinel,
    min_max, sentinel,
};
pub use context::{read_model_codes, read_noting};
pub use encoding::{Encoding, name_from_bytes};
pub use error::{Error, Result};
pub use factor::Factor;
pub use format::{FileKind, Format, SNIFF_BYTES};
pub use formats::{
    EmbeddedFiles, identify_bytes, identify_file, identify_path, identify_zip, is_adult,
    is_parquet_folder, matlab_array_in, may_be_table, npy_matrix_in,
};
pub use frame::{Frame, Frames, NumpyArray};
pub use guard::guarded;
pub use join::order::is_in_counting_order;
pub use memory::as_source;
pub use options::ReadOptions;
pub use read::*;
pub use source::FileSource;
pub use store::{Layout, Number, NumberKind, pump};
