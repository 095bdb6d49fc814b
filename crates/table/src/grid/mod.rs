//! Tables of untyped cells, as text files and worksheets hold them.
//!
//! A grid is read twice: once to count its rows and type its columns, and once to keep the cells.
//! That costs time, but the numbers are allocated once and the text is never all in memory.

mod header;
mod profile;
mod row;
mod tally;

use unbraid_core::text::quote;

use crate::sheet::{Field, Request, Sheet, Sink};
use crate::spelling::number::Written;
use crate::{Error, Result, Values};
use header::{Heading, Line};
use tally::GridTally;

pub(crate) use profile::{distinct, usual_width};
pub(crate) use row::{CellGrid, Row, RowView, Rows, Separator, Visit, VisitBatch};

/// Reads the top of a grid, up to `most` filled rows. The rows are returned even after an error.
pub(crate) fn sample(grid: &mut impl CellGrid, most: usize) -> (Vec<Row>, Result<()>) {
    const MAX_BYTES: usize = 4 << 20;
    let (mut rows, mut filled, mut bytes) = (Vec::<Row>::new(), 0, 0);
    let outcome = grid.scan(&mut |row| {
        let counts = !row.is_blank() && !row.comment;
        // Only the last of a run of blank lines or comments can matter.
        let is_alike =
            |last: &mut Row| (last.is_blank(), last.comment) == (row.is_blank(), row.comment);
        rows.pop_if(|last| !counts && is_alike(last));
        rows.push(row.clone());
        filled += usize::from(counts);
        bytes += row.size();
        Ok(filled < most && rows.len() < 4 * most && (bytes < MAX_BYTES || filled < 4))
    });
    (rows, outcome)
}

/// Finds the table in `grid` and describes it.
pub(crate) fn open(
    mut grid: impl CellGrid + 'static,
    place: String,
    request: Request,
    notes: &mut Vec<String>,
) -> Result<Sheet> {
    let (top, outcome) = sample(&mut grid, 2000);
    outcome?;
    let mut head = Heading::find(&place, &top, grid.separator())?;
    let mut counted = GridTally::take(&mut grid, &head)?;
    counted.settle(&mut head, request.expected_rows)?;
    let hint = counted.hint(grid.separator());
    let noted = head.notes().into_iter().chain(counted.notes(hint));
    notes.extend(noted.map(|note| format!("'{place}': {note}")));
    let (rows, columns) = (counted.rows(), counted.fields(&head, hint));
    let fields = Vec::from_iter(columns.iter().map(|(_, field)| field.clone()));
    let width = fields.iter().filter(|field| field.is_data()).count();
    if rows == 0 || width == 0 {
        return Err(Error::empty(&place, &[rows, width]));
    }
    let load_cells = move |sink: &mut Sink| {
        for field in 0..columns.len() {
            if let Some(Values::Text(text)) = sink.apart(field).map(|it| &mut it.column.values) {
                text.untyped = Some(hint);
            }
        }
        load_cells(&mut grid, &head, &counted, &columns, sink)
    };
    let mut sheet = Sheet::new(request, rows, fields, Box::new(load_cells));
    sheet.place = place;
    Ok(sheet)
}

/// The second pass, which stores the cells. `columns` has each field with its grid position.
fn load_cells(
    grid: &mut impl CellGrid,
    head: &Heading,
    counted: &GridTally,
    columns: &[(usize, Field)],
    sink: &mut Sink,
) -> Result<()> {
    let changed = || Error::damaged(&head.place, "it changed while it was being read");
    let footnote = counted.footnote.first().map_or(usize::MAX, |row| row.line);
    let (mut next, mut missing_rows) = (0, counted.missing_rows);
    let allows_missing = sink.allows_missing;
    grid.scan_batches(&mut |rows| {
        let (mut data, above) = (Vec::with_capacity(rows.len()), |row: &RowView| {
            row.line < footnote
        });
        for row in rows.iter().copied().take_while(above) {
            match head.classify(&row)? {
                Line::Data => {}
                Line::Missing if missing_rows > 0 => missing_rows -= 1,
                _ => continue,
            }
            data.push(row);
        }
        let (first, end) = (next, next + data.len());
        if end > counted.rows() {
            return Err(changed());
        }
        let text = |row: usize, at: usize| data[row - first].cell(columns[at].0);
        let number = |row: usize, at: usize| {
            let (text, field) = (text(row, at), &columns[at].1);
            let value = Written::value(text, field.mark.unwrap_or_default());
            if value.is_finite() || allows_missing {
                return Ok(value);
            }
            let found = match text {
                "" => "no value".into(),
                _ => quote(text),
            };
            let at = format!("{row} (counting from 0; line {})", data[row - first].line);
            Err(Error::bad_code(&head.place, &found, &at, &field.name))
        };
        sink.put_rows(first..end, columns.len(), number, text)?;
        next = end;
        Ok(rows.last().is_none_or(above))
    })?;
    (next == counted.rows()).then_some(()).ok_or_else(changed)
}
