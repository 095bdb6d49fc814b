//! What was measured of a run, with or without a report.

use serde::{Serialize, Serializer};
use serde_json::{Map, Value};
use unbraid_core::number::brief;
use unbraid_metrics::{Score, Scores};
use unbraid_report::{Block, Document};

use crate::Reconstruction;
use crate::evaluation::Evaluation;
use crate::evaluation::diagnosis::Diagnosis;

/// A run's scores, diagnosis and warnings. It serialises as the keys that the JSON of `train` and
/// `report` share, which are the same with or without a report.
#[derive(Clone, Debug, Default)]
pub(crate) struct Findings {
    pub diagnosis: Vec<Diagnosis>,
    pub scores: Option<Scores>,
    pub evaluations: Vec<Evaluation>,
    pub warnings: Vec<String>,
    /// This field and the next two are set only when a report is written.
    pub active_latents: Option<usize>,
    pub reconstruction: Option<Reconstruction>,
    pub page: Option<String>,
}

impl Findings {
    /// The public record of the family whose record has the type `T`.
    pub fn record<T: Clone + 'static>(&self) -> Option<T> {
        let mut records = self.evaluations.iter().flat_map(|found| &found.record);
        records.find_map(|record| record.downcast_ref().cloned())
    }

    /// What the command prints.
    pub fn blocks(&self) -> Vec<Block> {
        let mut blocks = Vec::from_iter(
            self.active_latents
                .map(|count| Block::fact("active latents", count)),
        );
        blocks.extend(self.reconstruction.iter().filter_map(|losses| {
            let [unseen, seen] = [losses.held_out?, losses.training].map(|group| brief(group.loss));
            Some(Block::fact(
                "held-out loss",
                format!("{unseen}, against {seen} on training samples"),
            ))
        }));
        let explained = self
            .reconstruction
            .iter()
            .flat_map(|losses| losses.variance_explained);
        blocks.extend(
            explained
                .map(|found| Block::fact(&format!("{} explained", found.noun()), found.text())),
        );
        let families = self.evaluations.iter().map(|found| found.document.clone());
        let documents = self.scores.iter().map(Scores::document).chain(families);
        blocks.extend(documents.flat_map(Document::into_blocks));
        blocks.extend(self.page.iter().map(|page| Block::fact("report", page)));
        blocks
    }
}

impl Serialize for Findings {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        #[derive(Serialize)]
        struct Keys<'a> {
            active_latents: Option<usize>,
            #[serde(serialize_with = "unbraid_metrics::by_key")]
            metrics: &'a [Score],
            reconstruction: &'a Option<Reconstruction>,
            warnings: &'a [String],
            report: &'a Option<String>,
            #[serde(flatten)]
            families: Map<String, Value>,
        }
        let keys = Keys {
            active_latents: self.active_latents,
            metrics: self.scores.as_ref().map_or(&[], |scores| &scores.metrics),
            reconstruction: &self.reconstruction,
            warnings: &self.warnings,
            report: &self.page,
            families: self
                .evaluations
                .iter()
                .flat_map(|found| found.json.clone())
                .collect(),
        };
        keys.serialize(serializer)
    }
}
