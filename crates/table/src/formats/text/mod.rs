//! CSV, TSV and whitespace tables, plain or compressed.

mod batches;
mod comma;
mod dialect;
mod file;
mod split;

use crate::Result;
use crate::grid::{self, Separator};
use crate::sheet::{Request, Sheet};

pub(super) use file::TextFile;

pub(super) fn open(mut file: TextFile, request: Request, notes: &mut Vec<String>) -> Result<Sheet> {
    file.separator = match file.named_separator {
        Some(mark) => Separator::Mark(mark),
        None => dialect::detect(&mut file, notes)?,
    };
    let separator = match file.separator {
        Separator::Mark(b',') => None,
        Separator::Mark(b'\t') => Some("cells are separated by tabs".to_owned()),
        Separator::Mark(mark) => Some(format!("cells are separated by {:?}", char::from(mark))),
        Separator::Spaces => Some("cells are separated by spaces".to_owned()),
        Separator::None => Some("each line is one cell".to_owned()),
    };
    notes.extend(separator.map(|note| format!("'{}': {note}", request.path)));
    grid::open(file, request.path.to_owned(), request, notes)
}
