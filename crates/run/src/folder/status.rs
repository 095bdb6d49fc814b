//! `status.json`: how far a run has come.

use std::path::Path;

use serde::{Deserialize, Serialize};
use unbraid_core::run_files::STATUS;
use unbraid_core::{Error, FORMAT, Result, files};

use super::Folder;

/// How training last ended, if it has.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum State {
    /// It is training, or its process was killed.
    Running,
    /// It was stopped, or failed, and can be resumed.
    Interrupted,
    /// A loss or a weight stopped being finite.
    Diverged,
    /// It took all its steps.
    Done,
}

/// The contents of `status.json`.
#[derive(Serialize, Deserialize)]
pub struct Status {
    format: u64,
    /// The state of training.
    pub state: State,
    /// The step of the checkpoint.
    pub step: u64,
    /// The total of steps.
    pub steps: u64,
    /// Why training stopped early.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error: Option<String>,
}

impl Status {
    /// A status with no error.
    pub fn new(state: State, step: u64, steps: u64) -> Self {
        Self {
            format: FORMAT,
            state,
            step,
            steps,
            error: None,
        }
    }

    /// The same status, with `error` as its reason.
    pub fn because(self, error: &Error) -> Self {
        let error = Some(error.for_storing());
        Self { error, ..self }
    }

    /// Replaces the status in `folder`.
    pub fn write(&self, folder: &Folder) -> Result<()> {
        files::write_json(&folder.file(STATUS), self)
    }
}

/// The status of the run in the folder `run`. `None` if the file is missing or unreadable.
pub fn read(run: &Path) -> Option<Status> {
    serde_json::from_slice(&std::fs::read(run.join(STATUS)).ok()?).ok()
}

pub(crate) fn has_diverged(run: &Path) -> bool {
    read(run).is_some_and(|status| status.state == State::Diverged)
}
