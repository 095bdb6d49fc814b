//! `status.json`: how far a run has come.

use std::path::Path;

use serde::Serialize;

use super::{Folder, STATUS};
use crate::{FORMAT, Result, files};

#[derive(Clone, Copy, Serialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum State {
    /// Also what a killed process leaves behind.
    Running,
    Interrupted,
    Diverged,
    Done,
}

#[derive(Serialize)]
pub(crate) struct Status {
    format: u64,
    state: State,
    /// The step of the checkpoint.
    step: u64,
    steps: u64,
    #[serde(skip_serializing_if = "Option::is_none")]
    error: Option<String>,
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

    pub fn because(self, error: &impl ToString) -> Self {
        let error = Some(error.to_string());
        Self { error, ..self }
    }

    pub fn write(&self, folder: &Folder) -> Result<()> {
        files::write_json(&folder.file(STATUS), self)
    }
}

/// A status that cannot be read says nothing.
pub(crate) fn has_diverged(run: &Path) -> bool {
    let bytes = std::fs::read(run.join(STATUS)).unwrap_or_default();
    serde_json::from_slice(&bytes)
        .is_ok_and(|status: serde_json::Value| status["state"] == "diverged")
}
