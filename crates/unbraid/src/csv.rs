//! Lines of CSV in which a spreadsheet finds no formula.

use std::io::{self, Write};

/// Writes the row's id, if it has one, and then its cells.
pub(crate) fn write_line(
    out: &mut impl Write,
    id: Option<&str>,
    cells: impl IntoIterator<Item = impl AsRef<str>>,
) -> io::Result<()> {
    let cells = cells.into_iter().map(|text| cell(text.as_ref()));
    let line = Vec::from_iter(id.map(cell).into_iter().chain(cells));
    writeln!(out, "{}", line.join(","))
}

fn cell(text: &str) -> String {
    let is_formula = text.len() > 1 && text.starts_with(['=', '+', '-', '@', '\t', '\r']);
    let guard = if is_formula && text.parse::<f64>().is_err() {
        "'"
    } else {
        ""
    };
    match text.contains([',', '"', '\n', '\r']) {
        true => format!("\"{guard}{}\"", text.replace('"', "\"\"")),
        false => format!("{guard}{text}"),
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn text_stays_text_and_numbers_stay_numbers() {
        let mut line = Vec::new();
        super::write_line(&mut line, Some("=1+1"), ["-2.5", "a,\"b\"", "@x,y"]).unwrap();
        assert_eq!(line, b"'=1+1,-2.5,\"a,\"\"b\"\"\",\"'@x,y\"\n");
    }
}
