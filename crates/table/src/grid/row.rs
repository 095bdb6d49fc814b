//! Rows of untyped cells, in buffers that are reused.

use crate::Result;
use crate::spelling::trimmed;

/// The separator between the cells of a text file.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Separator {
    /// An ASCII character.
    Mark(u8),
    /// Any run of spaces and tabs.
    Spaces,
    /// The file has one column.
    None,
}

/// A row that owns its cells, or with other parameters a [`RowView`].
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Row<T = String, E = Vec<usize>> {
    /// The line on which it starts, from 1.
    pub line: usize,
    /// Whether it is a line above the table that began with `# `, which the cells leave out.
    pub comment: bool,
    /// The cells, each followed by one byte, so that a plain line can be copied in one piece.
    text: T,
    ends: E,
}

/// A row whose cells are held elsewhere.
pub(crate) type RowView<'a> = Row<&'a str, &'a [usize]>;

impl RowView<'_> {
    pub fn into_owned(self) -> Row {
        Row::new(self.line, self.cells())
    }
}

impl Row {
    pub fn new<'a>(line: usize, cells: impl IntoIterator<Item = &'a str>) -> Self {
        let mut row = Self::default();
        row.start(line);
        cells.into_iter().for_each(|cell| row.push(cell));
        row
    }

    /// Empties the row for another line.
    pub fn start(&mut self, line: usize) {
        self.line = line;
        self.comment = false;
        self.text.clear();
        self.ends.clear();
    }

    /// Adds a cell, without the spaces around it.
    pub fn push(&mut self, cell: &str) {
        self.text.push_str(trimmed(cell));
        self.ends.push(self.text.len());
        self.text.push('\n');
    }

    /// Fills an empty row from a `line` that ends in `\n`, and has the ASCII `mark` between cells.
    pub fn split(&mut self, line: &str, mark: u8) {
        self.text.push_str(line);
        // Cells are short, so a loop without branches is faster than a search for each end.
        let mut found = [0_u8; 256];
        for (start, chunk) in (0..).step_by(255).zip(line.as_bytes().chunks(255)) {
            let mut count = 0_u8;
            for (at, &byte) in chunk.iter().enumerate() {
                found[usize::from(count)] = at as u8;
                count += u8::from((byte == mark) | (byte == b'\n'));
            }
            let found = found[..count.into()].iter();
            self.ends.extend(found.map(|&at| start + usize::from(at)));
        }
        let is_plain = |byte: u8| byte.is_ascii_graphic() | (byte == mark) | (byte == b'\n');
        let may_be_padded = !line.bytes().fold(true, |all, byte| all & is_plain(byte));
        if may_be_padded && self.cells().any(|cell| trimmed(cell).len() < cell.len()) {
            self.text.clear();
            self.ends.clear();
            (line[..line.len() - 1].split(char::from(mark))).for_each(|cell| self.push(cell));
        }
    }
}

impl<T: AsRef<str>, E: AsRef<[usize]>> Row<T, E> {
    pub fn view(&self) -> RowView<'_> {
        Row {
            line: self.line,
            comment: self.comment,
            text: self.text.as_ref(),
            ends: self.ends.as_ref(),
        }
    }

    /// The number of cells. An empty line has none.
    pub fn len(&self) -> usize {
        self.ends.as_ref().len()
    }

    /// The number of cells up to the last that is filled.
    pub fn span(&self) -> usize {
        let last = (0..self.len()).rfind(|&column| !self.cell(column).is_empty());
        last.map_or(0, |column| column + 1)
    }

    /// The number of bytes in its cells and their positions.
    pub fn size(&self) -> usize {
        self.text.as_ref().len() - self.len() + size_of_val(self.ends.as_ref())
    }

    pub fn is_blank(&self) -> bool {
        self.text.as_ref().len() == self.len()
    }

    /// A cell, which is empty beyond the row's end.
    #[inline]
    pub fn cell(&self, column: usize) -> &str {
        let (text, ends) = (self.text.as_ref(), self.ends.as_ref());
        match (column, ends.get(column)) {
            (_, None) => "",
            (0, Some(&end)) => &text[..end],
            (_, Some(&end)) => &text[ends[column - 1] + 1..end],
        }
    }

    pub fn cells(&self) -> impl Iterator<Item = &str> {
        (0..self.len()).map(|column| self.cell(column))
    }

    pub fn same_cells(&self, other: RowView) -> bool {
        self.text.as_ref().len() == other.text.len() && self.cells().eq(other.cells())
    }
}

/// Many rows in a few buffers.
#[derive(Default)]
pub(crate) struct Rows {
    text: String,
    ends: Vec<usize>,
    /// Each row, with the lengths of its parts of `text` and `ends`.
    rows: Vec<Row<usize, usize>>,
}

impl Rows {
    pub fn clear(&mut self) {
        self.text.clear();
        self.ends.clear();
        self.rows.clear();
    }

    pub fn push(&mut self, row: &Row) {
        self.text.push_str(&row.text);
        self.ends.extend(&row.ends);
        self.rows.push(Row {
            line: row.line,
            comment: row.comment,
            text: row.text.len(),
            ends: row.len(),
        });
    }

    /// The rows, with `lines_above` added to their line numbers.
    pub fn views(&self, lines_above: usize) -> impl Iterator<Item = RowView<'_>> {
        let (mut text, mut ends) = (&self.text[..], &self.ends[..]);
        self.rows.iter().map(move |row| {
            let own = (text.split_at(row.text), ends.split_at(row.ends));
            (text, ends) = (own.0.1, own.1.1);
            Row {
                line: lines_above + row.line,
                comment: row.comment,
                text: own.0.0,
                ends: own.1.0,
            }
        })
    }
}

/// A callback that takes a row and returns whether to continue.
pub(crate) type Visit<'a> = &'a mut dyn FnMut(&Row) -> Result<bool>;

/// A callback that takes consecutive rows and returns whether to continue.
pub(crate) type VisitBatch<'a> = &'a mut (dyn FnMut(Vec<RowView>) -> Result<bool> + Send);

/// A source of rows that can be read more than once.
pub(crate) trait CellGrid {
    /// Visits the rows from the top, blank ones too.
    fn scan(&mut self, visit: Visit) -> Result<()>;

    /// Like [`Self::scan`], with many rows at a time. This may read far ahead of the visits.
    fn scan_batches(&mut self, visit: VisitBatch) -> Result<()>;

    /// The separator of a text file, or `None` for a worksheet, whose rows omit trailing empty
    /// cells.
    fn separator(&self) -> Option<Separator>;
}
