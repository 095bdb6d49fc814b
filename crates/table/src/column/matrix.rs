//! Many numeric columns in one block.

use ndarray::{Array2, Axis, s};

use super::sparse::SparseMatrix;

/// Numbers of shape (rows, columns), in row-major order.
#[derive(Clone, Debug, PartialEq)]
pub enum Matrix {
    /// For types that `f32` holds exactly: floats of up to 32 bits and integers of up to 16.
    F32(Array2<f32>),
    /// For wider types, and for text.
    F64(Array2<f64>),
    /// For samples that their file stores sparsely. Codes are always dense.
    Sparse(SparseMatrix),
}

impl Matrix {
    /// The numbers of rows and of columns.
    pub fn dim(&self) -> (usize, usize) {
        match self {
            Self::F32(values) => values.dim(),
            Self::F64(values) => values.dim(),
            Self::Sparse(values) => values.dim(),
        }
    }

    /// Whether the file's type is one that `f32` holds exactly.
    pub fn is_single(&self) -> bool {
        match self {
            Self::F32(_) => true,
            Self::F64(_) => false,
            Self::Sparse(values) => values.is_single(),
        }
    }

    /// One number.
    #[inline]
    pub fn get(&self, row: usize, column: usize) -> f64 {
        match self {
            Self::F32(values) => values[(row, column)].into(),
            Self::F64(values) => values[(row, column)],
            Self::Sparse(values) => values.get(row, column),
        }
    }

    /// Fills `out` with the numbers of a row, from the column `first` on.
    pub fn write_row(&self, row: usize, first: usize, out: &mut [f64]) {
        let part = s![row, first..first + out.len()];
        let mut dense = ndarray::aview_mut1(out);
        match self {
            Self::F32(values) => dense.zip_mut_with(&values.slice(part), |to, &x| *to = x.into()),
            Self::F64(values) => dense.assign(&values.slice(part)),
            Self::Sparse(values) => values.write_row(row, first, out),
        }
    }

    /// Calls `visit` with the column and the value of each number of a row that is not zero.
    pub fn each_nonzero(&self, row: usize, mut visit: impl FnMut(usize, f64)) {
        let unless_zero = |(column, value): (usize, f64)| {
            if value != 0.0 {
                visit(column, value);
            }
        };
        match self {
            Self::F32(values) => (0..)
                .zip(values.row(row).iter().map(|&x| x.into()))
                .for_each(unless_zero),
            Self::F64(values) => (0..)
                .zip(values.row(row).iter().copied())
                .for_each(unless_zero),
            Self::Sparse(values) => values.cells(row, 0).for_each(unless_zero),
        }
    }

    /// The same numbers in double precision.
    pub fn into_f64(self) -> Array2<f64> {
        match self {
            Self::F32(values) => values.mapv(f64::from),
            Self::F64(values) => values,
            Self::Sparse(_) => Array2::from_shape_fn(self.dim(), |(row, at)| self.get(row, at)),
        }
    }

    pub(crate) fn take(&self, rows: &[usize]) -> Self {
        match self {
            Self::F32(values) => Self::F32(values.select(Axis(0), rows)),
            Self::F64(values) => Self::F64(values.select(Axis(0), rows)),
            Self::Sparse(_) => unreachable!("samples keep their order, and only text loses rows"),
        }
    }

    /// The row-major index of the first number that is not finite.
    pub(crate) fn first_flaw(&self) -> Option<usize> {
        match self {
            Self::F32(values) => values.as_slice()?.iter().position(|x| !x.is_finite()),
            Self::F64(values) => values.as_slice()?.iter().position(|x| !x.is_finite()),
            Self::Sparse(_) => unreachable!("codes are dense"),
        }
    }
}
