//! Scoring, and the audit.

use std::path::PathBuf;
use std::sync::Arc;

use pyo3::prelude::*;
use unbraid::{
    AuditOptions, Context, CustomMetric, Factor, ReadOptions, ScoreOptions, Scores, Table,
    TableFormat,
};

use crate::arrays::{Floats, GivenColumn, columns, to_array};
use crate::call::{Call, Link};
use crate::record::Record;

#[derive(FromPyObject)]
#[pyo3(from_item_all)]
pub struct Scoring {
    metrics: Vec<String>,
    split: String,
    seed: Option<u64>,
    resamples: Option<usize>,
    exact: bool,
    discrete_latents: bool,
}

impl Scoring {
    pub fn options(self) -> unbraid::Result<ScoreOptions> {
        let mut options = ScoreOptions::default();
        options.metrics = self.metrics;
        options.split = self.split.parse()?;
        options.seed = self.seed;
        options.resamples = self.resamples;
        options.exact = self.exact;
        options.discrete_latents = self.discrete_latents;
        options.check().map(|()| options)
    }
}

#[derive(FromPyObject)]
#[pyo3(from_item_all)]
pub struct Reading {
    group: Option<String>,
    discrete: Vec<String>,
    continuous: Vec<String>,
    allow_unmatched: bool,
}

impl Reading {
    fn options(self) -> ReadOptions {
        let mut options = ReadOptions::default();
        options.group = self.group;
        options.discrete = self.discrete;
        options.continuous = self.continuous;
        options.allow_unmatched = self.allow_unmatched;
        options
    }
}

pub fn scores_record(scores: &Scores) -> unbraid::Result<Record> {
    let page = scores.to_html("Codes against their factors")?;
    Ok(Record::new(
        scores,
        unbraid_cli::scores_text(scores),
        Some(page),
    ))
}

/// Codes in memory, with what goes with them.
#[derive(FromPyObject)]
#[pyo3(from_item_all)]
pub struct Given<'py> {
    codes: Floats<'py>,
    names: Option<Vec<String>>,
    factors: Vec<GivenColumn<'py>>,
    groups: Option<Vec<usize>>,
}

#[pyfunction]
pub fn score_arrays(
    py: Python,
    call: Call,
    given: Given,
    reading: Reading,
    scoring: Scoring,
) -> PyResult<Record> {
    let mut table = Table::new(given.codes.codes()?, Vec::new());
    (table.latent_names, table.groups) = (given.names, given.groups);
    let columns = columns(given.factors)?;
    call.run(py, |context| {
        let options = scoring.options()?;
        if !columns.is_empty() {
            table.add_factors(columns, &reading.options(), context)?;
        }
        scores_record(&unbraid::score(&table, &options, context)?)
    })
}

#[pyfunction]
pub fn score_files(
    py: Python,
    call: Call,
    codes: &str,
    factors: Option<&str>,
    reading: Reading,
    scoring: Scoring,
) -> PyResult<Record> {
    call.run(py, |context| {
        let options = scoring.options()?;
        let table = Table::read(codes, factors, &reading.options(), context)?;
        scores_record(&unbraid::score(&table, &options, context)?)
    })
}

/// Each metric's key, title and meaning.
#[pyfunction]
pub fn metrics() -> Vec<[&'static str; 3]> {
    let all = unbraid::metrics().into_iter();
    all.map(|metric| [metric.key, metric.title, metric.meaning])
        .collect()
}

#[derive(FromPyObject)]
#[pyo3(from_item_all)]
pub struct Auditing {
    like: Option<String>,
    metrics: Vec<String>,
    /// Each one's key, definition and function.
    custom: Vec<(String, String, Py<PyAny>)>,
    cases: Vec<String>,
    rows: Option<usize>,
    seed: u64,
    definition: Option<String>,
    high: Option<f64>,
    low: Option<f64>,
    full: bool,
    export: Option<PathBuf>,
}

#[pyfunction]
pub fn audit(
    py: Python,
    call: Call,
    given: Auditing,
    like: Option<Vec<GivenColumn>>,
    reading: Reading,
) -> PyResult<Record> {
    let (like, reading) = (like.map(columns).transpose()?, reading.options());
    call.run_linked(py, |context: &Context, link| {
        let mut options = AuditOptions::default();
        options.like = match (given.like, like) {
            (Some(source), _) => Some(Factor::read_all(&source, &reading, context)?),
            (None, columns) => columns
                .map(|all| Factor::infer_all(all, &reading, context))
                .transpose()?,
        };
        for (key, definition, function) in given.custom {
            let metric = custom_metric(&key, definition.parse()?, function, link.clone());
            options.custom.push(metric);
        }
        (options.metrics, options.cases) = (given.metrics, given.cases);
        (options.rows, options.seed) = (given.rows, given.seed);
        options.definition = given.definition.map(|name| name.parse()).transpose()?;
        options.high = given.high.unwrap_or(options.high);
        options.low = given.low.unwrap_or(options.low);
        (options.full, options.export) = (given.full, given.export);
        let audit = unbraid::audit(&options, context)?;
        Ok(Record::new(
            &audit,
            audit.render(TableFormat::Text),
            Some(audit.to_html()?),
        ))
    })
}

fn custom_metric(
    key: &str,
    definition: unbraid::Definition,
    function: Py<PyAny>,
    link: Arc<Link>,
) -> CustomMetric {
    let function = Arc::new(function);
    CustomMetric::new(key, definition, move |codes, factors| {
        let (function, codes) = (function.clone(), codes.clone());
        let values = (0..codes.rows()).flat_map(|row| factors.iter().map(move |v| v.values()[row]));
        let factors = unbraid::Matrix::new(values.collect(), factors.len())?;
        link.ask(move |py| {
            function
                .call1(py, (to_array(py, codes)?, to_array(py, factors)?))?
                .extract(py)
        })
    })
}
