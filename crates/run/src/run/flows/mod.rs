//! Judges, draws and applies the flows of a run on sequences.
//!
//! A model that learns no flows is given some: each transformation's mean displacement. So every
//! method is measured in the same way.

mod apply;
mod bench;
mod composition;
mod coordinates;
mod effects;
mod equivariance;
mod program;
mod record;
mod show;
mod translation;

use unbraid_core::run_files::FLOWS;
use unbraid_core::{Context, Error, Result, Stage, files};
use unbraid_data::Dataset;

use super::Run;
use super::report::own_options;
use super::survey::Survey;
pub(super) use bench::Bench;
pub use record::{Composition, Effects, Equivariance, FlowScores};
pub use record::{FlowJson, MEASURES};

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
            let bench = Bench::new(self, &*data)?.ok_or_else(|| self.has_no_flows())?;
            let survey = Survey::new(self, &*data, &own_options(&self.config()?), context)?;
            bench.measure(Some(&survey), context)
        })
    }

    /// Like [`Self::flows`], if `data` has sequences. With no `survey`, only the paths are measured.
    pub(crate) fn write_flows(
        &self,
        data: &dyn Dataset,
        survey: Option<&Survey>,
        context: &Context,
    ) -> Result<Option<FlowScores>> {
        let bench = Bench::new(self, data)?;
        let scores = bench.map(|bench| bench.measure(survey, context));
        let scores = scores.transpose()?;
        for warning in scores.iter().flat_map(|scores| &scores.warnings) {
            context.monitor.warning(warning);
        }
        Ok(scores)
    }

    fn has_no_flows(&self) -> Error {
        Error::Setting(format!(
            "'{}' has no flows; train with --method flow-factorized, or train any method on \
             labelled sequences with --set sequences=auto",
            self.path.display()
        ))
    }
}

impl Bench<'_> {
    pub fn measure(&self, survey: Option<&Survey>, context: &Context) -> Result<FlowScores> {
        let total = self.trials.iter().map(|trial| trial.sequences.len() as u64);
        let paths = || self.equivariance(context);
        let mut scores = context.stage(Stage::Decoding, 0, total.sum(), paths)?;
        scores
            .metrics
            .set("assignment_accuracy", self.assignment_accuracy());
        self.compose(&mut scores);
        if let Some(survey) = survey {
            self.score_coordinates(survey, &mut scores, context)?;
            self.probe(survey, &mut scores);
            self.effects(survey, &mut scores, context)?;
        }
        scores.warnings = scores.doubts(self.data.names().len());
        files::write_json(&self.run.path.join(FLOWS), &scores)?;
        Ok(scores)
    }
}
