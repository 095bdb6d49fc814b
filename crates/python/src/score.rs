//! Scoring, and the audit.

use std::path::PathBuf;
use std::sync::Arc;

use pyo3::prelude::*;
use unbraid::{
    AuditOptions, Context, CustomMetric, Factor, ReadOptions, ScoreOptions, Scores, Table,
};

use crate::arrays::{Rows, to_array};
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
    directions: bool,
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
        options.no_directions = !self.directions;
        options.check().map(|()| options)
    }
}

#[derive(FromPyObject)]
#[pyo3(from_item_all)]
pub struct TableOptions {
    id: Option<String>,
    group: Option<String>,
    discrete: Vec<String>,
    continuous: Vec<String>,
    allow_unmatched: bool,
}

impl TableOptions {
    pub fn options(self) -> ReadOptions {
        let mut options = ReadOptions::default();
        (options.id, options.group) = (self.id, self.group);
        options.discrete = self.discrete;
        options.continuous = self.continuous;
        options.allow_unmatched = self.allow_unmatched;
        options
    }
}

pub fn scores_record(scores: &Scores) -> unbraid::Result<Record> {
    Record::with_page(scores, &scores.document())
}

/// `ids` is the source of the rows' ids, if the codes are an array and have any.
#[pyfunction]
pub fn score(
    py: Python,
    call: Call,
    codes: Rows,
    factors: Option<&str>,
    ids: Option<&str>,
    reading: TableOptions,
    scoring: Scoring,
) -> PyResult<Record> {
    let (codes, reading) = (codes.codes()?, reading.options());
    call.run(py, |context| {
        let options = scoring.options()?;
        let table = match codes {
            Ok(codes) => {
                let mut table = Table::new(codes, Vec::new());
                if let Some(factors) = factors {
                    table.read_factors(factors, ids, &reading, context)?;
                }
                table
            }
            Err(source) => Table::read(source, factors, &reading, context)?,
        };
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
    /// The key, definition and function of each custom metric.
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
pub fn audit(py: Python, call: Call, given: Auditing, reading: TableOptions) -> PyResult<Record> {
    let reading = reading.options();
    call.run_linked(py, |context: &Context, link| {
        let mut options = AuditOptions::default();
        let like = given
            .like
            .map(|source| Factor::read_all(&source, &reading, context));
        options.like = like.transpose()?;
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
        Record::with_page(&audit, &audit.document())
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
