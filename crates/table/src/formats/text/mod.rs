//! CSV, TSV and whitespace tables, plain or compressed.

mod dialect;
mod file;
mod halves;
mod split;

use super::grid::{self, Separator};
use crate::Error;
use crate::sheet::{Request, Sheet};
use file::TextFile;

pub(super) fn open(request: Request, notes: &mut Vec<String>) -> Result<Sheet, Error> {
    let mut file = TextFile::open(request)?;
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
