//! Writes lines of CSV, escaped so that a spreadsheet does not run any cell as a formula.

use std::io::{self, Write};

use crate::spelling::needs_guard;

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
    let line = Vec::from_iter(cells.iter().map(|text| cell(text, cells.len() == 1))).join(",");
    // A lone empty cell would be a blank line.
    writeln!(out, "{}", if line.is_empty() { "\"\"" } else { &line })
}

fn cell(text: &str, is_alone: bool) -> String {
    let guard = if needs_guard(text) { "'" } else { "" };
    // Any mark that could be taken for the separator, or for a comment, is quoted.
    let is_marked = text.contains([',', ';', '\t', '"', '\n', '\r']) || text.starts_with('#');
    match is_marked || (is_alone && text.contains(['|', ' '])) {
        true => format!("\"{guard}{}\"", text.replace('"', "\"\"")),
        false => format!("{guard}{text}"),
    }
}
