//! Where readers put cells. Each goes straight to its final place, so no table is held twice.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;

use ndarray::{Array2, ArrayViewMut1, ArrayViewMut2, Axis};

use super::Sheet;
use super::apart::{Apart, TextBudget};
use super::field::Kind;
use crate::column::SparseBuilder;
use crate::threads::zeroed;
use crate::{Column, Encoding, Error, Matrix, Result, Width, threads};

/// The cells of the matrix that one thread fills at a time.
const JOB_CELLS: usize = 1 << 12;

const SIZED: &str = "the matrix was allocated in this shape";

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Cell<'a> {
    Missing,
    Number(f64),
    /// An integer that `f64` might round, or the instant of a date.
    Whole(i128),
    Text(&'a str),
    /// Text whose file does not say how it is encoded.
    Bytes(&'a [u8]),
}

impl Cell<'_> {
    #[inline]
    pub fn number(self) -> f64 {
        match self {
            Self::Number(value) => value,
            Self::Whole(value) => value as f64,
            _ => f64::NAN,
        }
    }
}

/// The loaded cells of the selected columns.
pub(crate) struct Loaded {
    pub matrix: Matrix,
    /// The columns that are not in the matrix, by their position in the sheet.
    pub columns: BTreeMap<usize, Column>,
}

impl Loaded {
    /// Keeps these rows, in this order. Only a table with no matrix may be given a missing row.
    pub fn take(&mut self, rows: &[Option<usize>]) {
        if self.matrix.dim().1 > 0 {
            self.matrix = (self.matrix).take(&Vec::from_iter(rows.iter().flatten().copied()));
        }
        (self.columns.values_mut()).for_each(|column| *column = column.take(rows));
    }
}

#[derive(Clone, Copy)]
enum Slot {
    Matrix(usize),
    Column(usize),
}

enum Block {
    Single(Vec<f32>),
    Double(Vec<f64>),
    Sparse(SparseBuilder),
}

/// The place for one column's cells, which a thread can fill while others fill theirs.
#[derive(Default)]
pub(crate) enum Lane<'a> {
    #[default]
    Unwanted,
    Single(ArrayViewMut1<'a, f32>),
    Double(ArrayViewMut1<'a, f64>),
    Apart(&'a mut Apart),
}

impl Lane<'_> {
    #[inline]
    pub fn put(&mut self, row: usize, cell: Cell) {
        match self {
            Self::Unwanted => {}
            Self::Single(all) => all[row] = cell.number() as f32,
            Self::Double(all) => all[row] = cell.number(),
            Self::Apart(apart) => apart.put(row, cell),
        }
    }
}

/// Collects the wanted cells. Numbers start as 0, so a sparse matrix puts only its stored values.
pub(crate) struct Sink {
    /// Whether the matrix may have missing values. Training data may, and codes may not.
    pub allows_missing: bool,
    /// If the table is transposed, the row that each stored column has become.
    pub transposed: Option<Vec<Option<usize>>>,
    place: String,
    encoding: Encoding,
    slots: Vec<Option<Slot>>,
    /// For each column of the file, how many from it on follow each other in the matrix too.
    runs: Vec<usize>,
    shape: (usize, usize),
    matrix: Block,
    columns: Vec<(usize, Apart)>,
    budget: Arc<TextBudget>,
}

impl Sink {
    /// `wanted` lists the columns that go into the matrix, and then those that are loaded one by
    /// one. The matrix stores only cells that are not zero if it `is_sparse`.
    pub fn new(sheet: &Sheet, wanted: [&[usize]; 2], is_sparse: bool) -> Result<Self> {
        let (place, fields, rows) = (&*sheet.place, &sheet.fields, sheet.rows);
        let (encoding, budget) = (sheet.encoding, TextBudget::new(sheet.file_len));
        let (mut slots, mut columns) = (vec![None; fields.len()], Vec::new());
        for (position, &column) in wanted[0].iter().enumerate() {
            slots[column] = Some(Slot::Matrix(position));
        }
        for &column in wanted[1] {
            if slots[column].is_none() {
                slots[column] = Some(Slot::Column(columns.len()));
                let apart = Apart::new(place, &fields[column], rows, encoding, &budget)?;
                columns.push((column, apart));
            }
        }
        let mut runs = vec![1; fields.len()];
        for column in (1..fields.len()).rev() {
            if let [Some(Slot::Matrix(left)), Some(Slot::Matrix(right))] =
                slots[column - 1..=column]
                && right == left + 1
            {
                runs[column - 1] = runs[column] + 1;
            }
        }
        let is_single = |&column: &usize| matches!(fields[column].kind, Kind::Number { width, .. } if width != Width::F64);
        let shape = (rows, wanted[0].len());
        let is_single = wanted[0].iter().all(is_single);
        let matrix = match SparseBuilder::new(shape, is_single).filter(|_| is_sparse) {
            Some(builder) => Block::Sparse(builder),
            None if is_single => Block::Single(zeroed(place, shape.0 * shape.1)?),
            None => Block::Double(zeroed(place, shape.0 * shape.1)?),
        };
        Ok(Self {
            allows_missing: false,
            encoding,
            transposed: None,
            place: place.to_owned(),
            slots,
            runs,
            shape,
            matrix,
            columns,
            budget,
        })
    }

    /// Whether a column of the file goes to the matrix, if it is wanted at all.
    pub fn is_for_matrix(&self, column: usize) -> Option<bool> {
        match &self.transposed {
            Some(rows) => rows[column].map(|_| self.shape.1 > 0),
            None => self.slots[column].map(|slot| matches!(slot, Slot::Matrix(_))),
        }
    }

    /// A column outside the matrix, for a reader that also sets its labels or its type.
    pub fn apart(&mut self, column: usize) -> Option<&mut Apart> {
        match (&self.transposed, self.slots.get(column)?) {
            (None, &Some(Slot::Column(at))) => Some(&mut self.columns[at].1),
            _ => None,
        }
    }

    /// Keeps the cell that the file has at `row` and `column`, if it is wanted.
    #[inline]
    pub fn put(&mut self, row: usize, column: usize, cell: Cell) {
        let (row, column) = match self.transposed.as_ref().map(|rows| rows[column]) {
            None => (row, column),
            Some(Some(transposed)) => (transposed, row),
            Some(None) => return,
        };
        match (self.slots[column], &mut self.matrix) {
            (None, _) => {}
            (Some(Slot::Matrix(at)), Block::Single(all)) => {
                all[row * self.shape.1 + at] = cell.number() as f32
            }
            (Some(Slot::Matrix(at)), Block::Double(all)) => {
                all[row * self.shape.1 + at] = cell.number()
            }
            (Some(Slot::Matrix(at)), Block::Sparse(all)) => all.put(row, at, cell.number()),
            (Some(Slot::Column(at)), _) => self.columns[at].1.put(row, cell),
        }
    }

    /// Keeps `numbers`, which the file has in `row` from the column `first` on. Returns `false`, and
    /// keeps none, unless they lie side by side in a dense matrix too.
    pub fn put_run(&mut self, row: usize, first: usize, numbers: &[f64]) -> bool {
        let (None, Some(&Some(Slot::Matrix(at)))) = (&self.transposed, self.slots.get(first))
        else {
            return false;
        };
        if self.runs[first] < numbers.len() {
            return false;
        }
        let start = row * self.shape.1 + at;
        match &mut self.matrix {
            Block::Single(all) => {
                (all[start..].iter_mut().zip(numbers)).for_each(|(to, &x)| *to = x as f32);
            }
            Block::Double(all) => all[start..][..numbers.len()].copy_from_slice(numbers),
            Block::Sparse(_) => return false,
        }
        true
    }

    /// Keeps the wanted cells of some `rows` of a file that has `width` columns of text.
    ///
    /// `number` gives a cell of the matrix, and `text` any other, from its row and column. The error
    /// is that of the first cell in the file that has one.
    pub fn put_rows<'a>(
        &mut self,
        rows: Range<usize>,
        width: usize,
        number: impl Fn(usize, usize) -> Result<f64> + Sync,
        text: impl Fn(usize, usize) -> &'a str + Sync,
    ) -> Result<()> {
        let stride = self.shape.1;
        let numbers = match (&self.transposed, &mut self.matrix) {
            (None, Block::Double(all)) => &mut all[rows.start * stride..rows.end * stride],
            (None, _) if stride == 0 => &mut [],
            // The rows of a transposed table are scattered over the matrix.
            _ => {
                for (row, column) in rows.flat_map(|row| (0..width).map(move |at| (row, at))) {
                    match self.is_for_matrix(column) {
                        Some(true) => self.put(row, column, Cell::Number(number(row, column)?)),
                        Some(false) => self.put(row, column, Cell::Text(text(row, column))),
                        None => {}
                    }
                }
                return Ok(());
            }
        };
        let in_matrix = Vec::from_iter((0..width).filter_map(|column| match self.slots[column] {
            Some(Slot::Matrix(at)) => Some((column, at)),
            _ => None,
        }));
        let step = JOB_CELLS.div_ceil(stride.max(1));
        let jobs = (rows.clone().step_by(step)).zip(numbers.chunks_mut(step * stride.max(1)));
        let fill_rows = |(first, numbers): (usize, &mut [f64])| {
            for (row, numbers) in (first..).zip(numbers.chunks_mut(stride)) {
                for &(column, at) in &in_matrix {
                    numbers[at] = number(row, column)?;
                }
            }
            Ok(())
        };
        // One thread fills each column of text, so its labels are numbered in the file's order.
        let fill_column = |(column, apart): &mut (usize, Apart)| {
            (rows.clone()).for_each(|row| apart.put(row, Cell::Text(text(row, *column))));
        };
        let cells = rows.len() * (stride + self.columns.len());
        let (_, outcomes) = threads::join(
            cells,
            || threads::map(cells, &mut self.columns, fill_column),
            || threads::map(cells, jobs, fill_rows),
        );
        outcomes.into_iter().collect()
    }

    /// A lane for each column of the file. A sparse or transposed table has none.
    pub fn lanes(&mut self) -> Option<Vec<Lane<'_>>> {
        fn columns<T>(all: &mut [T], shape: (usize, usize)) -> Vec<ArrayViewMut1<'_, T>> {
            let matrix = ArrayViewMut2::from_shape(shape, all).expect(SIZED);
            matrix.into_axis_iter_mut(Axis(1)).collect()
        }
        let mut in_matrix: Vec<_> = match (&self.transposed, &mut self.matrix) {
            (None, Block::Single(all)) => columns(all, self.shape)
                .into_iter()
                .map(Lane::Single)
                .collect(),
            (None, Block::Double(all)) => columns(all, self.shape)
                .into_iter()
                .map(Lane::Double)
                .collect(),
            _ => return None,
        };
        let mut apart = Vec::from_iter(self.columns.iter_mut().map(|(_, it)| Lane::Apart(it)));
        let lane = |slot: &Option<Slot>| match *slot {
            Some(Slot::Matrix(at)) => std::mem::take(&mut in_matrix[at]),
            Some(Slot::Column(at)) => std::mem::take(&mut apart[at]),
            None => Lane::Unwanted,
        };
        Some(self.slots.iter().map(lane).collect())
    }

    pub fn finish(mut self) -> Result<Loaded> {
        let matrix = match self.matrix {
            Block::Single(all) => {
                Matrix::F32(Array2::from_shape_vec(self.shape, all).expect(SIZED))
            }
            Block::Double(all) => {
                Matrix::F64(Array2::from_shape_vec(self.shape, all).expect(SIZED))
            }
            Block::Sparse(all) => Matrix::Sparse(all.finish(&self.place)?),
        };
        self.columns
            .iter_mut()
            .for_each(|(_, apart)| apart.finish());
        if self.budget.is_exceeded() {
            return Err(Error::too_much_text(&self.place));
        } else if self.columns.iter().any(|(_, apart)| apart.is_garbled) {
            return Err(self.encoding.refusal(&self.place));
        }
        let columns = self.columns.into_iter();
        let columns = columns.map(|(at, apart)| (at, apart.column)).collect();
        Ok(Loaded { matrix, columns })
    }
}
