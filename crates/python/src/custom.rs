//! A regulariser that is a Python function.

use std::sync::Arc;

use numpy::PyReadonlyArray2;
use pyo3::prelude::*;
use pyo3::types::PyDict;
use unbraid::{Batch, CustomRegulariser, Gradients};

use crate::arrays::{to_array, to_matrix};
use crate::call::Link;

/// The class `Term` of `python/unbraid/_custom.py`.
#[derive(FromPyObject)]
pub struct Custom {
    /// It takes a batch as a dictionary of arrays, and returns a value and four gradients.
    evaluate: Py<PyAny>,
    is_checked: bool,
}

type Code<'py> = Option<PyReadonlyArray2<'py, f64>>;
type Returned<'py> = (
    f64,
    Code<'py>,
    Code<'py>,
    Code<'py>,
    Option<PyReadonlyArray2<'py, f32>>,
);

impl Custom {
    /// The regulariser that calls the function through `link`.
    pub fn linked(self, link: &Arc<Link>) -> CustomRegulariser {
        let (function, link) = (Arc::new(self.evaluate), link.clone());
        let regulariser = CustomRegulariser::new(move |batch| {
            let (function, batch) = (function.clone(), batch.clone());
            link.ask(move |py| call(function.bind(py), batch))
        });
        match self.is_checked {
            true => regulariser,
            false => regulariser.unchecked(),
        }
    }
}

fn call(function: &Bound<PyAny>, batch: Batch) -> PyResult<(f64, Gradients)> {
    let (py, parts) = (function.py(), PyDict::new(function.py()));
    parts.set_item("step", batch.step)?;
    parts.set_item("image_shape", batch.image_shape)?;
    parts.set_item("mean", to_array(py, batch.mean)?)?;
    let log_variance = batch.log_variance.map(|values| to_array(py, values));
    parts.set_item("log_variance", log_variance.transpose()?)?;
    parts.set_item("sample", to_array(py, batch.sample)?)?;
    parts.set_item("inputs", to_array(py, batch.inputs)?)?;
    parts.set_item("reconstructions", to_array(py, batch.reconstructions)?)?;

    let (value, mean, log_variance, sample, reconstructions): Returned =
        function.call1((parts,))?.extract()?;
    let mut gradients = Gradients::default();
    gradients.mean = mean.as_ref().map(to_matrix).transpose()?;
    gradients.log_variance = log_variance.as_ref().map(to_matrix).transpose()?;
    gradients.sample = sample.as_ref().map(to_matrix).transpose()?;
    gradients.reconstructions = reconstructions.as_ref().map(to_matrix).transpose()?;
    Ok((value, gradients))
}
