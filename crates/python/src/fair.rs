//! Fair fits, and the measures of any predictions.

use std::path::PathBuf;

use pyo3::prelude::*;
use unbraid::fair::{
    self, ApplyOptions, Change, CheckOptions, CounterfactualOptions, FitOptions, Input, Model, Move,
};
use unbraid::{ExportOptions, Matrix};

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

    #[getter]
    fn embedder(&self) -> Option<&'static str> {
        self.0.embedder()
    }

    #[getter]
    fn columns(&self) -> Option<Vec<String>> {
        self.0.columns().map(Vec::from)
    }

    #[getter]
    fn labels(&self) -> Vec<(&str, Vec<String>)> {
        let labels = self.0.labels().into_iter();
        labels.map(|(column, all)| (column, all.into())).collect()
    }

    /// The embeddings, the probabilities of the classes, and the decisions.
    fn apply<'py>(
        &self,
        py: Python<'py>,
        call: Call,
        rows: Rows,
        method: String,
        whole: bool,
    ) -> PyResult<(Bound<'py, PyAny>, Bound<'py, PyAny>, Vec<String>)> {
        let (input, options) = (rows.input()?, apply_options(method, whole));
        let applied = call.run(py, |context| self.0.apply(&input, &options, context))?;
        Ok((
            most_precise(py, applied.embeddings, applied.precise_embeddings)?,
            to_array(py, applied.probabilities)?.into_any(),
            applied.predicted,
        ))
    }

    fn invert<'py>(
        &self,
        py: Python<'py>,
        call: Call,
        rows: Floats,
        method: String,
        whole: bool,
    ) -> PyResult<Bound<'py, PyAny>> {
        let (codes, options) = (rows.codes()?, apply_options(method, whole));
        let found = call.run(py, |_| self.0.invert(&codes, &options))?;
        Ok(to_array(py, found)?.into_any())
    }

    /// Flips each row. The `options` are the variable, the class to move to, and the held columns.
    fn counterfactuals<'py>(
        &self,
        py: Python<'py>,
        call: Call,
        rows: Rows,
        method: String,
        options: (Option<String>, Option<String>, Vec<String>),
    ) -> PyResult<Flipped<'py>> {
        let (along, to, hold) = options;
        let (input, mut options) = (rows.input()?, CounterfactualOptions::default());
        (options.along, options.to, options.hold) = (along, to, hold);
        (options.method, options.steps) = (Some(method), vec![Move::Flip]);
        let found = call.run(py, |context| {
            self.0.counterfactuals(&input, &options, context)
        })?;
        let cells = |changes: Vec<Change>| {
            let cell = |change: Change| (change.column, change.from, change.to, change.number);
            changes.into_iter().map(cell).collect()
        };
        Ok(Flipped {
            record: Record::new(&found, &found.document()),
            embeddings: most_precise(py, found.embeddings, found.precise_embeddings)?,
            before: found.before,
            after: found.after,
            failed: found.failed,
            changes: found.changes.into_iter().map(cells).collect(),
        })
    }

    fn export(&self, py: Python, call: Call, out: PathBuf, method: &str) -> PyResult<()> {
        let options = ExportOptions::default();
        call.run(py, |context| {
            self.0
                .export(out, Some(method), &options, context)
                .map(drop)
        })
    }
}

/// The name of a table in memory, or embeddings.
#[derive(FromPyObject)]
enum Rows<'py> {
    Table(String),
    Embeddings(Floats<'py>),
}

impl Rows<'_> {
    fn input(&self) -> PyResult<Input<'_>> {
        Ok(match self {
            Self::Table(name) => Input::Source(name),
            Self::Embeddings(rows) => Input::Codes(rows.codes()?),
        })
    }
}

/// A changed cell's column, its text before and after, and its new number if it is one.
type ChangedCell = (String, String, String, Option<f64>);

#[derive(IntoPyObject)]
struct Flipped<'py> {
    record: Record,
    embeddings: Bound<'py, PyAny>,
    before: Vec<String>,
    after: Vec<String>,
    failed: Vec<bool>,
    changes: Vec<Vec<ChangedCell>>,
}

fn apply_options(method: String, whole: bool) -> ApplyOptions {
    let mut options = ApplyOptions::default();
    (options.method, options.whole) = (Some(method), whole);
    options
}

fn most_precise(py: Python, single: Matrix, double: Option<Matrix<f64>>) -> PyResult<Bound<PyAny>> {
    Ok(match double {
        Some(double) => to_array(py, double)?.into_any(),
        None => to_array(py, single)?.into_any(),
    })
}
