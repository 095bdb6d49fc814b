//! Sweeps and comparisons.

use std::collections::BTreeMap;
use std::path::PathBuf;

use pyo3::prelude::*;
use unbraid::{CompareOptions, NamedScores, SweepOptions, TableFormat};

use crate::call::Call;
use crate::record::Record;

#[derive(FromPyObject)]
#[pyo3(from_item_all)]
pub struct Sweeping {
    out: Option<PathBuf>,
    on: String,
    jobs: Option<usize>,
    dry_run: bool,
    max_seeds: Option<usize>,
    settings: Vec<(String, String)>,
    program: Option<PathBuf>,
    python: Option<PathBuf>,
}

#[pyfunction]
pub fn sweep(py: Python, call: Call, file: PathBuf, given: Sweeping) -> PyResult<Record> {
    call.run(py, |context| {
        let mut options = SweepOptions::default();
        (options.on, options.out) = (given.on.parse()?, given.out);
        (options.jobs, options.dry_run) = (given.jobs, given.dry_run);
        (options.max_seeds, options.settings) = (given.max_seeds, given.settings);
        (options.program, options.python) = (given.program, given.python);
        let sweep = unbraid::sweep(file, &options, context)?;
        Ok(Record::new(&sweep, &sweep.document()))
    })
}

#[derive(FromPyObject)]
#[pyo3(from_item_all)]
pub struct Comparing {
    /// The name, the seed and the JSON of each of the scores in memory.
    scores: Vec<(String, u64, String)>,
    baseline: Option<String>,
    metrics: Vec<String>,
    rank: bool,
    by: Vec<String>,
    best: Option<String>,
    verbose: bool,
}

/// Returns the comparison, and what the command prints for it in each format.
#[pyfunction]
pub fn compare(
    py: Python,
    call: Call,
    folders: Vec<PathBuf>,
    given: Comparing,
) -> PyResult<(Record, BTreeMap<&'static str, String>)> {
    let mut options = CompareOptions::default();
    let named = |(name, seed, json)| NamedScores::from_json(name, seed, json);
    options.scores = given.scores.into_iter().map(named).collect();
    (options.baseline, options.metrics) = (given.baseline, given.metrics);
    (options.rank, options.by, options.best) = (given.rank, given.by, given.best);
    call.run(py, |context| {
        let found = unbraid::compare(&folders, &options, context)?;
        let render = |name: &'static str| {
            let format: TableFormat = name.parse()?;
            Ok(match given.verbose {
                true => (name, found.render(format)),
                false => (name, found.render_brief(format)),
            })
        };
        let texts = ["text", "markdown", "latex", "csv"].into_iter().map(render);
        let texts = texts.collect::<unbraid::Result<_>>()?;
        Ok((Record::with_page(&found, &found.document())?, texts))
    })
}
