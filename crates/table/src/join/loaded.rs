//! The two sides of a join: the columns wanted from a table, and the table once it is loaded.

use super::ids::Ids;
use crate::sheet::{Loaded, Sheet};
use crate::{Column, Result};

/// A table, and the columns that are wanted from it.
pub(crate) struct Selection {
    pub sheet: Sheet,
    /// The columns that are loaded into one matrix of numbers.
    pub matrix: Vec<usize>,
    /// The columns that are loaded one by one, each in its own type.
    pub columns: Vec<usize>,
}

/// One side of a join: a table whose selected columns have been loaded.
pub(crate) struct Side {
    pub sheet: Sheet,
    pub loaded: Loaded,
    /// The columns that identify its rows, if any do.
    pub ids: Vec<usize>,
    /// Whether the tables were joined on `ids`.
    pub is_joined: bool,
    /// If its rows were rearranged, the row of the file that each came from.
    pub origins: Option<Vec<Option<usize>>>,
    /// The columns that were loaded in case they hold ids.
    pub(super) candidates: Vec<usize>,
}

/// What to do with ids that only one table has.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Unmatched<'a> {
    Refused,
    /// [`ReadOptions::allow_unmatched`] decides.
    AsChosen,
    /// The first table lists the pictures in the folder of this name. Any of them may lack a row.
    Pictures(&'a str),
}

impl Selection {
    pub fn new(sheet: Sheet, matrix: Vec<usize>, columns: Vec<usize>) -> Self {
        Self {
            sheet,
            matrix,
            columns,
        }
    }

    /// Selects only columns that are loaded one by one.
    pub fn apart(sheet: Sheet, columns: &[usize]) -> Self {
        Self::new(sheet, Vec::new(), columns.to_vec())
    }

    pub(super) fn load(mut self, candidates: Vec<usize>) -> Result<Side> {
        let columns = [&candidates[..], &self.columns].concat();
        let loaded = self.sheet.load(&self.matrix, &columns)?;
        Ok(Side {
            sheet: self.sheet,
            loaded,
            ids: Vec::new(),
            is_joined: false,
            origins: None,
            candidates,
        })
    }
}

impl Side {
    pub fn column(&self, column: usize) -> &Column {
        &self.loaded.columns[&column]
    }

    /// Copies of these columns, under the names that they have as factors.
    pub fn named_columns(&self, columns: &[usize]) -> Vec<Column> {
        let named = |&at: &usize| Column {
            name: self.sheet.factor_name(at),
            ..self.column(at).clone()
        };
        columns.iter().map(named).collect()
    }

    /// The row of the file that a row came from.
    pub fn origin(&self, row: usize) -> usize {
        self.origins
            .as_ref()
            .and_then(|rows| rows[row])
            .unwrap_or(row)
    }

    /// What each row is called. The columns of a composite id are joined by `/`.
    pub fn row_names(&self) -> Option<Vec<String>> {
        let mut columns = self.ids.iter().map(|&column| self.column(column).cells());
        let mut names = columns.next()?;
        for (row, cell) in columns.flat_map(|cells| cells.into_iter().enumerate()) {
            names[row] += &format!("/{cell}");
        }
        Some(names)
    }

    pub(super) fn key(&self, columns: &[usize]) -> Ids<'_> {
        Ids::new(&self.sheet, &self.loaded, columns)
    }

    /// The possible keys: all levels of the index together, and then each candidate by itself.
    pub(super) fn keys(&self) -> impl Iterator<Item = Ids<'_>> {
        let mut index = self.sheet.index();
        index.retain(|column| self.candidates.contains(column));
        let levels = (index.len() > 1).then(|| self.key(&index));
        levels
            .into_iter()
            .chain(self.candidates.iter().map(|&column| self.key(&[column])))
    }

    pub(super) fn own_ids(&self) -> Vec<usize> {
        let ids = self.keys().find(Ids::names_rows);
        ids.map(|ids| ids.positions).unwrap_or_default()
    }
}
