//! Data sets.

use std::sync::Arc;

use numpy::PyArray2;
use pyo3::prelude::*;
use unbraid::DataOptions;

use crate::arrays::{to_array, to_matrix};
use crate::call::Call;
use crate::errors::raise;
use crate::record::Record;
use crate::score::{Scoring, scores_record};

#[pyclass(frozen)]
pub struct Dataset(unbraid::Dataset);

#[pymethods]
impl Dataset {
    #[new]
    fn new(
        py: Python,
        call: Call,
        source: &str,
        settings: Vec<(String, String)>,
    ) -> PyResult<Self> {
        let mut options = DataOptions::default();
        options.settings = settings;
        call.run(py, |context| {
            unbraid::Dataset::open(source, &options, context).map(Self)
        })
    }

    fn info(&self) -> Record {
        Record::new(self.0.info(), &self.0.info().document())
    }

    fn samples<'py>(
        &self,
        py: Python<'py>,
        rows: Vec<usize>,
    ) -> PyResult<Bound<'py, PyArray2<f32>>> {
        to_array(py, py.detach(|| self.0.samples(&rows)).map_err(raise)?)
    }

    fn factors<'py>(
        &self,
        py: Python<'py>,
        rows: Vec<usize>,
    ) -> PyResult<Bound<'py, PyArray2<f64>>> {
        to_array(py, self.0.factors(&rows).map_err(raise)?)
    }

    fn rows_with(&self, classes: Vec<usize>) -> PyResult<Vec<usize>> {
        self.0.rows_with(&classes).map_err(raise)
    }

    fn score(
        &self,
        py: Python,
        call: Call,
        encoder: Py<PyAny>,
        scoring: Scoring,
    ) -> PyResult<Record> {
        let encoder = Arc::new(encoder);
        call.run_linked(py, |context, link| {
            let encode = |samples| {
                let encoder = encoder.clone();
                link.ask(move |py| {
                    to_matrix(
                        &encoder
                            .bind(py)
                            .call1((to_array(py, samples)?,))?
                            .extract()?,
                    )
                })
            };
            scores_record(&self.0.score(encode, &scoring.options()?, context)?)
        })
    }
}
