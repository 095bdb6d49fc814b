//! Variants of a sweep that another program trains: a Python function or a shell command.
//!
//! The program runs as a child process, and leaves a code for every sample. Those codes are stored
//! in the run's folder and scored as a run's own would be, so new metrics need no new training.

mod child;
mod custom_loss;
mod inputs;
mod job;
mod template;
mod variant;

use std::path::Path;

use serde::{Deserialize, Serialize};
use unbraid_core::{Context, Error, Result};

pub(crate) use custom_loss::LossJob;
pub(crate) use job::Job;
pub(crate) use variant::{OutsideVariant, Program, RECORD, Record, data_config, is_about_data};

/// A run that trains in a child process.
#[derive(Serialize, Deserialize)]
#[serde(untagged)]
pub(crate) enum ChildJob {
    Model(Job),
    Loss(LossJob),
}

impl ChildJob {
    /// Checks the Python that it needs. `None` if it needs none.
    pub fn check_python(&self) -> Option<Result<()>> {
        let (python, directory) = match self {
            Self::Model(job) if matches!(job.variant.program, Program::Command(_)) => return None,
            Self::Model(job) => (&job.python, &job.directory),
            Self::Loss(job) => (&job.python, &job.directory),
        };
        Some(child::check_python(python.as_deref(), directory))
    }

    /// Starts or finishes the run in `path`.
    pub fn finish(&self, path: &Path, context: &Context) -> Result<()> {
        match self {
            Self::Model(job) => job.finish(path, context).map(drop),
            Self::Loss(job) => job.finish(path, context),
        }
    }
}

/// Does the `job` that a sweep printed or submitted, in the run's folder `out`.
pub fn run_outside_job(job: &str, out: &Path, context: &Context) -> Result<()> {
    let job: ChildJob = serde_json::from_str(job).map_err(|_| {
        let message =
            "this is not a job that `unbraid sweep` wrote; print it again with --on print";
        Error::Setting(message.into())
    })?;
    job.finish(out, context)
}
