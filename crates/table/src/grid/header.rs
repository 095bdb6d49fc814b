//! Finds where a table starts, below any titles, and what its columns are called.

use std::cmp::Reverse;
use std::collections::HashSet;

use unbraid_core::text::quote;

use super::profile::{Profile, RowGuess};
use super::{Row, RowView, Separator};
use crate::spelling::number::{self, Written};
use crate::spelling::{tidy, unguarded};
use crate::{Error, Result};

/// Titles, details and extra headers are looked for in this many rows.
const MAX_TITLE_ROWS: usize = 30;

/// The role of one line of the grid.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Line {
    /// The line is above the data, or has no cells.
    Nothing,
    Data,
    /// Empty cells, which may be a blank row or a sample whose values are all missing.
    Missing,
    /// A comment, a code fence or the header again.
    Skipped,
}

pub(super) struct Heading {
    pub place: String,
    pub width: usize,
    /// The fewest cells that a row may have.
    least: usize,
    pub header: Option<Row>,
    /// Whether the header has no cell above the first column, as R writes row names.
    short: bool,
    /// A first row that may be either the header or data, with whether a header is more likely.
    pub doubt: Option<(Row, Option<bool>)>,
    /// The first line that may hold data.
    pub start: usize,
    /// The rows above the data that are neither blank nor the header.
    titles: Vec<Row>,
}

impl Heading {
    /// Finds the header and the first line of data in the `top` rows of a grid.
    pub fn find(place: &str, top: &[Row], separator: Option<Separator>) -> Result<Self> {
        let is_filled = |row: &&Row| !row.is_blank() && !row.comment && !is_fence(row);
        let (rows, trimmed) = (
            Vec::from_iter(top.iter().filter(is_filled)),
            separator.is_none(),
        );
        if rows.is_empty() {
            return Err(Error::empty(place, &[0, 0]));
        }
        let profile = Profile::new(&rows, trimmed);
        let width = profile.width;
        let least = match trimmed {
            true => 0,
            false => width - usize::from(!profile.is_used(width - 1)),
        };
        let mut head = Self {
            place: place.to_owned(),
            width,
            least,
            header: None,
            short: false,
            doubt: None,
            start: 0,
            titles: Vec::new(),
        };
        let first = head.first_row(top, &rows, &profile);
        let above = top.iter().rfind(|row| row.line < rows[first].line);
        // If spaces are the separator, each word of a title is a cell, so it can look like a
        // header.
        let splits_titles = separator == Some(Separator::Spaces);
        match profile.judge(rows[first]) {
            RowGuess::Header => head.take_header(&rows[first..], &profile, splits_titles),
            _ if above.is_some_and(|above| head.take_header_above(above, &profile)) => {
                head.start = rows[first].line
            }
            RowGuess::Doubt(likely) => {
                head.doubt = Some((rows[first].clone(), likely));
                head.start = rows[first].line + 1;
            }
            RowGuess::Data => head.start = rows[first].line,
        }
        // Without a header, a row of numbers or classes is data even if it is too short or lacks values.
        let is_data = |row: &&&Row| {
            (row.cells().any(|cell| Written::read(cell).is_number())
                || (head.fits(row) && !profile.is_unlike_classes(row)))
                && match head.fits(row) {
                    true => profile.words_and_numbers(row).0.is_empty(),
                    false => row.cells().all(|cell| Written::read(cell) != Written::Word),
                }
        };
        let highest = rows[..first].iter().rev().take_while(is_data).last();
        if let Some(row) = highest.filter(|_| head.header.is_none()) {
            (head.start, head.doubt) = (row.line, None);
        }
        let doubtful = head.doubt.iter().map(|(row, _)| row);
        let kept = Vec::from_iter(head.header.iter().chain(doubtful).map(|row| row.line));
        let is_title = |row: &&Row| row.line < head.start && !kept.contains(&row.line);
        head.titles = rows.iter().copied().filter(is_title).cloned().collect();
        Ok(head)
    }

    fn fits(&self, row: &Row<impl AsRef<str>, impl AsRef<[usize]>>) -> bool {
        row.len() >= self.least && (row.len() <= self.width || row.span() <= self.width)
    }

    /// The index in `rows` of the first row that belongs to the table.
    fn first_row(&self, top: &[Row], rows: &[&Row], profile: &Profile) -> usize {
        let used = profile.used().count();
        let is_complete = |at: &usize| self.fits(rows[*at]) && profile.empty_cells(rows[*at]) == 0;
        let is_header =
            |at: &usize| is_complete(at) && profile.judge(rows[*at]) == RowGuess::Header;
        let mostly_filled =
            |at: &usize| self.fits(rows[*at]) && 2 * profile.empty_cells(rows[*at]) < used;
        let follows_blank = |at: &usize| {
            top.windows(2)
                .any(|pair| pair[0].is_blank() && pair[1].line == rows[*at].line)
        };
        let first = (0..rows.len()).find(mostly_filled).unwrap_or(0);
        // Details such as "Rows, 200" fill a table of two columns, but a blank row sets them off.
        let set_off =
            (1..rows.len().min(10)).find(|at| used <= 2 && follows_blank(at) && is_header(at));
        let set_off =
            set_off.filter(|&at| rows[..at].iter().all(|row| profile.is_unlike_classes(row)));
        let complete = (0..rows.len().min(MAX_TITLE_ROWS)).find(is_complete);
        let complete = complete.filter(is_header).filter(|&at| {
            !profile.words_and_numbers(rows[at]).0.is_empty()
                || profile.judge(rows[first]) != RowGuess::Header
        });
        set_off.or(complete).unwrap_or(first)
    }

    /// Picks the header among the top rows, which may also hold a title, groups or units.
    fn take_header(&mut self, rows: &[&Row], profile: &Profile, split_titles: bool) {
        let is_extra = |row: &Row| {
            // A dash stands for a column with no unit.
            let (words, numbers) = profile.words_and_numbers(row);
            let dashes = row.cells().filter(|&cell| cell == "-").count();
            self.fits(row)
                && numbers.is_empty()
                && (words.len() >= 2
                    || (words.len() + dashes >= 2 && profile.is_unlike_classes(row)))
        };
        let is_names = |row: &Row| split_titles && self.fits(row) && profile.is_clearly_names(row);
        let is_above_data = |at: &usize| {
            let above_names = rows.get(at + 1).is_some_and(|next| is_names(next));
            is_extra(rows[*at]) || (is_names(rows[*at]) && above_names)
        };
        let count = 1 + (1..rows.len().min(4)).take_while(is_above_data).count();
        // A title that fills the table looks like the header, and the header like an odd first row.
        let odd = rows.get(count).filter(|next| {
            self.fits(next)
                && profile.judge(next) == RowGuess::Header
                && profile.is_unlike_classes(next)
        });
        self.doubt = odd.map(|&next| (next.clone(), Some(is_names(next))));
        self.start = odd.unwrap_or(&rows[count - 1]).line + 1;
        let header = rows[..count].iter().max_by_key(|row| fitness_as_names(row));
        self.header = header.map(|&row| row.clone());
    }

    /// Makes a row that is not data the header, unless the header found above it is better.
    pub fn offer_header(&mut self, mut row: Row) {
        match &mut self.header {
            None => self.header = Some(row),
            Some(header) => {
                if fitness_as_names(&row) > fitness_as_names(header) {
                    std::mem::swap(header, &mut row);
                }
                self.titles.push(row);
                self.titles.sort_by_key(|title| title.line);
            }
        }
    }

    /// Takes a header that NumPy wrote as a comment, or that R wrote one cell short.
    fn take_header_above(&mut self, row: &Row, profile: &Profile) -> bool {
        let is_name = |cell: &str| !cell.is_empty() && !Written::read(cell).is_fraction();
        let short = !row.comment
            && row.len() + 1 == self.width
            && self.least == self.width
            && profile.has_row_names();
        let commented = row.comment
            && row.len() == self.width
            && row.cells().any(|cell| Written::read(cell) == Written::Word);
        if !row.is_blank() && !is_fence(row) && row.cells().all(is_name) && (short || commented) {
            (self.header, self.short) = (Some(row.clone()), short);
        }
        self.header.is_some()
    }

    /// The name of each column, which may be empty.
    pub fn names(&self) -> Vec<String> {
        let cells = self.header.iter().flat_map(Row::cells);
        let cells = self.short.then_some("").into_iter().chain(cells);
        let name = |(column, cell): (usize, &str)| match column {
            0 => tidy(unguarded(cell.trim_start_matches('#'))).into_owned(),
            _ => tidy(unguarded(cell)).into_owned(),
        };
        let mut names = Vec::from_iter(cells.enumerate().map(name));
        names.resize(self.width, String::new());
        names
    }

    pub fn classify(&self, row: &RowView) -> Result<Line> {
        let is_repeated = |header: &Row| {
            header.same_cells(*row) && Written::read(header.cell(1)) == Written::Word
        };
        if row.line < self.start || (row.len() == 0 && self.width > 1) {
            Ok(Line::Nothing)
        } else if row.is_blank() {
            Ok(Line::Missing)
        } else if is_fence(row)
            || self.header.as_ref().is_some_and(is_repeated)
            || (!self.fits(row) && row.cell(0).starts_with('#'))
        {
            Ok(Line::Skipped)
        } else if self.fits(row) {
            Ok(Line::Data)
        } else {
            let detail = format!(
                "it has {} cells where the table has {}; complete or remove the line, \
                 and put quotes around text that holds the separator",
                row.len(),
                self.width
            );
            Err(Error::line(&self.place, row.line, &detail))
        }
    }

    pub fn notes(&self) -> Vec<String> {
        let mut notes = Vec::new();
        if let Some(first) = self.titles.first() {
            let text = quote(first.cells().collect::<Vec<_>>().join(" ").trim());
            notes.push(format!(
                "skipped {} line(s) above the data, from line {} ({text})",
                self.titles.len(),
                first.line
            ));
        }
        match &self.header {
            None => notes.push("there is no header, so the first row is data".to_owned()),
            Some(header) if self.short => notes.push(format!(
                "line {} is the header, with no name for the column of row names",
                header.line
            )),
            Some(header)
                if header.line > 1
                    || header.comment
                    || header.cells().any(|cell| Written::read(cell).is_number()) =>
            {
                notes.push(format!("line {} is the header", header.line));
            }
            Some(_) => {}
        }
        notes
    }
}

/// Ranks a row as a header. The best has the most distinct cells, is not units, has few phrases
/// (which suggest titles or questions), and on a tie is nearest to the data.
fn fitness_as_names(row: &Row) -> impl Ord + use<> {
    let filled = || row.cells().filter(|cell| !cell.is_empty());
    let is_unit = |cell: &str| {
        let is_none = matches!(&*cell.to_lowercase(), "-" | "a.u." | "none" | "text");
        is_none || cell.starts_with(['(', '[']) || number::is_unit(cell)
    };
    let variety = filled().collect::<HashSet<_>>().len();
    let units = 2 * filled().filter(|cell| is_unit(cell)).count() >= filled().count();
    let phrases = filled().filter(|cell| cell.contains(' ')).count();
    (variety, !units, Reverse(phrases), row.line)
}

/// The line that opens or closes a table pasted from Markdown.
fn is_fence(row: &Row<impl AsRef<str>, impl AsRef<[usize]>>) -> bool {
    row.len() == 1 && row.cell(0).starts_with("```")
}
