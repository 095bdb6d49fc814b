//! Training, and trained models.

use std::path::PathBuf;
use std::sync::Arc;

use numpy::datetime::Datetime;
use numpy::datetime::units::Microseconds;
use numpy::{Element, PyArray1, PyArray2, PyReadonlyArray2, PyUntypedArrayMethods};
use pyo3::IntoPyObjectExt;
use pyo3::prelude::*;
use unbraid::{
    Decoded, DecodedColumn, EditOptions, Edited, EditedColumn, EncodeOptions, ExportOptions,
    Matrix, ReportOptions, ResumeOptions, TrainOptions, TraverseOptions,
};

use crate::arrays::{Floats, to_array};
use crate::call::Call;
use crate::custom::Custom;
use crate::errors::{named, raise};
use crate::record::Record;
use crate::score::{Scoring, scores_record};

type Settings = Vec<(String, String)>;

#[derive(FromPyObject)]
#[pyo3(from_item_all)]
pub struct Training {
    preset: Option<String>,
    config: Option<PathBuf>,
    settings: Settings,
    out: Option<PathBuf>,
    report: bool,
    show_rows: bool,
    metrics: Vec<String>,
    or_resume: bool,
}

#[pyfunction]
pub fn train(
    py: Python,
    call: Call,
    given: Training,
    regulariser: Option<Custom>,
) -> PyResult<Record> {
    let mut options = TrainOptions::default();
    (options.preset, options.config, options.settings) =
        (given.preset, given.config, given.settings);
    (options.out, options.report, options.metrics) = (given.out, given.report, given.metrics);
    (options.show_rows, options.or_resume) = (given.show_rows, given.or_resume);
    call.run_linked(py, |context, link| {
        options.custom = regulariser.map(|custom| custom.linked(link));
        let summary = unbraid::train(&options, context)?;
        Ok(Record::new(&summary, &summary.document()))
    })
}

#[pyfunction]
pub fn resume(
    py: Python,
    call: Call,
    path: PathBuf,
    steps: Option<u64>,
    sources: (Option<String>, Option<String>),
    report: (bool, bool),
    regulariser: Option<Custom>,
) -> PyResult<Record> {
    let mut options = ResumeOptions::default();
    options.steps = steps;
    (options.data, options.factors) = sources;
    (options.report, options.show_rows) = report;
    call.run_linked(py, |context, link| {
        options.custom = regulariser.map(|custom| custom.linked(link));
        let summary = unbraid::resume(path, &options, context)?;
        Ok(Record::new(&summary, &summary.document()))
    })
}

#[pyfunction]
pub fn is_run(source: &str) -> bool {
    unbraid::Run::is_named_by(source)
}

#[pyfunction]
pub fn settings_help() -> String {
    unbraid::settings_help()
}

#[derive(FromPyObject)]
#[pyo3(from_item_all)]
pub struct Source {
    data: Option<String>,
    factors: Option<String>,
    settings: Settings,
}

impl Source {
    fn options(self) -> EncodeOptions {
        let mut options = EncodeOptions::default();
        (options.data, options.factors, options.settings) =
            (self.data, self.factors, self.settings);
        options
    }
}

fn unknown() -> PyErr {
    named("Error", "this kind of sample is not known here".into())
}

fn cells(py: Python, column: DecodedColumn) -> PyResult<Py<PyAny>> {
    match column {
        DecodedColumn::Numbers(values) => PyArray1::from_vec(py, values).into_py_any(py),
        DecodedColumn::Dates(instants) => {
            let micros = |instant: i128| Datetime::<Microseconds>::from((instant / 1000) as i64);
            PyArray1::from_iter(py, instants.into_iter().map(micros)).into_py_any(py)
        }
        DecodedColumn::Labels(labels) => labels.into_py_any(py),
        _ => Err(unknown()),
    }
}

#[derive(FromPyObject)]
#[pyo3(from_item_all)]
pub struct Editing {
    data: String,
    moves: Vec<(String, f64)>,
    settings: Settings,
}

impl Editing {
    fn options(&self) -> EditOptions {
        let mut options = EditOptions::default();
        (options.moves, options.settings) = (self.moves.clone(), self.settings.clone());
        options
    }
}

#[pyclass(frozen)]
pub struct Run(Arc<unbraid::Run>);

impl Run {
    fn means<T: Element + Copy + Into<f64> + 'static>(
        &self,
        py: Python,
        call: &Call,
        rows: &PyReadonlyArray2<T>,
    ) -> PyResult<Option<Matrix>> {
        let (run, values, columns) = (self.0.clone(), rows.as_slice()?, rows.shape()[1]);
        if !call.is_brief {
            return call.run(py, |context| run.encode_numbers(values, columns, context));
        }
        let values = values.to_vec();
        call.run_maybe_brief(py, move |context| {
            run.encode_numbers(&values, columns, context)
        })
    }
}

#[pymethods]
impl Run {
    #[new]
    fn new(py: Python, call: Call, path: PathBuf) -> PyResult<Self> {
        call.run(py, |_| unbraid::Run::open(path).map(Arc::new).map(Self))
    }

    #[getter]
    fn step(&self) -> u64 {
        self.0.step()
    }

    #[getter]
    fn latents(&self) -> usize {
        self.0.latents()
    }

    #[getter]
    fn image_shape(&self) -> Option<(usize, usize, usize)> {
        self.0.image_shape().map(Into::into)
    }

    #[getter]
    fn columns(&self) -> Option<Vec<&str>> {
        self.0.columns()
    }

    #[getter]
    fn labels(&self) -> Vec<(&str, Vec<String>)> {
        let labels = self.0.labels().into_iter();
        labels.map(|(name, all)| (name, all.to_vec())).collect()
    }

    fn encode<'py>(
        &self,
        py: Python<'py>,
        call: Call,
        source: Source,
    ) -> PyResult<Bound<'py, PyArray2<f32>>> {
        let run = self.0.clone();
        let encode = move |context: &_| run.encode(&source.options(), context);
        to_array(py, call.run_maybe_brief(py, encode)?.mean)
    }

    /// Returns `None` if the numbers have to go through [`Self::encode`].
    fn encode_numbers<'py>(
        &self,
        py: Python<'py>,
        call: Call,
        rows: Floats,
    ) -> PyResult<Option<Bound<'py, PyArray2<f32>>>> {
        let means = match rows {
            Floats::Single(rows) => self.means(py, &call, &rows)?,
            Floats::Double(rows) => self.means(py, &call, &rows)?,
        };
        means.map(|means| to_array(py, means)).transpose()
    }

    /// Returns a matrix of pixels for a model of images, and a list of columns for one of a table.
    fn decode(&self, py: Python, call: Call, codes: Floats) -> PyResult<Py<PyAny>> {
        let (run, codes) = (self.0.clone(), codes.codes()?.into_owned());
        match call.run_maybe_brief(py, move |context| run.decode(&codes, context))? {
            Decoded::Images(pixels) => to_array(py, pixels)?.into_py_any(py),
            Decoded::Table(all) => all
                .into_iter()
                .map(|column| cells(py, column))
                .collect::<PyResult<Vec<_>>>()?
                .into_py_any(py),
            _ => Err(unknown()),
        }
    }

    /// Returns a matrix of pixels, or for each column of a table its position, its values, and which
    /// of them have changed and are missing.
    fn edit(&self, py: Python, call: Call, given: Editing) -> PyResult<Py<PyAny>> {
        let column = |column: EditedColumn| {
            let [changed, missing] =
                [column.changed, column.missing].map(|all| PyArray1::from_vec(py, all));
            Ok((column.position, cells(py, column.values)?, changed, missing))
        };
        match call.run(py, |context| {
            self.0.edit(&given.data, &given.options(), context)
        })? {
            Edited::Images(pixels) => to_array(py, pixels)?.into_py_any(py),
            Edited::Table(all) => (all.into_iter().map(column))
                .collect::<PyResult<Vec<_>>>()?
                .into_py_any(py),
            _ => Err(unknown()),
        }
    }

    fn edit_to(&self, py: Python, call: Call, given: Editing, out: PathBuf) -> PyResult<()> {
        call.run(py, |context| {
            self.0
                .edit_to(&given.data, out, &given.options(), context)
                .map(drop)
        })
    }

    fn score(&self, py: Python, call: Call, source: Source, scoring: Scoring) -> PyResult<Record> {
        call.run(py, |context| {
            scores_record(
                &self
                    .0
                    .score(&source.options(), &scoring.options()?, context)?,
            )
        })
    }

    fn traverse(
        &self,
        py: Python,
        call: Call,
        out: Option<PathBuf>,
        flows: Vec<String>,
        image: Option<String>,
    ) -> PyResult<Vec<PathBuf>> {
        let mut options = TraverseOptions::default();
        (options.flows, options.image, options.out) = (flows, image, out);
        call.run(py, |context| self.0.traverse(&options, context))
    }

    fn name_flows(&self, names: Settings) -> PyResult<Vec<String>> {
        self.0.name_flows(&names).map_err(raise)
    }

    fn report(&self, py: Python, call: Call, show_rows: bool) -> PyResult<()> {
        let mut options = ReportOptions::default();
        options.show_rows = show_rows;
        call.run(py, |context| {
            self.0.report_with(&options, context).map(drop)
        })
    }

    fn export(&self, py: Python, out: PathBuf) -> PyResult<Vec<PathBuf>> {
        let files = py.detach(|| {
            self.0
                .export(out, &ExportOptions::default(), &Default::default())
        });
        Ok(files
            .map_err(raise)?
            .into_iter()
            .map(|file| file.path)
            .collect())
    }
}
