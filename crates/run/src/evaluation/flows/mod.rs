//! Evaluates, draws and applies the flows of a run on sequences.
//!
//! For a model that learns no flows, each transformation's mean displacement serves as its flow. So
//! every method is measured in the same way.

mod apply;
mod composition;
mod coordinates;
mod document;
mod effects;
mod equivariance;
mod names;
mod program;
mod record;
mod set;
mod translation;

use serde_json::json;
use unbraid_core::run_files::FLOWS;
use unbraid_core::{Context, Error, Result, Stage, files};

use super::family::{Evaluation, FamilyEvaluation, Subject};
use crate::evaluation::sample::{EncodedSample, own_options};
use crate::model::Run;
pub use record::{Composition, Effects, Equivariance, FlowScores};
use set::EvaluationSet;

pub(super) const EVALUATION: FamilyEvaluation = FamilyEvaluation {
    name: "flows",
    file: FLOWS,
    measures: record::MEASURES,
    usual: &[
        "equivariance_error",
        "likelihood_bound",
        "assignment_accuracy",
    ],
    evaluate,
};

/// Applies to any run on sequences. Without the codes of a sample, only the paths are measured.
fn evaluate(subject: Subject, context: &Context) -> Result<Option<Evaluation>> {
    let set = subject
        .data
        .map(|data| EvaluationSet::new(subject.run, data));
    let Some(set) = set.transpose()?.flatten() else {
        return Ok(None);
    };
    let scores = set.measure(subject.encoded, context)?;
    let sections = (subject.is_for_page).then(|| set.sections(&scores, subject.scores));
    let mut document = scores.document();
    if scores.learned && subject.scores.is_some() {
        document.headline =
            "Flows are not axes, so low scores above are no failure. Judge them by these:".into();
    }
    let json = json!({"equivariance": json!(scores)["equivariance"], "flow_metrics": scores.metrics.by_key()});
    Ok(Some(Evaluation {
        sections: sections.unwrap_or_default(),
        ..Evaluation::new(scores, document, json)
    }))
}

impl Run {
    /// Measures the flows on held-out sequences, and writes `flows.json` in the folder.
    ///
    /// # Errors
    ///
    /// If the run was not trained on sequences, or its data cannot be read.
    pub fn flows(&self, context: &Context) -> Result<FlowScores> {
        self.warn_if_unfinished(context);
        crate::pool::install(context, || {
            let data = self.training_data(context)?.dataset;
            let set = EvaluationSet::new(self, &*data)?.ok_or_else(|| self.has_no_flows())?;
            let encoded = EncodedSample::new(self, &*data, &own_options(&self.config()?), context)?;
            set.measure(Some(&encoded), context)
        })
    }

    fn has_no_flows(&self) -> Error {
        Error::Setting(format!(
            "'{}' has no flows; train with --method flow-factorized, or train any method on \
             labelled sequences with --set sequences=auto",
            self.path.display()
        ))
    }
}

impl EvaluationSet<'_> {
    pub fn measure(
        &self,
        encoded: Option<&EncodedSample>,
        context: &Context,
    ) -> Result<FlowScores> {
        let total = self.cases.iter().map(|case| case.sequences.len() as u64);
        let paths = || self.equivariance(context);
        let mut scores = context.stage(Stage::Decoding, 0, total.sum(), paths)?;
        scores
            .metrics
            .set("assignment_accuracy", self.assignment_accuracy());
        self.compose(&mut scores);
        if let Some(encoded) = encoded {
            self.score_coordinates(encoded, &mut scores, context)?;
            self.probe(encoded, &mut scores);
            self.effects(encoded, &mut scores, context)?;
        }
        scores.warnings = scores.doubts(self.data.names().len());
        files::write_json(&self.run.path.join(FLOWS), &scores)?;
        Ok(scores)
    }
}
