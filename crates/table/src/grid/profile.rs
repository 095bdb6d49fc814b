//! The types of a grid's columns, by which a row at the top is judged to be a header or data.

use std::collections::{HashMap, HashSet};

use super::Row;
use crate::spelling::number::Written;

/// Whether a row names the columns.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum RowGuess {
    Header,
    Data,
    /// The row may be either. The value says whether a header is more likely, if that is known.
    Doubt(Option<bool>),
}

#[derive(Clone, Copy, Default)]
struct Tally {
    filled: usize,
    numbers: usize,
    words: usize,
    fractions: bool,
    units: bool,
}

/// Statistics of the lower half of the sampled rows, which is assumed to hold only data.
pub(super) struct Profile<'a> {
    pub width: usize,
    all: &'a [&'a Row],
    body: &'a [&'a Row],
    tallies: Vec<Tally>,
}

/// The commonest number of cells in a row. A tie goes to the larger number.
pub(crate) fn usual_width(rows: &[&Row]) -> usize {
    let mut counts = HashMap::<usize, usize>::new();
    for row in rows {
        *counts.entry(row.len()).or_default() += 1;
    }
    let commonest = counts.iter().max_by_key(|&(width, count)| (count, width));
    commonest.map_or(0, |(&width, _)| width)
}

/// The number of different cells in a column.
pub(crate) fn distinct(rows: &[&Row], column: usize) -> usize {
    HashSet::<_>::from_iter(rows.iter().map(|row| row.cell(column))).len()
}

/// Whether the cells in these columns count up from `start`.
fn counts(row: &Row, columns: impl Iterator<Item = usize>, start: usize) -> bool {
    (columns.zip(start..)).all(|(column, count)| row.cell(column) == count.to_string())
}

fn has_unit(cell: Written) -> bool {
    matches!(cell, Written::Number(number) if number.unit.is_some())
}

impl<'a> Profile<'a> {
    /// Profiles `rows`, none of which may be blank or a comment.
    pub fn new(rows: &'a [&'a Row], trimmed: bool) -> Self {
        let body = &rows[rows.len() / 2..];
        let width = if trimmed {
            rows.iter().map(|row| row.len()).max().unwrap_or(0)
        } else {
            usual_width(body)
        };
        let mut tallies = vec![Tally::default(); width];
        for row in body {
            for (cell, tally) in row.cells().zip(&mut tallies) {
                let written = Written::read(cell);
                tally.filled += usize::from(!cell.is_empty());
                tally.numbers += usize::from(written.is_number());
                tally.words += usize::from(written == Written::Word);
                tally.fractions |= written.is_fraction();
                tally.units |= has_unit(written);
            }
        }
        Self {
            width,
            all: rows,
            body,
            tallies,
        }
    }

    /// The columns that hold anything.
    pub fn used(&self) -> impl Iterator<Item = usize> {
        (0..self.width).filter(|&column| self.tallies[column].filled > 0)
    }

    pub fn is_used(&self, column: usize) -> bool {
        self.tallies[column].filled > 0
    }

    fn is_numeric(&self, column: usize) -> bool {
        self.tallies[column].numbers > self.tallies[column].words
    }

    /// How many of the used columns `row` leaves empty, apart from a blank above row names.
    pub fn empty_cells(&self, row: &Row) -> usize {
        self.used()
            .skip(usize::from(self.heads_row_names(row)))
            .filter(|&column| row.cell(column).is_empty())
            .count()
    }

    fn heads_row_names(&self, row: &Row) -> bool {
        let is_empty = self.used().map(|column| row.cell(column).is_empty());
        is_empty.take(2).eq([true, false])
    }

    /// Whether the first used column could name the rows.
    pub fn has_row_names(&self) -> bool {
        self.used().next().is_some_and(|first| {
            let tally = self.tallies[first];
            tally.filled == self.body.len() && !tally.fractions && !self.repeats(first)
        })
    }

    /// Whether the column's values occur twice or more on average, as classes do.
    fn repeats(&self, column: usize) -> bool {
        2 * distinct(self.body, column) <= self.body.len()
    }

    fn recurs(&self, row: &Row, column: usize) -> bool {
        self.all
            .iter()
            .any(|other| other.line > row.line && other.cell(column) == row.cell(column))
    }

    /// Whether no cell of `row` recurs below it. Classes and marks for missing values do recur.
    pub fn is_unlike_classes(&self, row: &Row) -> bool {
        self.used()
            .take(64)
            .all(|column| row.cell(column).is_empty() || !self.recurs(row, column))
    }

    /// Whether `row` differs from the data by more than a sample of a rare class would.
    pub fn is_clearly_names(&self, row: &Row) -> bool {
        let classes = self.used().take(64).filter(|&column| self.repeats(column));
        self.judge(row) == RowGuess::Header
            && self.is_unlike_classes(row)
            && (classes.count() >= 2 || !self.words_and_numbers(row).0.is_empty())
    }

    /// The numeric columns in which `row` has a word, and those in which it has a number.
    pub fn words_and_numbers(&self, row: &Row) -> (Vec<usize>, Vec<usize>) {
        let numeric = (0..row.len().min(self.width)).filter(|&column| self.is_numeric(column));
        let filled = numeric.filter(|&column| Written::read(row.cell(column)) != Written::Missing);
        // Above a column of plain numbers, a cell like `95%` is the column's name.
        filled.partition(|&column| match Written::read(row.cell(column)) {
            Written::Word => true,
            number => has_unit(number) && !self.tallies[column].units,
        })
    }

    pub fn judge(&self, row: &Row) -> RowGuess {
        let (words, numbers) = self.words_and_numbers(row);
        let has_fraction = (numbers.iter()).any(|&at| Written::read(row.cell(at)).is_fraction());
        // A lone word may be a class among numbers, such as `3+`, but then it recurs.
        let is_name =
            |&column: &usize| (words.len() > 1 && numbers.is_empty()) || !self.recurs(row, column);
        let has_names =
            words.iter().take(8).any(is_name) && (!has_fraction || words.len() > numbers.len());
        let is_above_row_names =
            !has_fraction && self.heads_row_names(row) && self.empty_cells(row) == 0;
        // pandas heads unnamed columns 0, 1, 2, which cannot be data in a column of text.
        let is_text = |tally: &Tally| tally.numbers == 0 && tally.words > 0;
        let numbers_text = counts(row, self.used(), 0) && self.tallies.iter().any(is_text);
        if has_names || numbers_text || (is_above_row_names && self.has_row_names()) {
            RowGuess::Header
        } else if numbers.is_empty() {
            self.judge_text(row)
        } else {
            self.judge_numbers(row, &numbers)
        }
    }

    /// Judges a row of numbers, which is a header if pandas numbered the columns 0, 1, 2 and so on.
    fn judge_numbers(&self, row: &Row, numbers: &[usize]) -> RowGuess {
        let counts_from = |start| counts(row, numbers.iter().copied(), start);
        let above_fractions = numbers.iter().any(|&column| self.tallies[column].fractions);
        let alone = self.used().count() == numbers.len();
        match (counts_from(0), counts_from(1), numbers.len()) {
            (false, false, _) | (_, true, 1) => RowGuess::Data,
            (true, _, 4..) => RowGuess::Doubt(Some(true)),
            (_, _, 2..) if above_fractions => RowGuess::Doubt(Some(true)),
            (true, ..) if alone => RowGuess::Doubt(None),
            _ => RowGuess::Doubt(Some(false)),
        }
    }

    /// Judges a row of text. A class recurs in its column, but a column's name does not.
    fn judge_text(&self, row: &Row) -> RowGuess {
        let is_text = |&column: &usize| !self.is_numeric(column) && !row.cell(column).is_empty();
        let filled = || self.used().filter(is_text).take(64);
        let classes = filled().filter(|&column| self.repeats(column)).count();
        let recurring = filled().filter(|&column| self.recurs(row, column)).count();
        if filled().next().is_none() || (recurring > 0 && 2 * recurring >= classes) {
            RowGuess::Data
        } else if classes == 0 {
            RowGuess::Doubt(Some(true))
        } else {
            RowGuess::Header
        }
    }
}
