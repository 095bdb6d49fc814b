//! What was measured of a run, with or without a report, and the keys that this adds to JSON.

use indexmap::IndexMap;
use serde::Serialize;
use unbraid_metrics::{Score, Scores};

use super::flows::FlowJson;
use super::{Fault, FlowScores, GeneratorScores, Reconstruction, Report};

#[derive(Default)]
pub(crate) struct Findings {
    pub diagnosis: Vec<Fault>,
    pub scores: Option<Scores>,
    pub flows: Option<FlowScores>,
    pub generator: Option<GeneratorScores>,
}

#[derive(Serialize)]
pub(crate) struct FindingsJson<'a> {
    active_latents: Option<usize>,
    #[serde(serialize_with = "unbraid_metrics::by_key")]
    metrics: &'a [Score],
    reconstruction: Option<&'a Reconstruction>,
    warnings: Vec<&'a String>,
    report: Option<String>,
    #[serde(flatten)]
    flows: Option<FlowJson<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    generator_metrics: Option<IndexMap<&'static str, f64>>,
}

impl Findings {
    pub fn of(report: &Report) -> Self {
        Self {
            diagnosis: report.diagnosis.clone(),
            scores: report.scores.clone(),
            flows: report.flows.clone(),
            generator: report.generator.clone(),
        }
    }

    pub fn warnings(&self) -> impl Iterator<Item = &String> {
        let flows = self.flows.iter().flat_map(|flows| &flows.warnings);
        let generator = self.generator.iter().flat_map(|found| &found.warnings);
        flows
            .chain(generator)
            .chain(self.diagnosis.iter().map(|fault| &fault.text))
            .chain(self.scores.iter().flat_map(|scores| &scores.warnings))
    }

    pub fn json<'a>(&'a self, report: Option<&'a Report>) -> FindingsJson<'a> {
        FindingsJson {
            active_latents: report.map(|report| report.active_latents),
            metrics: self.scores.as_ref().map_or(&[], |scores| &scores.metrics),
            reconstruction: report.and_then(|report| report.reconstruction.as_ref()),
            warnings: match report {
                Some(report) => report.warnings.iter().collect(),
                None => self.warnings().collect(),
            },
            report: report.map(|report| report.page.display().to_string()),
            flows: self.flows.as_ref().map(Into::into),
            generator_metrics: self
                .generator
                .as_ref()
                .map(|found| found.values().collect()),
        }
    }
}
