//! Fills a column that is loaded apart from the matrix, in its own type.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use super::field::{Field, Kind};
use super::sink::Cell;
use crate::column::TextBuilder;
use crate::limits::most_unpacked;
use crate::spelling::number::Hint;
use crate::threads::zeroed;
use crate::{Column, Encoding, Result, Text, Values};

/// A column counts this much text by itself, so that threads seldom touch the shared count.
const REPORT_BYTES: u64 = 1 << 16;

/// The text in all columns of a table. A small file can repeat one long text in every row.
pub(super) struct TextBudget {
    most: u64,
    used: AtomicU64,
}

impl TextBudget {
    pub fn new(file_len: u64) -> Arc<Self> {
        let (most, used) = (most_unpacked(file_len), AtomicU64::new(0));
        Arc::new(Self { most, used })
    }

    pub fn is_exceeded(&self) -> bool {
        self.used.load(Ordering::Relaxed) > self.most
    }
}

/// A column that is being filled. The alignment keeps columns that different threads fill out of
/// one cache line.
#[repr(align(128))]
pub(crate) struct Apart {
    pub column: Column,
    /// Whether a cell was not valid in the file's encoding.
    pub is_garbled: bool,
    builder: TextBuilder,
    encoding: Encoding,
    budget: Arc<TextBudget>,
    unreported: u64,
    /// Whether reading has failed, so that no more text is kept.
    has_stopped: bool,
}

impl Apart {
    pub(super) fn new(
        place: &str,
        field: &Field,
        rows: usize,
        encoding: Encoding,
        budget: &Arc<TextBudget>,
    ) -> Result<Self> {
        let values = match (&field.kind, field.mark) {
            (Kind::Number { whole: true, .. }, None) => {
                let mut values = zeroed(place, rows)?;
                values.fill(Some(0));
                Values::Integers(values)
            }
            (&Kind::Number { width, .. }, None) => Values::Floats(zeroed(place, rows)?, width),
            (Kind::Date, _) => Values::Dates(zeroed(place, rows)?),
            _ => Values::Text(Text {
                rows: zeroed(place, rows)?,
                untyped: field.mark.map(|_| Hint::None),
                ..Text::default()
            }),
        };
        Ok(Self {
            column: Column {
                declared: field.declared,
                ..Column::new(&field.name, values)
            },
            is_garbled: false,
            builder: TextBuilder::default(),
            encoding,
            budget: Arc::clone(budget),
            unreported: 0,
            has_stopped: false,
        })
    }

    /// Gives a column of categories its labels, in their declared order.
    pub fn declare(&mut self, labels: &[String]) {
        if let Values::Text(text) = &mut self.column.values {
            (labels.iter()).for_each(|label| _ = self.builder.place(text, label));
        }
    }

    pub fn put(&mut self, row: usize, cell: Cell) {
        match (&mut self.column.values, cell) {
            (Values::Floats(values, _), _) => values[row] = cell.number(),
            (Values::Integers(values) | Values::Dates(values), _) => {
                values[row] = match cell {
                    Cell::Whole(value) => Some(value),
                    _ => Some(cell.number())
                        .filter(|x| x.is_finite())
                        .map(|x| x as i128),
                }
            }
            (_, _) if self.has_stopped => {}
            (Values::Text(text), Cell::Text(cell)) => {
                text.rows[row] = self.builder.place(text, cell);
                self.unreported += cell.len() as u64;
                if self.unreported >= REPORT_BYTES {
                    self.report();
                }
            }
            (_, Cell::Bytes(bytes)) => match self.encoding.decode(bytes) {
                Some(cell) => self.put(row, Cell::Text(&cell)),
                None => (self.is_garbled, self.has_stopped) = (true, true),
            },
            (Values::Text(text), Cell::Whole(value)) => {
                text.rows[row] = self.builder.place(text, &value.to_string())
            }
            (Values::Text(text), Cell::Number(value)) if !value.is_nan() => {
                text.rows[row] = self.builder.place(text, &value.to_string())
            }
            (Values::Text(_), _) => {}
        }
    }

    /// Completes the column after its last cell.
    pub(super) fn finish(&mut self) {
        self.report();
        if let Values::Text(text) = &mut self.column.values {
            self.builder.merge_repeats(text);
        }
    }

    /// Adds the column's latest text to the table's count.
    fn report(&mut self) {
        let bytes = std::mem::take(&mut self.unreported);
        self.budget.used.fetch_add(bytes, Ordering::Relaxed);
        self.has_stopped |= self.budget.is_exceeded();
    }
}
