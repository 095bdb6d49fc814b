//! The options of a sweep, and the state of its runs.

use std::path::PathBuf;
use std::str::FromStr;

use serde::Serialize;
use unbraid_core::{Error, Result};

/// Settings of [`sweep`](crate::sweep).
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct SweepOptions {
    /// What trains the runs.
    pub on: Engine,
    /// The sweep's folder; by default the file's name, under `runs`.
    pub out: Option<PathBuf>,
    /// Runs to train at once on this machine; by default one for each thread.
    pub jobs: Option<usize>,
    /// Settings that override the file's in every run, as for a small trial.
    pub settings: Vec<(String, String)>,
    /// How many of each variant's seeds to take; by default all.
    pub max_seeds: Option<usize>,
    /// Whether to check and estimate only.
    pub dry_run: bool,
    /// The `unbraid` program that Slurm's tasks call; by default the one on their `PATH`.
    pub program: Option<PathBuf>,
    /// The interpreter for variants that are Python functions. By default it is the one that the
    /// variable `UNBRAID_PYTHON` names, or else `python3`.
    pub python: Option<PathBuf>,
}

/// What trains a sweep's runs.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Engine {
    /// This process.
    #[default]
    Local,
    /// Slurm job arrays, which the call submits without waiting for them.
    Slurm,
    /// Nothing is trained. The caller runs each run's [command](SweepRun::command).
    Print,
}

impl FromStr for Engine {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        match name {
            "local" => Ok(Self::Local),
            "slurm" => Ok(Self::Slurm),
            "print" => Ok(Self::Print),
            _ => Err(Error::Setting(format!(
                "a sweep runs on local, slurm or print, not '{name}'"
            ))),
        }
    }
}

/// A sweep as the call left it. It serialises as the output of `unbraid sweep --json`.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Sweep {
    pub(super) format: u64,
    /// Its folder.
    #[serde(serialize_with = "unbraid_core::files::lossy")]
    pub out: PathBuf,
    /// The estimated time of training and scoring that was left when the call began, on one core of
    /// this machine. It leaves out the training of variants that are functions or commands.
    pub estimated_core_seconds: Option<f64>,
    /// The id of the job array that the call submitted, if it submitted one.
    pub jobs: Vec<String>,
    /// In the order of the file.
    pub runs: Vec<SweepRun>,
}

/// One run of a sweep.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct SweepRun {
    /// Its variant and its point in the grid, such as `gmg/beta=2`.
    pub name: String,
    /// Its seed.
    pub seed: u64,
    /// Its folder.
    #[serde(serialize_with = "unbraid_core::files::lossy")]
    pub run: PathBuf,
    /// Its state.
    pub state: RunState,
    /// Why it failed or diverged.
    pub error: Option<String>,
    /// A line for a POSIX shell that starts the run, or finishes it.
    pub command: String,
}

/// The state of a run in a sweep.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum RunState {
    /// Not begun, or not finished.
    Pending,
    /// Waiting or running on Slurm.
    Queued,
    /// Trained and scored.
    Done,
    /// Training diverged. It is not retried, since it would diverge again.
    Diverged,
    /// Its last attempt ended in an error. The next call tries again.
    Failed,
}

impl RunState {
    /// Whether the next call would start it.
    pub fn is_due(self) -> bool {
        matches!(self, Self::Pending | Self::Failed)
    }
}
