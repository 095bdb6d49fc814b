//! `status.json`: how far a run has come.

use std::path::Path;

use serde::{Deserialize, Serialize};
use unbraid_core::run_files::STATUS;
use unbraid_core::{Error, FORMAT, Result, files};

use super::Folder;

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum State {
    /// Also what a killed process leaves behind.
    Running,
    Interrupted,
    Diverged,
    Done,
}

#[derive(Serialize, Deserialize)]
pub struct Status {
    format: u64,
    pub state: State,
    /// The step of the checkpoint.
    pub step: u64,
    pub steps: u64,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error: Option<String>,
}

impl Status {
    pub fn new(state: State, step: u64, steps: u64) -> Self {
        Self {
            format: FORMAT,
            state,
            step,
            steps,
            error: None,
        }
    }

    pub fn because(self, error: &Error) -> Self {
        let error = Some(error.for_storing());
        Self { error, ..self }
    }

    pub fn write(&self, folder: &Folder) -> Result<()> {
        files::write_json(&folder.file(STATUS), self)
    }
}

/// A status that cannot be read says nothing.
pub fn read(run: &Path) -> Option<Status> {
    serde_json::from_slice(&std::fs::read(run.join(STATUS)).ok()?).ok()
}

pub(crate) fn has_diverged(run: &Path) -> bool {
    read(run).is_some_and(|status| status.state == State::Diverged)
}
