//! The first pass over a grid: counts the rows, and finds each column's type.

use std::collections::HashSet;

use super::header::{Head, Line};
use super::{Grid, Row};
use crate::Error;
use crate::error::quote;
use crate::table::sheet::{Field, Kind, Role};
use crate::table::spelling::{Mark, Written, is_gap, may_be_thousands};

/// What one column has held so far.
#[derive(Clone, Default)]
struct Seen {
    numbers: usize,
    words: usize,
    /// Cells such as `None`, which are gaps among numbers and classes elsewhere.
    soft_gaps: usize,
    filled: bool,
    fractions: bool,
    point: Marked,
    comma: Marked,
}

/// The numbers that have one decimal mark.
#[derive(Clone, Default)]
struct Marked {
    /// The first of them, and its line.
    first: Option<Box<(String, usize)>>,
    /// Whether the mark of any cannot be a separator of thousands.
    certain: bool,
}

impl Marked {
    fn add(&mut self, text: &str, line: usize) {
        if !self.certain {
            self.first
                .get_or_insert_with(|| Box::new((quote(text), line)));
            self.certain = !may_be_thousands(text);
        }
    }

    fn example(&self) -> Option<String> {
        self.first
            .as_deref()
            .map(|(text, line)| format!("{text} on line {line}"))
    }
}

#[derive(Default)]
pub(super) struct Survey {
    columns: Vec<Seen>,
    /// The first column's values, for as long as they are whole numbers that all differ.
    first_ids: Option<HashSet<i64>>,
    data_rows: usize,
    skipped: usize,
    empty_rows: usize,
    /// The empty rows that have data below them.
    inner_empty_rows: usize,
    gap_rows: usize,
}

impl Survey {
    pub fn take(grid: &mut impl Grid, head: &Head) -> Result<Self, Error> {
        let mut survey = Self {
            columns: vec![Seen::default(); head.width],
            first_ids: Some(HashSet::new()),
            ..Self::default()
        };
        grid.scan(&mut |row| {
            match head.classify(row)? {
                Line::Data => {
                    survey.add(row);
                    survey.inner_empty_rows = survey.empty_rows;
                }
                Line::Gaps => survey.empty_rows += 1,
                Line::Skipped => survey.skipped += 1,
                Line::Nothing => {}
            }
            Ok(true)
        })?;
        Ok(survey)
    }

    fn add(&mut self, row: &Row) {
        self.data_rows += 1;
        let id = row.cell(0).parse();
        self.first_ids
            .take_if(|ids| !id.as_ref().is_ok_and(|&id| ids.insert(id)));
        for (text, seen) in row.cells().zip(&mut self.columns) {
            seen.filled |= !text.is_empty();
            match Written::read(text) {
                Written::Gap => seen.soft_gaps += usize::from(!is_gap(text)),
                Written::Word => seen.words += 1,
                Written::Number(value, mark) => {
                    seen.numbers += 1;
                    seen.fractions = seen.fractions || (mark != Mark::None && value.fract() != 0.0);
                    match mark {
                        Mark::Point => seen.point.add(text, row.line),
                        Mark::Comma => seen.comma.add(text, row.line),
                        Mark::None => {}
                    }
                }
            }
        }
    }

    /// Decides on a doubtful first row and on empty rows, by the rows of the other table if known.
    pub fn settle(&mut self, head: &mut Head, expected: Option<usize>) -> Result<(), Error> {
        let gap_rows = |rows: usize, survey: &Self| {
            [0, survey.inner_empty_rows, survey.empty_rows]
                .into_iter()
                .find(|gaps| Some(rows + gaps) == expected)
        };
        if let Some((row, likely)) = head.doubt.take() {
            let by_count = expected
                .and_then(|rows| rows.checked_sub(self.data_rows))
                .filter(|&extra| extra <= 1);
            let is_header = by_count.map(|extra| extra == 0).or(likely).ok_or_else(|| Error::TwoReadings {
                place: head.place.clone(),
                readings: format!(
                    "line {} may number the columns, which leaves {} rows, or be data, which makes {}; \
                     give the file a header of names",
                    row.line, self.data_rows, self.data_rows + 1
                ),
            })?;
            if is_header {
                head.offer_header(row);
            } else {
                head.start = row.line;
                self.add(&row);
            }
        }
        self.gap_rows = gap_rows(self.data_rows, self).unwrap_or(0);
        Ok(())
    }

    pub fn rows(&self) -> usize {
        self.data_rows + self.gap_rows
    }

    pub fn gap_rows(&self) -> usize {
        self.gap_rows
    }

    /// The columns that have a name or a value, each with its position in the grid.
    pub fn fields(&self, head: &Head, expects_commas: bool) -> Vec<(usize, Field)> {
        let numeric = || self.columns.iter().filter(|seen| seen.words == 0);
        let commas = numeric().any(|seen| seen.comma.certain)
            || (expects_commas && !numeric().any(|seen| seen.point.certain));
        let commas = commas && numeric().any(|seen| seen.comma.first.is_some());
        let names = head.names().into_iter().zip(&self.columns).enumerate();
        let kept = names.filter(|(_, (name, seen))| seen.filled || !name.is_empty());
        let mut fields: Vec<(usize, Field)> = Vec::new();
        for (column, (name, seen)) in kept {
            let position = fields.len();
            let is_index = head.header.is_some()
                && ((position == 0 && name.is_empty()) || name == "Unnamed: 0");
            let mut field = Field::new(
                Some(name).filter(|name| !name.is_empty()),
                position,
                seen.kind(commas),
            );
            if is_index {
                (field.role, field.named, field.name) = (Role::Index, false, "index".to_owned());
            }
            // pandas numbers the columns that have no names, and those numbers mean nothing.
            field.named &= !field.name.bytes().all(|byte| byte.is_ascii_digit());
            fields.push((column, field));
        }
        let among_others = self
            .columns
            .iter()
            .skip(1)
            .any(|seen| seen.fractions || seen.words > 0);
        if let Some((0, first)) = fields.first_mut()
            && first.role == Role::Data
            && self.first_ids.is_some()
            && among_others
            && self.data_rows > 2
        {
            first.role = Role::Id;
        }
        fields
    }

    pub fn notes(&self) -> Vec<String> {
        let mut notes = Vec::new();
        if self
            .columns
            .iter()
            .any(|seen| seen.words == 0 && seen.comma.first.is_some())
        {
            notes.push("numbers have decimal commas".to_owned());
        }
        match (self.gap_rows, self.inner_empty_rows) {
            (0, 0) => {}
            (0, blank) => notes.push(format!("skipped {blank} blank row(s)")),
            (gaps, _) => notes.push(format!(
                "{gaps} empty row(s) are read as missing values, since the row counts then agree"
            )),
        }
        if self.skipped > 0 {
            notes.push(format!(
                "skipped {} comment(s) or repeated header(s) among the data",
                self.skipped
            ));
        }
        notes
    }
}

impl Seen {
    /// With `commas`, the file as a whole is known to use decimal commas.
    fn kind(&self, commas: bool) -> Kind {
        if self.words > 0 || (self.numbers == 0 && self.soft_gaps > 0) {
            let mostly_numbers = self.fractions || (self.numbers > 0 && self.numbers >= self.words);
            return if mostly_numbers {
                Kind::Mixed
            } else {
                Kind::Text
            };
        }
        let advice = "save the numbers with a decimal point and no separator of thousands";
        match (self.point.example(), self.comma.example()) {
            (Some(point), Some(comma)) => Kind::Doubtful(format!(
                "one column has {point} and {comma}, so either mark may separate thousands; {advice}"
            )),
            (None, Some(number)) if !commas => Kind::Doubtful(format!(
                "the comma in {number} may mark decimals or thousands; {advice}"
            )),
            (Some(number), None) if commas && !self.point.certain => Kind::Doubtful(format!(
                "the point in {number} may mark decimals or thousands; {advice}"
            )),
            _ => Kind::Number {
                single: false,
                whole: !self.fractions,
            },
        }
    }
}
