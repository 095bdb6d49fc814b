//! Worksheets of `.xlsx` workbooks.

use std::fs::File;
use std::io::BufReader;

use calamine::{DataRef, Reader, Xlsx};

use super::grid::{self, Grid, Row, Visit};
use super::guard::guarded;
use super::locate::{Purpose, Request};
use super::sheet::Sheet;
use super::spelling::Written;
use crate::Error;
use crate::error::{quote, quote_all};
use crate::limits::most_unpacked;

/// The rows and columns that the format allows.
const MAX_POSITION: (u32, u32) = (1 << 20, 1 << 14);

struct Worksheet {
    path: String,
    file_len: u64,
    book: Xlsx<BufReader<File>>,
    name: String,
}

pub(super) fn open(request: Request, notes: &mut Vec<String>) -> Result<Sheet, Error> {
    let path = request.path;
    let book: Xlsx<_> = guarded(path, || calamine::open_workbook(path))?;
    let names = book.sheet_names();
    let mut worksheet = Worksheet {
        path: path.to_owned(),
        file_len: request.file_len,
        book,
        name: String::new(),
    };
    let find = |name: &str| {
        names
            .iter()
            .find(|other| other.to_lowercase() == name.to_lowercase())
            .cloned()
    };
    // A worksheet's name cannot hold a colon.
    let named = request.part.and_then(|part| match part.split_once(':') {
        Some((name, columns)) => Some((find(name)?, Some(columns))),
        None => Some((find(part)?, None)),
    });
    let unknown = |part: &str| Error::UnknownMember {
        place: path.to_owned(),
        part: part.to_owned(),
        choices: quote_all(&names),
    };
    let (name, pattern) = match (named.clone(), request.part) {
        (Some(named), _) => named,
        (None, part) => match (worksheet.choose(&names, request.purpose), part) {
            (Some(name), _) => (name, part),
            (None, Some(part)) => return Err(unknown(part)),
            (None, None) => {
                return Err(Error::AmbiguousMember {
                    place: path.to_owned(),
                    wanted: request.purpose.noun(),
                    choices: quote_all(&names),
                });
            }
        },
    };
    if named.is_none() && names.len() > 1 {
        notes.push(format!(
            "'{path}': took the worksheet {} for the {}",
            quote(&name),
            request.purpose.noun()
        ));
    }
    worksheet.name.clone_from(&name);
    let mut sheet = grid::open(worksheet, format!("{path}:{name}"), &name, request, notes)?;
    sheet.pattern = pattern.map(str::to_owned);
    match pattern {
        Some(part) if named.is_none() && names.len() > 1 && sheet.listed().is_err() => {
            Err(unknown(part))
        }
        _ => Ok(sheet),
    }
}

impl Worksheet {
    /// The only worksheet, or the one with a usual name, or the only one that is not mere notes.
    fn choose(&mut self, names: &[String], purpose: Purpose) -> Option<String> {
        let usual = purpose.usual(names.iter().map(|name| (name, name.as_str())));
        if let ([name], _) | (_, Some(name)) = (names, usual) {
            return Some(name.clone());
        }
        let mut tables = names.iter().filter(|name| {
            self.name.clone_from(name);
            let is_data = |row: &&Row| row.span() > 1 || Written::read(row.cell(0)).is_number();
            let (top, _) = grid::sample(self, 20);
            top.len() >= 20 || top.iter().filter(is_data).count() > 2
        });
        tables.next().filter(|_| tables.next().is_none()).cloned()
    }
}

impl Grid for Worksheet {
    fn scan(&mut self, visit: Visit) -> Result<(), Error> {
        let (path, book, name) = (&self.path, &mut self.book, &self.name);
        // Cells come one at a time, since a range would allocate whatever size the file claims.
        let mut cells = guarded(path, move || book.worksheet_cells_reader(name))?;
        let mut bytes_left = most_unpacked(self.file_len);
        let mut row = Row::default();
        row.start(1);
        while let Some(cell) = guarded(path, || cells.next_cell())? {
            let text = match cell.get_value() {
                DataRef::Empty => continue,
                DataRef::Int(value) => value.to_string(),
                DataRef::Float(value) => value.to_string(),
                DataRef::Bool(value) => value.to_string(),
                DataRef::DateTime(value) => value.as_f64().to_string(),
                DataRef::Error(error) => error.to_string(),
                DataRef::SharedString(text) => (*text).to_owned(),
                DataRef::String(text) | DataRef::DateTimeIso(text) | DataRef::DurationIso(text) => {
                    text.clone()
                }
            };
            let (above, left) = cell.get_position();
            let (line, column) = (above as usize + 1, left as usize);
            if above >= MAX_POSITION.0
                || left >= MAX_POSITION.1
                || (line, column) < (row.line, row.len())
            {
                return Err(Error::damaged(
                    path,
                    "its cells are out of order or out of range",
                ));
            }
            bytes_left = bytes_left
                .checked_sub(text.len() as u64)
                .ok_or_else(|| Error::too_much_text(path))?;
            while row.line < line {
                if row.len() == 0 {
                    row.push("");
                }
                if !visit(&row)? {
                    return Ok(());
                }
                row.start(row.line + 1);
            }
            while row.len() < column {
                row.push("");
            }
            row.push(&text);
        }
        visit(&row).map(drop)
    }

    fn trims_rows(&self) -> bool {
        true
    }

    fn splits_titles(&self) -> bool {
        false
    }

    fn expects_decimal_commas(&self) -> bool {
        false
    }
}
