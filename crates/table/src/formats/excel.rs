//! Worksheets of `.xlsx` workbooks.

use std::fs::File;
use std::io::BufReader;

use calamine::{DataRef, Dimensions, Reader, Xlsx};
use unbraid_core::text::{quote, quoted};

use crate::format::{Format, Opener, Sign};
use crate::grid::{self, CellGrid, Row, Separator, Visit, VisitBatch};
use crate::limits::most_unpacked;
use crate::sheet::{Request, Sheet};
use crate::spelling::number::Written;
use crate::{Error, Result, guarded};

pub(super) const FORMAT: Format = Format {
    name: "xlsx",
    description: "an Excel workbook",
    signs: &[Sign::ZipMember(|name| name.starts_with("xl/"))],
    open: Opener::Table(open),
};

/// The rows and columns that the format allows.
const MAX_POSITION: (u32, u32) = (1 << 20, 1 << 14);

type Book = Xlsx<BufReader<File>>;

fn open(request: Request, notes: &mut Vec<String>) -> Result<Sheet> {
    let (path, wanted) = (request.path, request.purpose.noun());
    let mut book: Book = guarded(path, || calamine::open_workbook(path))?;
    let names = book.sheet_names();
    let find = |name: &str| {
        let name = name.to_lowercase();
        names.iter().find(|other| other.to_lowercase() == name)
    };
    // A worksheet's name cannot hold a colon.
    let named = request.part.and_then(|part| match part.split_once(':') {
        Some((name, columns)) => Some((find(name)?, Some(columns))),
        None => Some((find(part)?, None)),
    });
    let unknown = || match request.part {
        Some(part) => Error::no_member(path, part, &quoted(&names)),
        None => Error::which_member(path, wanted, &quoted(&names)),
    };
    let guess = || Some((choose(&mut book, &names, request)?, request.part));
    let (name, pattern) = named.or_else(guess).ok_or_else(unknown)?;
    let is_guess = named.is_none() && names.len() > 1;
    if is_guess {
        let name = quote(name);
        notes.push(format!(
            "'{path}': took the worksheet {name} for the {wanted}"
        ));
    }
    let mut rows = read(&mut book, name, usize::MAX, request)?;
    let merged = guarded(path, || book.merge_cells_by_sheet_name(name))?;
    unmerge(&mut rows, &merged, request)?;
    let mut sheet = grid::open(rows, format!("{path}:{name}"), request, notes)?;
    (sheet.title, sheet.pattern) = (name.clone(), pattern.map(str::to_owned));
    match is_guess && pattern.is_some() && sheet.listed().is_err() {
        true => Err(unknown()),
        false => Ok(sheet),
    }
}

/// Guesses the worksheet: the only one, one with a usual name, or the only one with a table.
fn choose<'a>(book: &mut Book, names: &'a [String], request: Request) -> Option<&'a String> {
    let usual = (request.purpose).usual(names.iter().map(|name| (name, name.as_str())));
    if let ([name], _) | (_, Some(name)) = (names, usual) {
        return Some(name);
    }
    let mut tables = names.iter().filter(|name| {
        let is_data = |row: &&Row| row.span() > 1 || Written::read(row.cell(0)).is_number();
        let mut top = read(book, name, 100, request).unwrap_or_default();
        top.retain(|row| !row.is_blank());
        top.len() >= 20 || top.iter().filter(is_data).count() > 2
    });
    tables.next().filter(|_| tables.next().is_none())
}

/// Reads the first `most` rows, cell by cell: calamine's `Range` allocates any size that a file
/// claims.
fn read(book: &mut Book, name: &str, most: usize, request: Request) -> Result<Vec<Row>> {
    let (path, mut rows) = (request.path, Vec::<Row>::new());
    let mut cells = guarded(path, move || book.worksheet_cells_reader(name))?;
    let mut bytes_left = most_unpacked(request.file_len);
    while let Some(cell) = guarded(path, || cells.next_cell())? {
        let Some(text) = spell(cell.get_value()) else {
            continue;
        };
        let (above, left) = cell.get_position();
        let (line, column) = (above as usize + 1, left as usize);
        let reached = (rows.len(), rows.last().map_or(0, Row::len));
        if above >= MAX_POSITION.0 || left >= MAX_POSITION.1 || (line, column) < reached {
            let detail = "its cells are out of order or out of range";
            return Err(Error::damaged(path, detail));
        } else if line > most {
            break;
        }
        while rows.len() < line {
            rows.push(Row::new(rows.len() + 1, []));
        }
        let row = &mut rows[line - 1];
        let size = text.len() + size_of::<usize>() * (column - row.len());
        bytes_left =
            (bytes_left.checked_sub(size as u64)).ok_or_else(|| Error::too_much_text(path))?;
        (row.len()..column).for_each(|_| row.push(""));
        row.push(&text);
    }
    // An empty row may be a sample whose values are all missing.
    rows.iter_mut()
        .filter(|row| row.len() == 0)
        .for_each(|row| row.push(""));
    Ok(rows)
}

/// Formats a cell as it would be written in a text file.
fn spell(value: &DataRef) -> Option<String> {
    Some(match value {
        DataRef::Empty => return None,
        DataRef::Int(value) => value.to_string(),
        // The exponent keeps 1.234 from being read as thousands beside text with decimal commas.
        DataRef::Float(value) => match value.to_string() {
            text if text.rfind('.').is_some_and(|at| at + 4 == text.len()) => text + "e0",
            text => text,
        },
        DataRef::Bool(value) => value.to_string(),
        DataRef::DateTime(value) if value.is_datetime() && (1.0..3e6).contains(&value.as_f64()) => {
            match value.to_ymd_hms_milli() {
                (y, m, d, 0, 0, 0, 0) => format!("{y}-{m:02}-{d:02}"),
                (y, m, d, h, min, s, 0) => format!("{y}-{m:02}-{d:02} {h:02}:{min:02}:{s:02}"),
                (y, m, d, h, min, s, ms) => {
                    format!("{y}-{m:02}-{d:02} {h:02}:{min:02}:{s:02}.{ms:03}")
                }
            }
        }
        DataRef::DateTime(value) => value.as_f64().to_string(),
        DataRef::Error(error) => error.to_string(),
        DataRef::SharedString(text) => (*text).to_owned(),
        DataRef::String(text) | DataRef::DateTimeIso(text) | DataRef::DurationIso(text) => {
            text.clone()
        }
    })
}

/// Gives every cell of a merged region the value that the file keeps in its first.
fn unmerge(rows: &mut [Row], regions: &[Dimensions], request: Request) -> Result<()> {
    let mut bytes_left = most_unpacked(request.file_len);
    for &Dimensions { start, end } in regions {
        let (top, left) = (start.0 as usize, start.1 as usize);
        let Some(first) = rows.get(top).filter(|first| !first.cell(left).is_empty()) else {
            continue;
        };
        // A title that is merged across the table must not come to look like a header.
        let is_data = first.cells().filter(|cell| !cell.is_empty()).count() > 1
            && first.cells().any(|cell| Written::read(cell).is_number());
        let right = if is_data { end.1 } else { start.1 }.min(MAX_POSITION.1) as usize;
        let value = first.cell(left).to_owned();
        for row in rows.iter_mut().take(end.0 as usize + 1).skip(top) {
            let cell = |at| match (left..=right).contains(&at) {
                true => &*value,
                false => row.cell(at),
            };
            *row = Row::new(row.line, (0..row.len().max(right + 1)).map(cell));
            let left = bytes_left.checked_sub(row.size() as u64);
            bytes_left = left.ok_or_else(|| Error::too_much_text(request.path))?;
        }
    }
    Ok(())
}

/// A worksheet's rows from the top.
impl CellGrid for Vec<Row> {
    fn scan(&mut self, visit: Visit) -> Result<()> {
        for row in self {
            if !visit(row)? {
                break;
            }
        }
        Ok(())
    }

    fn scan_batches(&mut self, visit: VisitBatch) -> Result<()> {
        visit(self.iter().map(Row::view).collect()).map(drop)
    }

    fn separator(&self) -> Option<Separator> {
        None
    }
}
