//! Tables of untyped cells, as text files and worksheets hold them.
//!
//! A grid is read twice: once to count its rows and type its columns, and once to keep the cells.
//! That costs time, but the numbers are allocated once and the text is never all in memory.

mod header;
mod profile;
mod row;
mod survey;

pub(super) use profile::usual_width;
pub(super) use row::Row;

use super::locate::Request;
use super::sheet::{Kind, Sheet};
use super::sink::{Cell, Sink, Want};
use super::spelling::{Written, is_gap};
use crate::Error;
use crate::error::quote;
use header::{Head, Line};
use survey::Survey;

/// Takes a row, and says whether to go on.
pub(super) type Visit<'a> = &'a mut dyn FnMut(&Row) -> Result<bool, Error>;

pub(super) trait Grid {
    /// Visits the rows from the top, blank ones too.
    fn scan(&mut self, visit: Visit) -> Result<(), Error>;

    /// Whether rows leave out their empty last cells, as those of a worksheet do.
    fn trims_rows(&self) -> bool;

    /// Whether each word of a title is a cell, so that it can pass for the header.
    fn splits_titles(&self) -> bool;

    /// Whether the separator suggests that a comma in a number is a decimal mark.
    fn expects_decimal_commas(&self) -> bool;
}

/// The top of a grid, up to `most` rows that are not blank.
pub(super) fn sample(grid: &mut impl Grid, most: usize) -> (Vec<Row>, Result<(), Error>) {
    const MAX_BYTES: usize = 4 << 20;
    let (mut rows, mut filled, mut bytes) = (Vec::<Row>::new(), 0, 0);
    let outcome = grid.scan(&mut |row| {
        let counts = !row.is_blank() && !row.comment;
        // Only the last of a run of blank lines or comments can matter.
        match rows.last_mut() {
            Some(last)
                if !counts && last.is_blank() == row.is_blank() && last.comment == row.comment =>
            {
                last.clone_from(row)
            }
            _ => rows.push(row.clone()),
        }
        filled += usize::from(counts);
        bytes += row.size();
        Ok(filled < most && rows.len() < 4 * most && (bytes < MAX_BYTES || filled < 4))
    });
    (rows, outcome)
}

/// Finds the table in `grid` and describes it.
pub(super) fn open(
    mut grid: impl Grid + 'static,
    place: String,
    title: &str,
    request: Request,
    notes: &mut Vec<String>,
) -> Result<Sheet, Error> {
    let (top, outcome) = sample(&mut grid, 2000);
    outcome?;
    let mut head = Head::find(&place, &top, &grid)?;
    let mut survey = Survey::take(&mut grid, &head)?;
    survey.settle(&mut head, request.expected_rows)?;
    let noted = head.notes().into_iter().chain(survey.notes());
    notes.extend(noted.map(|note| format!("'{place}': {note}")));
    let (columns, fields): (Vec<usize>, Vec<_>) = survey
        .fields(&head, grid.expects_decimal_commas())
        .into_iter()
        .unzip();
    let rows = survey.rows();
    if rows == 0 || !fields.iter().any(|field| field.is_data()) {
        return Err(Error::Empty {
            place,
            shape: vec![rows, fields.iter().filter(|field| field.is_data()).count()],
        });
    }
    let feeder = Feeder {
        head,
        columns,
        kinds: fields
            .iter()
            .map(|field| (field.name.clone(), field.kind == Kind::Text))
            .collect(),
        rows,
        gap_rows: survey.gap_rows(),
    };
    let feed = Box::new(move |sink: &mut Sink| feeder.feed(&mut grid, sink));
    Ok(Sheet::new(
        place,
        title,
        rows,
        fields,
        request.file_len,
        feed,
    ))
}

/// The second pass.
struct Feeder {
    head: Head,
    /// The grid's column for each field.
    columns: Vec<usize>,
    /// Each field's name, and whether it is all text.
    kinds: Vec<(String, bool)>,
    rows: usize,
    /// How many of the empty rows, from the top, are rows of gaps.
    gap_rows: usize,
}

impl Feeder {
    fn feed(&self, grid: &mut impl Grid, sink: &mut Sink) -> Result<(), Error> {
        let wanted: Vec<(usize, Want)> = (0..self.columns.len())
            .filter_map(|field| Some((field, sink.wants(field)?)))
            .collect();
        let changed = || Error::damaged(&self.head.place, "it changed while it was being read");
        let (mut next, mut gap_rows) = (0, self.gap_rows);
        grid.scan(&mut |row| {
            match self.head.classify(row)? {
                Line::Data => {}
                Line::Gaps if gap_rows > 0 => gap_rows -= 1,
                _ => return Ok(true),
            }
            if next == self.rows {
                return Err(changed());
            }
            for &(field, want) in &wanted {
                let (text, (name, is_text)) = (row.cell(self.columns[field]), &self.kinds[field]);
                let cell = read_cell(text, want, *is_text);
                if want == Want::Latent && !cell.number().is_finite() {
                    return Err(Error::BadCode {
                        place: self.head.place.clone(),
                        row: next,
                        line: Some(row.line),
                        column: name.clone(),
                        found: if text.is_empty() {
                            "no value".to_owned()
                        } else {
                            quote(text)
                        },
                    });
                }
                sink.put(next, field, cell);
            }
            next += 1;
            Ok(true)
        })?;
        if next == self.rows {
            Ok(())
        } else {
            Err(changed())
        }
    }
}

fn read_cell(text: &str, want: Want, is_text: bool) -> Cell<'_> {
    if is_text {
        return if is_gap(text) {
            Cell::Gap
        } else {
            Cell::Text(text)
        };
    }
    match Written::read(text) {
        Written::Gap => Cell::Gap,
        Written::Number(value, _) if want != Want::Text => Cell::Number(value),
        _ => Cell::Text(text),
    }
}
