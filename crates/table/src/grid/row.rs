//! One row of untyped cells, in buffers that are reused from row to row.

use crate::Result;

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

#[derive(Clone, Debug, Default)]
pub(crate) struct Row {
    /// The line on which it starts, from 1.
    pub line: usize,
    /// Whether it is a line above the table that began with `# `, which the cells leave out.
    pub comment: bool,
    text: String,
    ends: Vec<usize>,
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
        self.text.push_str(crate::spelling::trimmed(cell));
        self.ends.push(self.text.len());
    }

    /// The number of cells. An empty line has none.
    pub fn len(&self) -> usize {
        self.ends.len()
    }

    /// The number of cells up to the last that is filled.
    pub fn span(&self) -> usize {
        self.ends.partition_point(|&end| end < self.text.len()) + usize::from(!self.is_blank())
    }

    /// The memory that the row takes, in bytes.
    pub fn size(&self) -> usize {
        self.text.len() + size_of_val(&self.ends[..])
    }

    pub fn is_blank(&self) -> bool {
        self.text.is_empty()
    }

    /// A cell, which is empty beyond the row's end.
    pub fn cell(&self, column: usize) -> &str {
        match (column, self.ends.get(column)) {
            (_, None) => "",
            (0, Some(&end)) => &self.text[..end],
            (_, Some(&end)) => &self.text[self.ends[column - 1]..end],
        }
    }

    pub fn cells(&self) -> impl Iterator<Item = &str> {
        (0..self.len()).map(|column| self.cell(column))
    }

    pub fn same_cells(&self, other: &Self) -> bool {
        self.text == other.text && self.ends == other.ends
    }
}

/// A callback that takes a row and returns whether to continue.
pub(crate) type Visit<'a> = &'a mut dyn FnMut(&Row) -> Result<bool>;

/// A source of rows that can be read more than once.
pub(crate) trait CellGrid {
    /// Visits the rows from the top, blank ones too.
    fn scan(&mut self, visit: Visit) -> Result<()>;

    /// The separator of a text file, or `None` for a worksheet, whose rows omit trailing empty
    /// cells.
    fn separator(&self) -> Option<Separator>;
}
