//! Fair fits, and the measures of any predictions.

use std::path::PathBuf;

use pyo3::prelude::*;
use unbraid::fair::{self, ApplyOptions, CheckOptions, FitOptions, Input, Model};

use crate::arrays::{Floats, to_array};
use crate::call::Call;
use crate::record::Record;

#[pyfunction]
pub fn fair_fit(
    py: Python,
    call: Call,
    settings: Vec<(String, String)>,
    out: PathBuf,
) -> PyResult<Record> {
    let mut options = FitOptions::default().out(out);
    options.settings = settings;
    call.run(py, |context| {
        let fit = fair::fit(&options, context)?;
        Ok(Record::new(&fit, &fit.document()))
    })
}

#[pyfunction]
pub fn fair_check(
    py: Python,
    call: Call,
    source: &str,
    target: &str,
    predicted: &str,
    sensitive: Vec<String>,
) -> PyResult<Record> {
    call.run(py, |context| {
        let check = fair::check(
            source,
            &CheckOptions::new(target, predicted, &sensitive),
            context,
        )?;
        Ok(Record::new(&check, &check.document()))
    })
}

#[pyclass(frozen)]
pub struct FairModel(Model);

#[pymethods]
impl FairModel {
    #[new]
    fn new(py: Python, call: Call, path: PathBuf) -> PyResult<Self> {
        call.run(py, |_| Model::open(path).map(Self))
    }

    #[getter]
    fn classes(&self) -> Vec<String> {
        self.0.classes().into()
    }

    /// The embeddings, and the probabilities of the classes.
    fn apply<'py>(
        &self,
        py: Python<'py>,
        call: Call,
        rows: Floats,
        method: String,
    ) -> PyResult<[Bound<'py, PyAny>; 2]> {
        let (input, mut options) = (Input::Codes(rows.codes()?), ApplyOptions::default());
        options.method = Some(method);
        let applied = call.run(py, |context| self.0.apply(&input, &options, context))?;
        Ok([
            match applied.precise_embeddings {
                Some(precise) => to_array(py, precise)?.into_any(),
                None => to_array(py, applied.embeddings)?.into_any(),
            },
            to_array(py, applied.probabilities)?.into_any(),
        ])
    }
}
