//! The formats of tables. A new one needs a file here, a signature in `sniff` and a line in [`reader`].
//!
//! Text and workbooks share `grid`, which finds headers and types. Files of named arrays share `store`.

mod adult;
mod arrays;
mod excel;
mod grid;
pub(crate) mod memory;
mod store;
mod text;

use std::fs;

pub use adult::is_adult;
pub use arrays::{ArrayFile, ArrayInfo, Layout};
pub use store::matlab::matlab_array_in;
pub use store::numpy::npy_matrix_in;
pub use store::parquet::{EmbeddedFiles, is_parquet_folder};
pub use store::{Number, NumberKind, open_archive, zip_error};

use crate::sheet::{Purpose, Request, Sheet};
use crate::{Error, FileSource, Format, TableOptions};
use store::Store;

enum Reader {
    /// The file is one table.
    Table(fn(Request, &mut Vec<String>) -> Result<Sheet, Error>),
    /// The file holds arrays, from which a table is chosen.
    Arrays(fn(Request) -> Result<Store, Error>),
}

/// Describes the table at `source`. `expected_rows` are those of the table that it is to be joined to.
pub(crate) fn open(
    source: &str,
    purpose: Purpose,
    expected_rows: Option<usize>,
    options: &TableOptions,
    notes: &mut Vec<String>,
) -> Result<Sheet, Error> {
    let frame = options.frames.find(source);
    let file = frame.map_or_else(|| FileSource::locate(source), |(file, _)| Ok(file))?;
    let mut request = Request::new(file.path, purpose);
    (request.part, request.expected_rows) = (file.part, expected_rows);
    request.encoding = options.encoding;
    if let Some((_, frame)) = frame {
        return memory::open(request, frame.clone());
    } else if is_adult(file.path) {
        return adult::open(request, notes);
    }
    match reader(&mut request)? {
        Reader::Table(open) => open(request, notes),
        Reader::Arrays(open) => open(request)?.sheet(request, notes),
    }
}

/// Finds the reader of a file, and notes the file's length in the request.
fn reader(request: &mut Request) -> Result<Reader, Error> {
    let (path, failed) = (request.path, |cause| Error::reading(request.path, cause));
    let format = match Format::of_path(path).map_err(failed)? {
        Format::Folder if is_parquet_folder(path) => Format::Parquet,
        Format::Unknown if request.encoding.is_named() => Format::Text,
        Format::Zip => Format::of_zip_members(&store::member_names(&open_archive(path)?)),
        format => format,
    };
    request.file_len = fs::metadata(path).map_err(failed)?.len();
    Ok(match format {
        Format::Text | Format::Gzip | Format::Zip => Reader::Table(text::open),
        Format::Spreadsheet => Reader::Table(excel::open),
        Format::Parquet => Reader::Table(store::parquet::open),
        Format::Npy => Reader::Arrays(store::numpy::open),
        Format::Safetensors => Reader::Arrays(store::safetensors::open),
        Format::Hdf5 => Reader::Arrays(store::hdf5::open),
        Format::Matlab => Reader::Arrays(store::matlab::open),
        _ => return Err(format.refusal(path)),
    })
}
