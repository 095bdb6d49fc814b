//! One of our own runs whose custom regulariser is a Python function. Python trains it, in a process
//! of its own, and leaves an ordinary run folder.

use std::fs;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use serde_json::json;
use unbraid_core::run_files::ERROR;
use unbraid_core::{Context, Error, Result, Stage};
use unbraid_run::folder::status::{self, State};
use unbraid_run::train::record_error;

use super::child;

/// All that is needed to do one such run, on any machine that sees the same files.
#[derive(Serialize, Deserialize)]
pub(crate) struct LossJob {
    /// `FILE.py:FUNCTION` or `MODULE:FUNCTION`.
    pub function: String,
    /// The run's settings, as on a command line.
    pub settings: Vec<(String, String)>,
    /// The metrics to compute. If there are none, the run gets a report.
    pub metrics: Vec<String>,
    pub is_on_gpu: bool,
    /// The folder in which Python runs, which is that of the sweep's file.
    pub directory: PathBuf,
    pub python: Option<PathBuf>,
}

impl LossJob {
    /// Starts or finishes the run in `path`. What Python prints goes to a `.log` beside that folder.
    pub fn finish(&self, path: &Path, context: &Context) -> Result<()> {
        let path = &std::path::absolute(path).map_err(Error::reading(path))?;
        let (group, log) = (
            path.parent().unwrap_or(path),
            path.with_added_extension("log"),
        );
        fs::create_dir_all(group).map_err(Error::writing(group))?;
        let _ = fs::remove_file(path.join(ERROR));
        let request = json!({
            "function": self.function,
            "settings": self.settings,
            "metrics": self.metrics,
            "device": if self.is_on_gpu { "gpu" } else { "cpu" },
            "out": path.to_string_lossy(),
        });
        let mut command = child::python(
            self.python.as_deref(),
            "_loss_job",
            request.to_string().into(),
        );
        let train = || child::run_logged(&mut command, &self.directory, &log, context);
        let outcome =
            unbraid_run::pool::install(context, || context.stage(Stage::Training, 0, 1, train));
        let has_diverged = status::read(path).is_some_and(|found| found.state == State::Diverged);
        outcome.inspect_err(|error| {
            if !has_diverged {
                record_error(path, error);
            }
        })
    }
}
