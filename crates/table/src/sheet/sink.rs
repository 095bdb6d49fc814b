//! Where readers put cells. Each goes straight to its final place, so no table is held twice.

use std::collections::BTreeMap;

use ndarray::Array2;

use super::field::{Field, Kind};
use crate::column::SparseBuilder;
use crate::limits::{most_unpacked, zeroed};
use crate::spelling::number::Hint;
use crate::{Column, Encoding, Error, Matrix, Result, Text, Values, Width};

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

/// Collects the wanted cells. Numbers start as 0, so a sparse matrix puts only its stored values.
pub(crate) struct Sink {
    /// Whether the matrix may have missing values. Training data may, and codes may not.
    pub allows_missing: bool,
    pub encoding: Encoding,
    /// If the table is transposed, the row that each stored column has become.
    pub transposed: Option<Vec<Option<usize>>>,
    place: String,
    slots: Vec<Option<Slot>>,
    shape: (usize, usize),
    matrix: Block,
    columns: Vec<(usize, Column)>,
    /// The bytes of text still allowed. A small file can repeat one long text in every row.
    text_left: u64,
    failure: Option<Error>,
}

impl Sink {
    /// `wanted` lists the columns that go into the matrix, and then those that are loaded one by
    /// one. The matrix stores only cells that are not zero if it `is_sparse`.
    pub fn new(
        place: &str,
        fields: &[Field],
        rows: usize,
        file_len: u64,
        wanted: [&[usize]; 2],
        is_sparse: bool,
    ) -> Result<Self> {
        let (mut slots, mut columns) = (vec![None; fields.len()], Vec::new());
        for (position, &column) in wanted[0].iter().enumerate() {
            slots[column] = Some(Slot::Matrix(position));
        }
        for &column in wanted[1] {
            if slots[column].is_none() {
                slots[column] = Some(Slot::Column(columns.len()));
                columns.push((column, empty_column(place, &fields[column], rows)?));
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
            encoding: Encoding::default(),
            transposed: None,
            place: place.to_owned(),
            slots,
            shape,
            matrix,
            columns,
            text_left: most_unpacked(file_len),
            failure: None,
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
    pub fn column(&mut self, column: usize) -> Option<&mut Column> {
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
            (Some(Slot::Column(at)), _) => self.put_apart(row, at, cell),
        }
    }

    fn put_apart(&mut self, row: usize, at: usize, cell: Cell) {
        match (&mut self.columns[at].1.values, cell) {
            (Values::Floats(values, _), _) => values[row] = cell.number(),
            (Values::Integers(values) | Values::Dates(values), _) => {
                values[row] = match cell {
                    Cell::Whole(value) => Some(value),
                    _ => Some(cell.number())
                        .filter(|x| x.is_finite())
                        .map(|x| x as i128),
                }
            }
            (_, _) if self.failure.is_some() => {}
            (Values::Text(text), Cell::Text(cell)) => {
                match self.text_left.checked_sub(cell.len() as u64) {
                    Some(left) => (self.text_left, text.rows[row]) = (left, text.place(cell)),
                    None => self.failure = Some(Error::too_much_text(&self.place)),
                }
            }
            (_, Cell::Bytes(bytes)) => match self.encoding.decode(bytes) {
                Some(cell) => self.put_apart(row, at, Cell::Text(&cell)),
                None => self.failure = Some(self.encoding.refusal(&self.place)),
            },
            (Values::Text(text), Cell::Whole(value)) => {
                text.rows[row] = text.place(&value.to_string())
            }
            (Values::Text(text), Cell::Number(value)) if !value.is_nan() => {
                text.rows[row] = text.place(&value.to_string())
            }
            (Values::Text(_), _) => {}
        }
    }

    pub fn finish(self) -> Result<Loaded> {
        let sized = "the matrix was allocated in this shape";
        let matrix = match self.matrix {
            Block::Single(all) => {
                Matrix::F32(Array2::from_shape_vec(self.shape, all).expect(sized))
            }
            Block::Double(all) => {
                Matrix::F64(Array2::from_shape_vec(self.shape, all).expect(sized))
            }
            Block::Sparse(all) => Matrix::Sparse(all.finish(&self.place)?),
        };
        let columns = self.columns.into_iter().collect();
        self.failure.map_or(Ok(Loaded { matrix, columns }), Err)
    }
}

fn empty_column(place: &str, field: &Field, rows: usize) -> Result<Column> {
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
    Ok(Column {
        declared: field.declared,
        ..Column::new(&field.name, values)
    })
}
