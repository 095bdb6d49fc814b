//! The readers of file formats, and the choice among them.
//!
//! A new format is one file that declares a [`Format`], and its line in [`FORMATS`]. A format of
//! untyped cells builds on `grid`, which finds headers and types, and one of arrays on `store`.

mod adult;
mod excel;
mod hdf5;
mod matlab;
pub(crate) mod memory;
pub(crate) mod numpy;
mod parquet;
mod safetensors;
mod scipy;
mod text;

use std::fs::{self, File};
use std::io::{self, Read};
use std::path::Path;

use crate::archive::{member_names, open_archive};
use crate::format::{FileKind, Format, Opener, SNIFF_BYTES, Sign, has_signature};
use crate::sheet::{Purpose, Request, Sheet};
use crate::{Error, FileSource, ReadOptions, Result};

pub use self::parquet::{EmbeddedFiles, is_parquet_folder};
pub use adult::is_adult;
pub use matlab::matlab_array_in;
pub use numpy::npy_matrix_in;

/// A file has the first of these formats whose signs it shows. Any other text is read by `text`.
const FORMATS: &[Format] = &[
    adult::FORMAT,
    numpy::FORMAT,
    hdf5::FORMAT,
    matlab::FORMAT,
    parquet::FORMAT,
    excel::FORMAT,
    safetensors::FORMAT,
];

fn find(is_shown: impl Fn(&Sign) -> bool) -> Option<&'static Format> {
    FORMATS
        .iter()
        .find(|format| format.signs.iter().any(&is_shown))
}

/// What a file is that begins with these bytes.
pub fn identify_bytes(start: &[u8]) -> FileKind {
    let format =
        find(|sign| matches!(sign, Sign::Bytes(at, bytes) if has_signature(start, *at, bytes)));
    format.map_or_else(|| FileKind::sniff(start), FileKind::Readable)
}

/// What the file at `path` is. This does not look inside archives or folders.
pub fn identify_file(path: impl AsRef<Path>) -> io::Result<FileKind> {
    let metadata = fs::metadata(&path)?;
    if metadata.is_dir() {
        return Ok(FileKind::Folder);
    }
    // Opening a pipe that has no writer would block for ever.
    if !metadata.is_file() {
        return Ok(FileKind::Stream);
    }
    let mut start = Vec::new();
    File::open(path)?
        .take(SNIFF_BYTES)
        .read_to_end(&mut start)?;
    Ok(identify_bytes(&start))
}

/// What a zip archive is, judging by the names of its members.
pub fn identify_zip(names: &[String]) -> FileKind {
    match find(|sign| matches!(sign, Sign::ZipMember(fits) if names.iter().any(|name| fits(name))))
    {
        Some(format) => FileKind::Readable(format),
        None if names.iter().any(|name| name.ends_with("data.pkl")) => FileKind::Torch,
        None => FileKind::Zip,
    }
}

/// The format that claims `path` by a [`Sign::Path`], if any does.
pub fn identify_path(path: &str) -> Option<&'static Format> {
    find(|sign| matches!(sign, Sign::Path(fits) if fits(path)))
}

/// Whether `source` names a file, or a folder that is one table, as a folder of Parquet files is.
pub fn may_be_table(source: &str) -> bool {
    FileSource::locate(source)
        .is_ok_and(|file| !Path::new(file.path).is_dir() || identify_path(file.path).is_some())
}

/// What the requested file is. Records its length in the request, unless a [`Sign::Path`] claims it.
pub(crate) fn identify(request: &mut Request) -> Result<FileKind> {
    let (path, failed) = (request.path, Error::reading(request.path));
    if let Some(format) = identify_path(path) {
        return Ok(FileKind::Readable(format));
    }
    request.file_len = fs::metadata(path).map_err(failed)?.len();
    Ok(match identify_file(path).map_err(failed)? {
        FileKind::Unknown if request.encoding.is_named() => FileKind::Text,
        FileKind::Zip => identify_zip(&member_names(&open_archive(path)?)),
        kind => kind,
    })
}

/// Describes the table at `source`. `expected_rows` are those of the table that it is to be joined to.
pub(crate) fn open(
    source: &str,
    purpose: Purpose,
    expected_rows: Option<usize>,
    options: &ReadOptions,
    notes: &mut Vec<String>,
) -> Result<Sheet> {
    let file = options.locate(source)?;
    let mut request = Request::new(file.path, purpose);
    (request.part, request.expected_rows) = (file.part, expected_rows);
    request.encoding = options.encoding;
    if let Some(frame) = options.frames.find(source) {
        return memory::open(request, frame);
    } else if let Some(array) = options.frames.array(file.path) {
        return numpy::open_in_memory(request, array).sheet(request, notes);
    }
    match identify(&mut request)? {
        FileKind::Readable(format) => match format.open {
            Opener::Table(open) => open(request, notes),
            Opener::Arrays(open) => open(request)?.sheet(request, notes),
        },
        kind @ (FileKind::Text | FileKind::Gzip | FileKind::Zip) => {
            let (text, start) = text::TextFile::open(request, kind == FileKind::Zip)?;
            match identify_bytes(&start) {
                FileKind::Text => text::open(text, request, notes),
                FileKind::Readable(_) | FileKind::Zip => Err(FileKind::Packed.refusal(file.path)),
                inside => Err(inside.refusal(file.path)),
            }
        }
        kind => Err(kind.refusal(file.path)),
    }
}
