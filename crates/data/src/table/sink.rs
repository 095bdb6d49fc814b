//! Where readers put cells. Each goes straight to its final place, so no table is held twice.

use std::collections::HashMap;

use ndarray::Array2;

use super::sheet::{Kind, Sheet};
use super::{Matrix, Values};
use crate::Error;
use crate::limits::{most_unpacked, zeroed};

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Cell<'a> {
    Gap,
    Number(f64),
    /// An integer that `f64` might round, as it would a long id.
    Whole(i128),
    Text(&'a str),
}

impl Cell<'_> {
    #[inline]
    pub fn number(self) -> f64 {
        match self {
            Self::Number(value) => value,
            Self::Whole(value) => value as f64,
            Self::Gap | Self::Text(_) => f64::NAN,
        }
    }
}

/// The form in which a column is to be kept.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Want {
    /// As a column of the matrix.
    Latent,
    Numbers,
    Text,
}

pub(super) struct Loaded {
    pub matrix: Matrix,
    /// By their position in the sheet.
    pub columns: HashMap<usize, Values>,
}

impl Loaded {
    /// A column that was wanted as text.
    pub fn text(&self, column: usize) -> &[String] {
        match &self.columns[&column] {
            Values::Text(cells) => cells,
            Values::Numbers(_) => unreachable!("ids and groups are loaded as text"),
        }
    }
}

enum Numbers {
    Single(Vec<f32>),
    Double(Vec<f64>),
}

/// Numbers start as 0, so that a sparse matrix need put only what it stores.
pub(super) struct Sink {
    place: String,
    /// For each column, its form and its position in the matrix or in `columns`.
    slots: Vec<Option<(Want, usize)>>,
    allows_gaps: bool,
    turned: Option<Vec<Option<usize>>>,
    shape: (usize, usize),
    matrix: Numbers,
    columns: Vec<(usize, Values)>,
    /// A dictionary can repeat one long text in every row, so text is counted as it is kept.
    text_left: Option<u64>,
}

impl Sink {
    pub fn new(
        sheet: &Sheet,
        file_len: u64,
        turned: Option<Vec<Option<usize>>>,
        latents: &[usize],
        wanted: &[(usize, Want)],
    ) -> Result<Self, Error> {
        let (place, rows) = (&sheet.place, sheet.rows);
        let mut slots = vec![None; sheet.fields.len()];
        let mut columns = Vec::new();
        for &(column, want) in wanted {
            if slots[column].is_none() {
                slots[column] = Some((want, columns.len()));
                let values = match want {
                    Want::Text => Values::Text(zeroed(place, rows)?),
                    Want::Latent | Want::Numbers => Values::Numbers(zeroed(place, rows)?),
                };
                columns.push((column, values));
            }
        }
        for (position, &column) in latents.iter().enumerate() {
            slots[column] = Some((Want::Latent, position));
        }
        let is_single = |&column: &usize| {
            matches!(sheet.fields[column].kind, Kind::Number { single: true, .. })
        };
        let matrix = if latents.iter().all(is_single) {
            Numbers::Single(zeroed(place, rows * latents.len())?)
        } else {
            Numbers::Double(zeroed(place, rows * latents.len())?)
        };
        Ok(Self {
            place: place.clone(),
            slots,
            allows_gaps: sheet.allows_gaps,
            turned,
            shape: (rows, latents.len()),
            matrix,
            columns,
            text_left: Some(most_unpacked(file_len)),
        })
    }

    /// How a column of the file is wanted, if at all.
    #[inline]
    pub fn wants(&self, column: usize) -> Option<Want> {
        match &self.turned {
            Some(rows) => rows[column].and(match self.columns.first() {
                Some((_, Values::Text(_))) => Some(Want::Text),
                _ => Some(Want::Numbers),
            }),
            None => self.slots[column].map(|(want, _)| match want {
                Want::Latent if self.allows_gaps => Want::Numbers,
                _ => want,
            }),
        }
    }

    /// Keeps the cell that the file has at `row` and `column`, if it is wanted.
    #[inline]
    pub fn put(&mut self, row: usize, column: usize, cell: Cell) {
        let (row, column) = match self.turned.as_ref().map(|rows| rows[column]) {
            None => (row, column),
            Some(Some(turned)) => (turned, row),
            Some(None) => return,
        };
        match self.slots[column] {
            None => {}
            Some((Want::Latent, position)) => {
                match (&mut self.matrix, row * self.shape.1 + position) {
                    (Numbers::Single(values), at) => values[at] = cell.number() as f32,
                    (Numbers::Double(values), at) => values[at] = cell.number(),
                }
            }
            Some((_, position)) => self.put_apart(row, position, cell),
        }
    }

    fn put_apart(&mut self, row: usize, position: usize, cell: Cell) {
        match (&mut self.columns[position].1, cell) {
            (Values::Numbers(values), _) => values[row] = cell.number(),
            (Values::Text(cells), Cell::Text(text)) => {
                self.text_left = self
                    .text_left
                    .and_then(|left| left.checked_sub(text.len() as u64));
                if self.text_left.is_some() {
                    cells[row] = super::spelling::tidy(text);
                }
            }
            (Values::Text(cells), Cell::Whole(value)) => cells[row] = value.to_string(),
            (Values::Text(cells), Cell::Number(value)) if !value.is_nan() => {
                cells[row] = value.to_string()
            }
            (Values::Text(_), _) => {}
        }
    }

    pub fn finish(self) -> Result<Loaded, Error> {
        if self.text_left.is_none() {
            return Err(Error::too_much_text(&self.place));
        }
        let sized = "the matrix was allocated in this shape";
        let matrix = match self.matrix {
            Numbers::Single(values) => {
                Matrix::F32(Array2::from_shape_vec(self.shape, values).expect(sized))
            }
            Numbers::Double(values) => {
                Matrix::F64(Array2::from_shape_vec(self.shape, values).expect(sized))
            }
        };
        Ok(Loaded {
            matrix,
            columns: self.columns.into_iter().collect(),
        })
    }
}
