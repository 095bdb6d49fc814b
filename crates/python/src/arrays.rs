//! NumPy arrays in and out. Those that come in are C-contiguous, and are borrowed.

use numpy::{
    Element, PyArray1, PyArray2, PyArrayMethods, PyReadonlyArray1, PyReadonlyArray2,
    PyUntypedArrayMethods,
};
use pyo3::prelude::*;
use unbraid::{Codes, Column, Matrix};

use crate::errors::raise;

#[derive(FromPyObject)]
pub enum Floats<'py> {
    Single(PyReadonlyArray2<'py, f32>),
    Double(PyReadonlyArray2<'py, f64>),
}

impl Floats<'_> {
    pub fn codes(&self) -> PyResult<Codes<'_>> {
        let codes = match self {
            Self::Single(array) => Codes::from_f32(array.as_slice()?, array.shape()[1]),
            Self::Double(array) => Codes::from_f64(array.as_slice()?, array.shape()[1]),
        };
        codes.map_err(raise)
    }
}

#[derive(FromPyObject)]
pub enum Cells<'py> {
    Numbers(PyReadonlyArray1<'py, f64>),
    Text(Vec<String>),
}

/// A name if it has one, the cells, and whether they are declared to be classes.
pub type GivenColumn<'py> = (Option<String>, Cells<'py>, bool);

pub fn columns(given: Vec<GivenColumn>) -> PyResult<Vec<Column>> {
    let column = |(name, cells, categorical): GivenColumn| {
        let mut column = match cells {
            Cells::Numbers(values) => Column::numbers(values.to_vec()?),
            Cells::Text(cells) => Column::text(cells),
        };
        (column.name, column.categorical) = (name, categorical);
        Ok(column)
    };
    given.into_iter().map(column).collect()
}

pub fn to_array<T: Element>(py: Python<'_>, matrix: Matrix<T>) -> PyResult<Bound<'_, PyArray2<T>>> {
    let shape = [matrix.rows(), matrix.columns()];
    PyArray1::from_vec(py, matrix.into_vec()).reshape(shape)
}

pub fn to_matrix<T: Element + Copy>(array: &PyReadonlyArray2<T>) -> PyResult<Matrix<T>> {
    Matrix::new(array.to_vec()?, array.shape()[1]).map_err(raise)
}
