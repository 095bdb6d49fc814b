//! Writes lines of CSV, escaped so that a spreadsheet does not run any cell as a formula.

use std::fmt::{Display, Write as _};
use std::io::{self, Write};

use crate::spelling::{is_missing, needs_guard, parse_number};
use crate::{Column, Values};

/// One cell of a line.
pub enum Field {
    /// Text, which gets an apostrophe where [`write_line`] would give it one.
    Text(String),
    /// A number or a mark for "missing" as a file spelt it, such as `2.0` or `NA`.
    Spelt(String),
}

impl Field {
    /// A cell of a column that was read, to be written as it was.
    pub fn of(column: &Column, row: usize) -> Self {
        let spelling = match &column.values {
            Values::Text(text) if !text.is_typed() => text.spelling(row),
            _ => None,
        };
        match spelling.filter(|cell| is_missing(cell) || parse_number(cell).is_some()) {
            Some(spelling) => Self::Spelt(spelling.to_owned()),
            None => Self::Text(column.cell(row).unwrap_or_default()),
        }
    }
}

/// Like [`write_line`], for cells of which some keep their spelling.
pub fn write_fields(out: &mut impl Write, fields: &[Field]) -> io::Result<()> {
    write_cells(
        out,
        fields.iter().map(|field| match field {
            Field::Text(text) => (&**text, needs_guard(text)),
            Field::Spelt(text) => (&**text, false),
        }),
    )
}

/// Writes the row's id, if it has one, and then its cells. An empty cell is a missing value.
///
/// An apostrophe goes before text that a spreadsheet would run or that would read back as something
/// else. The reader takes it off again.
pub fn write_line(
    out: &mut impl Write,
    id: Option<&str>,
    cells: impl IntoIterator<Item = impl AsRef<str>>,
) -> io::Result<()> {
    let cells = Vec::from_iter(cells);
    let cells = Vec::from_iter(id.into_iter().chain(cells.iter().map(AsRef::as_ref)));
    write_cells(out, cells.iter().map(|&text| (text, needs_guard(text))))
}

/// Like [`write_line`], for a line that ends in `numbers`. This is much faster than passing them
/// as text.
pub fn write_numbers<T: Copy + Display + Into<f64>>(
    out: &mut impl Write,
    id: Option<&str>,
    cells: &[String],
    numbers: &[T],
) -> io::Result<()> {
    if numbers.is_empty() {
        return write_line(out, id, cells);
    }
    let mut line = String::with_capacity(16 * numbers.len() + 64);
    for text in id.into_iter().chain(cells.iter().map(String::as_str)) {
        push_cell(&mut line, text, needs_guard(text), false);
        line.push(',');
    }
    for &number in numbers {
        // NaN is the only number whose text needs an apostrophe, and none needs quotes.
        line.extend(number.into().is_nan().then_some('\''));
        write!(line, "{number}").map_err(io::Error::other)?;
        line.push(',');
    }
    line.pop();
    line.push('\n');
    out.write_all(line.as_bytes())
}

/// Writes a line. Each cell comes with whether it gets an apostrophe.
fn write_cells<'a>(
    out: &mut impl Write,
    cells: impl ExactSizeIterator<Item = (&'a str, bool)>,
) -> io::Result<()> {
    let (is_alone, mut line) = (cells.len() == 1, String::with_capacity(16 * cells.len()));
    for (text, is_guarded) in cells {
        push_cell(&mut line, text, is_guarded, is_alone);
        line.push(',');
    }
    line.pop();
    // A lone empty cell would be a blank line.
    writeln!(out, "{}", if line.is_empty() { "\"\"" } else { &line })
}

fn push_cell(line: &mut String, text: &str, is_guarded: bool, is_alone: bool) {
    let guard = if is_guarded { "'" } else { "" };
    // Any mark that could be taken for the separator, or for a comment, is quoted.
    let is_marked = text.contains([',', ';', '\t', '"', '\n', '\r']) || text.starts_with('#');
    match is_marked || (is_alone && text.contains(['|', ' '])) {
        true => line.extend(["\"", guard, &text.replace('"', "\"\""), "\""]),
        false => line.extend([guard, text]),
    }
}
