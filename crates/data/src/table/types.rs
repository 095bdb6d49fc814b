//! What the table reader takes and gives.

use ndarray::Array2;

/// Choices that overrule what the reader would infer. Each is named after its flag.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct TableOptions {
    /// The column that identifies rows, or `none` to pair rows by position.
    pub id: Option<String>,
    /// Whether a sample whose id the factors lack is unlabelled, and a label of no sample is dropped.
    pub allow_unmatched: bool,
    /// The column, in either table, whose equal values mark rows that belong together.
    pub group: Option<String>,
    /// Factors to read as classes. A `*` stands for any text.
    pub discrete: Vec<String>,
    /// Factors to read as measurements. A `*` stands for any text.
    pub continuous: Vec<String>,
    /// Whether the codes, the factors or both have their samples in columns.
    pub transpose: bool,
    /// If there are any, the only factors to read, as classes. Each has some names to try in turn.
    pub only: Vec<Vec<String>>,
}

/// Numbers of shape (rows, columns), in row-major order.
#[derive(Clone, Debug, PartialEq)]
pub enum Matrix {
    /// From types that `f32` holds exactly: floats of up to 32 bits and integers of up to 16.
    F32(Array2<f32>),
    /// From wider types, and from text.
    F64(Array2<f64>),
}

impl Matrix {
    /// Rows and columns.
    pub fn dim(&self) -> (usize, usize) {
        match self {
            Self::F32(values) => values.dim(),
            Self::F64(values) => values.dim(),
        }
    }

    pub(crate) fn get(&self, row: usize, column: usize) -> f64 {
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
}

/// Codes, all finite, in the order of their file.
#[derive(Clone, Debug, PartialEq)]
pub struct Codes {
    /// One row for each sample and one column for each latent.
    pub values: Matrix,
    /// The latents' names, if the file has them.
    pub names: Option<Vec<String>>,
    /// Each row's id, if the file has them.
    pub ids: Option<Vec<String>>,
}

/// One factor, with a value for each row of the codes.
#[derive(Clone, Debug, PartialEq)]
pub struct FactorColumn {
    /// The column's name, or `factor_0`, `factor_1` and so on.
    pub name: String,
    /// How the values are to be read.
    pub kind: ColumnKind,
    /// The file's own numbers, or for text the position in `labels`. NaN marks a gap.
    pub values: Vec<f64>,
    /// The classes, in rising order of their values. Empty for a continuous factor.
    pub labels: Vec<String>,
}

/// How a [`FactorColumn`] is to be read.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ColumnKind {
    /// Each distinct number is a class.
    Discrete,
    /// Classes of text, whose order means nothing.
    Nominal,
    /// Measurements.
    Continuous,
}

/// Codes and their factors, row for row.
#[derive(Clone, Debug, PartialEq)]
pub struct Labelled {
    /// The codes, whose order the factors and groups follow.
    pub codes: Codes,
    /// At least one factor.
    pub factors: Vec<FactorColumn>,
    /// Each row's group, numbered from 0 in order of appearance, if a group column was named.
    pub groups: Option<Vec<usize>>,
    /// Whether rows were paired by position although one table has ids that are not sorted.
    pub order_in_doubt: bool,
}

/// Points and their images under a map, row for row and all finite.
#[derive(Clone, Debug, PartialEq)]
pub struct Mapped {
    /// The points, in the order of their file.
    pub x: Matrix,
    /// Their images.
    pub y: Matrix,
    /// As in [`Labelled`].
    pub order_in_doubt: bool,
}

/// Named, typed columns of one length.
#[derive(Clone, Debug, PartialEq)]
pub struct Table {
    /// The number of rows.
    pub rows: usize,
    /// The columns, without the row names.
    pub columns: Vec<Column>,
    /// The row names, if the file has them.
    pub ids: Option<Vec<String>>,
}

/// One column of a [`Table`].
#[derive(Clone, Debug, PartialEq)]
pub struct Column {
    /// Its name, which no other column has, or its position from 0 if the file names none.
    pub name: String,
    /// One value for each row.
    pub values: Values,
}

/// The cells of one column.
#[derive(Clone, Debug, PartialEq)]
pub enum Values {
    /// NaN marks a gap.
    Numbers(Vec<f64>),
    /// The empty string marks a gap.
    Text(Vec<String>),
}
