//! The first pass over a grid: counts the rows, and finds each column's type.

use foldhash::HashSet;

use super::header::{Heading, Line};
use super::{CellGrid, Row, RowView, Separator};
use crate::sheet::{Field, Kind, Role};
use crate::spelling::number::{Hint, Mark, Tally};
use crate::{Error, Result, Width, threads};

#[derive(Default)]
pub(super) struct GridTally {
    /// For each column, the tally of its cells and whether any is filled.
    columns: Vec<(Tally, bool)>,
    /// The first column's values, for as long as they are whole numbers that all differ.
    first_ids: Option<HashSet<i64>>,
    data_rows: usize,
    skipped: usize,
    empty_rows: usize,
    /// The empty rows that have data below them.
    inner_empty_rows: usize,
    /// The number of empty rows that are read as samples whose values are all missing.
    pub missing_rows: usize,
    /// The lines of a footnote below the table, if it has one.
    pub footnote: Vec<Row>,
}

impl GridTally {
    pub fn take(grid: &mut impl CellGrid, head: &Heading) -> Result<Self> {
        let mut counted = Self {
            columns: vec![Default::default(); head.width],
            first_ids: Some(HashSet::default()),
            ..Self::default()
        };
        let mut follows_blank = false;
        grid.scan_batches(&mut |rows| {
            let mut data = Vec::with_capacity(rows.len());
            for row in rows {
                let is_remark = || {
                    head.width > 2
                        && row.cell(0).contains(' ')
                        && row.cells().skip(1).all(str::is_empty)
                };
                if counted.data_rows + data.len() > 0
                    && (follows_blank || !counted.footnote.is_empty())
                    && is_remark()
                {
                    counted.footnote.push(row.into_owned());
                    continue;
                }
                follows_blank = row.is_blank();
                match head.classify(&row)? {
                    Line::Data => {
                        if !counted.footnote.is_empty() {
                            counted.add(&std::mem::take(&mut data));
                            counted.add_held_lines(head)?;
                        }
                        data.push(row);
                        counted.inner_empty_rows = counted.empty_rows;
                    }
                    Line::Missing => counted.empty_rows += 1,
                    Line::Skipped => counted.skipped += 1,
                    Line::Nothing => {}
                }
            }
            counted.add(&data);
            Ok(true)
        })?;
        Ok(counted)
    }

    /// Counts the lines that were held back as a footnote, but have data below them.
    fn add_held_lines(&mut self, head: &Heading) -> Result<()> {
        for held in std::mem::take(&mut self.footnote) {
            match head.classify(&held.view())? {
                Line::Data => self.add(&[held.view()]),
                _ => self.skipped += 1,
            }
        }
        Ok(())
    }

    /// Counts rows of data. One thread goes down each column, so its tally sees the cells in order.
    fn add(&mut self, rows: &[RowView]) {
        self.data_rows += rows.len();
        let cells = rows.len() * self.columns.len();
        let count_column = |(column, kept): (usize, &mut (Tally, bool))| {
            // Neighbouring tallies share cache lines, so the thread counts on its own stack.
            let (mut tally, mut is_filled) = std::mem::take(kept);
            for row in rows {
                let text = row.cell(column);
                is_filled |= !text.is_empty();
                tally.add(text, row.line);
            }
            *kept = (tally, is_filled);
        };
        let repeats = |ids: &mut HashSet<i64>| {
            !(rows.iter()).all(|row| row.cell(0).parse().is_ok_and(|id| ids.insert(id)))
        };
        threads::join(
            cells,
            || self.first_ids.take_if(repeats),
            || threads::map(cells, self.columns.iter_mut().enumerate(), count_column),
        );
    }

    /// Decides whether a doubtful first row and empty rows are data, using the `expected` row
    /// count.
    pub fn settle(&mut self, head: &mut Heading, expected: Option<usize>) -> Result<()> {
        if let Some((row, likely)) = head.doubt.take() {
            let by_count = expected
                .and_then(|rows| rows.checked_sub(self.data_rows))
                .filter(|&extra| extra <= 1);
            let Some(is_header) = by_count.map(|extra| extra == 0).or(likely) else {
                let (line, rows) = (row.line, self.data_rows);
                let readings = format!(
                    "line {line} may number the columns, which leaves {rows} rows, or be data, \
                     which makes {}; give the file a header of names",
                    rows + 1
                );
                return Err(Error::two_readings(&head.place, readings));
            };
            if is_header {
                head.offer_header(row);
            } else {
                head.start = row.line;
                self.add(&[row.view()]);
            }
        }
        let missing = expected.and_then(|rows| rows.checked_sub(self.data_rows));
        let missing =
            missing.filter(|missing| [self.inner_empty_rows, self.empty_rows].contains(missing));
        self.missing_rows = missing.unwrap_or(0);
        Ok(())
    }

    pub fn rows(&self) -> usize {
        self.data_rows + self.missing_rows
    }

    /// The file's decimal mark as its columns show it, or else as its separator suggests.
    pub fn hint(&self, separator: Option<Separator>) -> Hint {
        let mut marks = (self.columns.iter()).filter_map(|(tally, _)| tally.evidence());
        match (marks.next(), separator) {
            (Some(first), _) if marks.all(|mark| mark == first) => Hint::Known(first),
            (_, Some(Separator::Mark(b','))) => Hint::Known(Mark::Point),
            (_, Some(Separator::Mark(b';'))) => Hint::Semicolons,
            _ => Hint::None,
        }
    }

    /// The columns that have a name or a value, each with its position in the grid.
    pub fn fields(&self, head: &Heading, hint: Hint) -> Vec<(usize, Field)> {
        let names = head.names().into_iter().zip(&self.columns).enumerate();
        let kept = names.filter(|(_, (name, (_, is_filled)))| *is_filled || !name.is_empty());
        let mut fields: Vec<(usize, Field)> = Vec::new();
        for (column, (name, (tally, _))) in kept {
            let position = fields.len();
            let is_index = head.header.is_some()
                && ((position == 0 && name.is_empty()) || name == "Unnamed: 0");
            let (name, mark) = (Some(name).filter(|name| !name.is_empty()), tally.mark(hint));
            let mut field = Field::new(name, position, kind(tally, &mark));
            field.mark = Some(mark.unwrap_or_default());
            field.has_leading_zeros = tally.has_leading_zeros;
            if is_index {
                (field.role, field.named, field.name) = (Role::Index, false, "index".to_owned());
            }
            fields.push((column, field));
        }
        let mut others = fields.iter().skip(1);
        let among_others = others.any(|(_, field)| !field.kind.is_whole());
        if let Some((0, first)) = fields.first_mut()
            && first.role == Role::Data
            && self.first_ids.is_some()
            && among_others
            && self.data_rows > 2
        {
            first.role = Role::LikelyId;
        }
        fields
    }

    pub fn notes(&self, hint: Hint) -> Vec<String> {
        let mut notes = Vec::new();
        let mut numeric = self.columns.iter().filter(|(tally, _)| tally.words == 0);
        if numeric.any(|(tally, _)| tally.mark(hint) == Ok(Mark::Comma)) {
            notes.push("numbers have decimal commas".to_owned());
        }
        match (self.missing_rows, self.inner_empty_rows) {
            (0, 0) => {}
            (0, blank) => notes.push(format!("skipped {blank} blank row(s)")),
            (missing, _) => notes.push(format!(
                "{missing} empty row(s) are read as missing values, since the row counts then agree"
            )),
        }
        notes.extend(
            (self.footnote.first())
                .map(|row| format!("skipped the footnote from line {}", row.line)),
        );
        if self.skipped > 0 {
            notes.push(format!(
                "skipped {} comment(s) or repeated header(s) among the data",
                self.skipped
            ));
        }
        notes
    }
}

fn kind(tally: &Tally, mark: &Result<Mark, String>) -> Kind {
    let has_fractions = tally.fractions[*mark.as_ref().unwrap_or(&Mark::Point) as usize];
    match (tally.words, tally.numbers, mark) {
        (0, 0, _) if tally.no_values > 0 => Kind::Text,
        (0, _, Err(readings)) => Kind::Doubtful(readings.clone()),
        (0, ..) if has_fractions || tally.is_decorated => Kind::float(Width::F64),
        (0, ..) => Kind::integer(8),
        (words, numbers, _) if has_fractions || numbers >= words => Kind::Mixed,
        _ => Kind::Text,
    }
}
