//! A table of numbers that ties callers to no array library.

use ndarray::{Array2, ArrayView2};
use serde::{Serialize, Serializer};

use crate::{Error, Result};

/// Numbers in rows and columns, stored row after row. Rows are samples.
#[derive(Clone, Debug, PartialEq)]
pub struct Matrix<T = f32> {
    rows: usize,
    columns: usize,
    values: Vec<T>,
}

impl<T> Matrix<T> {
    /// `values`, row after row, with `columns` in each.
    pub fn new(values: Vec<T>, columns: usize) -> Result<Self> {
        let count = values.len();
        if columns == 0 || !count.is_multiple_of(columns) {
            return Err(Error::Data(format!(
                "{count} values do not make whole rows of {columns} columns"
            )));
        }
        Ok(Self {
            rows: count / columns,
            columns,
            values,
        })
    }

    /// Copies an `ndarray` matrix.
    #[doc(hidden)]
    pub fn from_array(array: Array2<T>) -> Self {
        let (rows, columns) = array.dim();
        let values = match array.is_standard_layout() {
            // A slice of a larger array still owns all of that.
            true => {
                let (mut values, start) = array.into_raw_vec_and_offset();
                values.drain(..start.unwrap_or(0));
                values.truncate(rows * columns);
                values
            }
            false => array.into_iter().collect(),
        };
        Self {
            rows,
            columns,
            values,
        }
    }

    /// Borrows the values as an `ndarray` view.
    #[doc(hidden)]
    pub fn view(&self) -> ArrayView2<'_, T> {
        ArrayView2::from_shape((self.rows, self.columns), &self.values)
            .expect("the matrix's own shape")
    }

    /// The number of rows.
    pub fn rows(&self) -> usize {
        self.rows
    }

    /// The number of columns.
    pub fn columns(&self) -> usize {
        self.columns
    }

    /// One row.
    ///
    /// # Panics
    ///
    /// If there is no such row.
    pub fn row(&self, index: usize) -> &[T] {
        &self.values[index * self.columns..][..self.columns]
    }

    /// All values, row after row.
    pub fn as_slice(&self) -> &[T] {
        &self.values
    }

    /// All values, row after row.
    pub fn into_vec(self) -> Vec<T> {
        self.values
    }
}

/// Serialises as a list of rows.
impl<T: Serialize> Serialize for Matrix<T> {
    fn serialize<S: Serializer>(&self, serializer: S) -> std::result::Result<S::Ok, S::Error> {
        serializer.collect_seq((0..self.rows).map(|index| self.row(index)))
    }
}
