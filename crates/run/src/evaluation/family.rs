//! What a family of methods adds to the evaluation of a run, beyond the scores of its codes.

use std::any::Any;
use std::fmt;
use std::sync::Arc;

use serde_json::{Map, Value};
use unbraid_core::{Context, Result};
use unbraid_data::Dataset;
use unbraid_metrics::Scores;
use unbraid_report::{Document, Section};

use super::figures::Measure;
use super::sample::EncodedSample;
use crate::model::Run;

/// The evaluation that one family of methods supplies. Training, reports and comparisons use a
/// family only through this.
pub struct FamilyEvaluation {
    /// The name that selects all its measures in a comparison.
    pub name: &'static str,
    /// The file of the run's folder that `evaluate` writes, with the measures under `metrics`.
    pub file: &'static str,
    /// Every measure that the file may hold.
    pub measures: &'static [Measure],
    /// The keys of the measures that a comparison shows by default.
    pub usual: &'static [&'static str],
    /// Measures a run. It gives `None` for a run to which it does not apply.
    pub(crate) evaluate: fn(Subject, &Context) -> Result<Option<Evaluation>>,
}

/// A run to evaluate, with whatever has been loaded or computed for it.
#[derive(Clone, Copy)]
pub(crate) struct Subject<'a> {
    pub run: &'a Run,
    /// The training data, unless it is gone.
    pub data: Option<&'a dyn Dataset>,
    /// The codes of a sample of the data, unless the run is not being scored.
    pub encoded: Option<&'a EncodedSample>,
    /// The scores of those codes.
    pub scores: Option<&'a Scores>,
    /// Whether a page is being made, and needs [`Evaluation::sections`].
    pub is_for_page: bool,
}

/// What one family found.
#[derive(Clone, Default)]
pub(crate) struct Evaluation {
    /// The family's public record, such as `FlowScores`.
    pub record: Option<Arc<dyn Any + Send + Sync>>,
    /// The text that the command prints, with its warnings.
    pub document: Document,
    /// The keys that it adds to the command's JSON.
    pub json: Map<String, Value>,
    /// The warnings that were already printed during training.
    pub repeated_warnings: Vec<String>,
    /// The first sections of the run's page.
    pub sections: Vec<Section>,
}

impl Evaluation {
    /// An evaluation with no sections yet. `json` must be an object.
    pub fn new(record: impl Any + Send + Sync, document: Document, json: Value) -> Self {
        Self {
            record: Some(Arc::new(record)),
            document,
            json: json.as_object().cloned().unwrap_or_default(),
            ..Self::default()
        }
    }
}

impl fmt::Debug for Evaluation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.json.fmt(f)
    }
}
