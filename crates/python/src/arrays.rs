//! NumPy arrays in and out. Those that come in are C-contiguous, and are borrowed.

use numpy::{Element, PyArray1, PyArray2, PyArrayMethods, PyReadonlyArray2, PyUntypedArrayMethods};
use pyo3::prelude::*;
use unbraid::{Codes, Matrix};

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

/// An array, or the source of a table.
#[derive(FromPyObject)]
pub enum Rows<'py> {
    Array(Floats<'py>),
    Source(String),
}

impl Rows<'_> {
    /// The array as codes, or else `Err` with the source to read.
    pub fn codes(&self) -> PyResult<Result<Codes<'_>, &str>> {
        match self {
            Self::Array(array) => array.codes().map(Ok),
            Self::Source(source) => Ok(Err(source)),
        }
    }
}

pub fn to_array<T: Element>(py: Python<'_>, matrix: Matrix<T>) -> PyResult<Bound<'_, PyArray2<T>>> {
    let shape = [matrix.rows(), matrix.columns()];
    PyArray1::from_vec(py, matrix.into_vec()).reshape(shape)
}

pub fn to_matrix<T: Element + Copy>(array: &PyReadonlyArray2<T>) -> PyResult<Matrix<T>> {
    Matrix::new(array.to_vec()?, array.shape()[1]).map_err(raise)
}
