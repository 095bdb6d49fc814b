//! `scores.json`: a run's scores, and what only a run can add to them.

use std::collections::BTreeSet;
use std::path::Path;

use unbraid_core::run_files::SCORES;
use unbraid_core::{Result, files};
use unbraid_metrics::Scores;

use crate::run::Fault;

const ASKED: &str = "asked";

/// `asked` is given if there is no report of these scores.
pub(crate) fn write(
    run: &Path,
    scores: &Scores,
    faults: &[Fault],
    asked: Option<&[String]>,
) -> Result<()> {
    let mut record = serde_json::to_value(scores).expect("scores are plain data");
    record["diagnosis"] = faults.iter().map(|fault| fault.name).collect();
    if let Some(asked) = asked {
        record[ASKED] = asked.into();
    }
    files::write_json(&run.join(SCORES), &record)
}

/// The metrics that `run` was last scored on, unless that was for its report.
pub(crate) fn asked(run: &Path) -> Option<BTreeSet<String>> {
    let bytes = std::fs::read(run.join(SCORES)).ok()?;
    let mut record: serde_json::Value = serde_json::from_slice(&bytes).ok()?;
    serde_json::from_value(record.get_mut(ASKED)?.take()).ok()
}
