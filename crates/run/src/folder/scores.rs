//! `scores.json`: a run's scores, with its diagnosis.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use serde::{Deserialize, Serialize};
use unbraid_core::run_files::SCORES;
use unbraid_core::{Result, files};
use unbraid_metrics::{Protocol, Scores};

use crate::edit::factors::FactorAxes;

/// What is read back from `scores.json`, or from a file of the same form such as `flows.json`.
#[derive(Deserialize)]
pub struct StoredScores {
    /// The version of the file.
    #[serde(default)]
    pub format: u64,
    metrics: BTreeMap<String, StoredValue>,
    #[serde(default)]
    factors: Vec<serde_json::Value>,
    /// The number of samples that were scored. Only scores of codes have it.
    pub rows: Option<usize>,
    /// How the codes were scored. Earlier versions did not store it.
    pub protocol: Option<Protocol>,
    /// The names of what went wrong in training.
    #[serde(default)]
    pub diagnosis: Vec<String>,
    /// The metrics that were requested with `--metrics`, if the run has no report.
    asked: Option<BTreeSet<String>>,
}

/// One entry of the `metrics` of such a file.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct StoredValue {
    pub value: Option<f64>,
}

impl StoredScores {
    /// Reads the file at `path`, if it exists. `advice` says how to repair a damaged one.
    pub fn read(path: &Path, advice: &str) -> Result<Option<Self>> {
        files::read_json(path, advice)
    }

    /// The values that are defined, by key.
    pub fn values(&self) -> impl Iterator<Item = (String, f64)> {
        (self.metrics.iter()).filter_map(|(key, stored)| Some((key.clone(), stored.value?)))
    }

    /// The factors that were scored.
    pub fn factor_names(&self) -> Vec<String> {
        let names = self
            .factors
            .iter()
            .filter_map(|factor| factor["name"].as_str());
        names.map(String::from).collect()
    }
}

/// Writes `scores.json`. `asked` lists the requested metrics, if they replace the report.
pub(crate) fn write(
    run: &Path,
    scores: &Scores,
    diagnosis: &[&str],
    asked: Option<&[String]>,
    axes: Option<&FactorAxes>,
) -> Result<()> {
    let mut record = serde_json::to_value(scores).expect("scores are plain data");
    record["diagnosis"] = diagnosis.into();
    if let Some(asked) = asked {
        record["asked"] = asked.into();
    }
    if let Some(axes) = axes {
        record["axes"] = serde_json::json!(axes);
    }
    files::write_json(&run.join(SCORES), &record)
}

/// The metrics that were requested for `run`. `None` if its scores are those of a report.
pub(crate) fn asked(run: &Path) -> Option<BTreeSet<String>> {
    StoredScores::read(&run.join(SCORES), "").ok()??.asked
}

/// The latent that follows each factor of `run`, if its report has stored that.
pub(crate) fn axes(run: &Path) -> Option<FactorAxes> {
    let mut record: serde_json::Value =
        serde_json::from_slice(&std::fs::read(run.join(SCORES)).ok()?).ok()?;
    serde_json::from_value(record.get_mut("axes")?.take()).ok()
}
