//! A table whose columns are known but not yet loaded, whatever its format.

mod apart;
mod field;
pub(crate) mod pattern;
mod request;
mod sink;

use std::collections::HashSet;
use std::sync::Arc;

use crate::limits::check_table;
use crate::{Encoding, Error, Frame, Result, Width};

pub(crate) use field::{Field, Kind, Role};
pub(crate) use request::{Purpose, Request};
pub(crate) use sink::{Cell, Lane, Loaded, Sink};

/// A function that reads a file once and puts each wanted cell in the sink.
pub(crate) type CellLoader = Box<dyn FnOnce(&mut Sink) -> Result<()>>;

pub(crate) struct Sheet {
    pub path: String,
    /// The path, with the member or worksheet if there is one.
    pub place: String,
    /// What to call a lone column that has no name.
    pub title: String,
    pub rows: usize,
    pub fields: Vec<Field>,
    /// The source's pattern of columns, such as `z*` or `shape,size`.
    pub pattern: Option<String>,
    pub purpose: Purpose,
    /// The table, if it is in the caller's memory.
    pub frame: Option<Arc<Frame>>,
    /// Whether the table was saved in partitions, which changes the order of its rows.
    pub is_partitioned: bool,
    /// Whether the file stores its numbers as a sparse matrix.
    pub is_sparse: bool,
    encoding: Encoding,
    file_len: u64,
    transposed: Option<Vec<Option<usize>>>,
    load_cells: Option<CellLoader>,
}

impl Sheet {
    /// Whether it is a text file or a worksheet, which people edit by hand.
    pub fn is_grid(&self) -> bool {
        self.fields.iter().any(|field| field.mark.is_some())
    }

    pub fn new(
        request: Request,
        rows: usize,
        mut fields: Vec<Field>,
        load_cells: CellLoader,
    ) -> Self {
        let mut seen = HashSet::new();
        for (position, field) in fields.iter_mut().enumerate() {
            while field.named && !seen.insert(field.name.clone()) {
                field.name = format!("{}.{position}", field.name);
            }
        }
        Self {
            path: request.path.to_owned(),
            place: request.path.to_owned(),
            title: request.stem(),
            rows,
            fields,
            pattern: request.part.map(str::to_owned),
            purpose: request.purpose,
            frame: None,
            is_partitioned: false,
            is_sparse: false,
            encoding: request.encoding,
            file_len: request.file_len,
            transposed: None,
            load_cells: Some(load_cells),
        }
    }

    /// The positions of the columns that may be latents or factors.
    pub fn data(&self) -> impl Iterator<Item = usize> {
        (0..self.fields.len()).filter(|&column| self.fields[column].is_data())
    }

    pub fn shape(&self) -> [usize; 2] {
        [self.rows, self.data().count()]
    }

    /// Whether the columns of its data have names.
    pub fn is_named(&self) -> bool {
        self.data().any(|column| self.fields[column].named)
    }

    pub fn names(&self, columns: &[usize]) -> Vec<String> {
        Vec::from_iter(columns.iter().map(|&at| self.fields[at].name.clone()))
    }

    /// What results call a column that is a factor.
    pub fn factor_name(&self, column: usize) -> String {
        match &self.fields[column] {
            field if field.named => field.name.clone(),
            _ if self.data().nth(1).is_none() => self.title.clone(),
            field => format!("factor_{}", field.name),
        }
    }

    /// Swaps rows and columns.
    pub fn transpose(&mut self, notes: &mut Vec<String>) -> Result<()> {
        if self.is_named() {
            let found = "named columns, which --transpose would lose";
            return Err(Error::holds(
                &self.place,
                found,
                "save it with one row per sample",
            ));
        }
        let data: Vec<usize> = self.data().collect();
        check_table(&self.place, [data.len(), self.rows], self.file_len)?;
        // The new columns take the kind of the old one that is furthest from whole numbers.
        let fields = data.iter().map(|&column| &self.fields[column]);
        let like =
            fields.max_by_key(|f| (!matches!(f.kind, Kind::Number { .. }), !f.kind.is_whole()));
        let (kind, mark) = like.map_or((Kind::float(Width::F64), None), |f| {
            (f.kind.clone(), f.mark)
        });
        let mut transposed = vec![None; self.fields.len()];
        (0..)
            .zip(&data)
            .for_each(|(row, &column)| transposed[column] = Some(row));
        let field = |row| Field {
            mark,
            ..Field::new(None, row, kind.clone())
        };
        self.fields = (0..self.rows).map(field).collect();
        (self.rows, self.transposed) = (data.len(), Some(transposed));
        let (place, [rows, columns]) = (&self.place, self.shape());
        notes.push(format!(
            "'{place}' is transposed to {rows} rows of {columns} columns"
        ));
        Ok(())
    }

    /// Reads the columns of `matrix` into one block, and each of the `columns` on its own.
    pub fn load(&mut self, matrix: &[usize], columns: &[usize]) -> Result<Loaded> {
        for &column in matrix.iter().chain(columns) {
            let Field { name, kind, .. } = &self.fields[column];
            kind.check(|| format!("{}:{name}", self.place))?;
        }
        for &column in matrix {
            if let Kind::Doubtful(readings) = &self.fields[column].kind {
                return Err(Error::two_readings(&self.place, readings));
            }
        }
        let (place, rows) = (&self.place, self.rows);
        check_table(place, [rows, matrix.len() + columns.len()], self.file_len)?;
        let (are_samples, wanted) = (self.purpose == Purpose::Samples, [matrix, columns]);
        let is_sparse = self.is_sparse && are_samples && !matrix.is_empty();
        let mut sink = Sink::new(self, wanted, is_sparse)?;
        sink.allows_missing = are_samples;
        sink.transposed = self.transposed.take();
        self.load_cells.take().expect("a sheet is loaded once")(&mut sink)?;
        sink.finish()
    }
}

/// What a column of [`Kind::Other`] is said to hold if its bytes have no declared meaning.
pub(crate) const RAW_BYTES: &str = "raw bytes";
