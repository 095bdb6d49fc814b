//! Many numeric columns in one block.

use ndarray::{Array2, Axis};

/// Numbers of shape (rows, columns), in row-major order.
#[derive(Clone, Debug, PartialEq)]
pub enum Matrix {
    /// For types that `f32` holds exactly: floats of up to 32 bits and integers of up to 16.
    F32(Array2<f32>),
    /// For wider types, and for text.
    F64(Array2<f64>),
}

impl Matrix {
    /// The numbers of rows and of columns.
    pub fn dim(&self) -> (usize, usize) {
        match self {
            Self::F32(values) => values.dim(),
            Self::F64(values) => values.dim(),
        }
    }

    /// One number.
    #[inline]
    pub fn get(&self, row: usize, column: usize) -> f64 {
        match self {
            Self::F32(values) => values[(row, column)].into(),
            Self::F64(values) => values[(row, column)],
        }
    }

    /// The same numbers in double precision.
    pub fn into_f64(self) -> Array2<f64> {
        match self {
            Self::F32(values) => values.mapv(f64::from),
            Self::F64(values) => values,
        }
    }

    pub(crate) fn take(&self, rows: &[usize]) -> Self {
        match self {
            Self::F32(values) => Self::F32(values.select(Axis(0), rows)),
            Self::F64(values) => Self::F64(values.select(Axis(0), rows)),
        }
    }

    /// The row-major index of the first number that is not finite.
    pub(crate) fn first_flaw(&self) -> Option<usize> {
        match self {
            Self::F32(values) => values.as_slice()?.iter().position(|x| !x.is_finite()),
            Self::F64(values) => values.as_slice()?.iter().position(|x| !x.is_finite()),
        }
    }
}
