//! Measures what a move changes, with independent classifiers called judges. The flow's own heads
//! cannot do this, because moving one block leaves the other heads' outputs unchanged by
//! construction.

use ndarray::{Array2, ArrayView2};
use serde::Serialize;
use unbraid_learn::Samples;

use super::direction::Direction;
use crate::model::guide::{Judge, VariableGuide};
use crate::subset::Subset;
use crate::{Model, Move};

/// The most rows that are judged, and the most decoded values that they may have in total.
const ROWS: usize = 1000;
const VALUES: usize = 1 << 24;

/// How often one move changes each judge's prediction. A judge is an independent classifier of one
/// variable.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Flips {
    /// The variable that was to change.
    pub along: String,
    /// The move.
    pub step: Move,
    /// `fair-latent`, or `probe` for a plain probe's direction in the embedding.
    pub direction: &'static str,
    /// What the judges saw: `embedding`, or with a run `decoded` and `re_encoded`.
    pub view: &'static str,
    /// The rows that were judged.
    pub rows: usize,
    /// For each variable, the share of them whose class changed.
    #[serde(serialize_with = "unbraid_core::files::as_map")]
    pub flipped: Vec<(String, f64)>,
    /// The accuracy of each variable's judge on validation rows, with cells of equal weight.
    #[serde(serialize_with = "unbraid_core::files::as_map")]
    pub judge_accuracy: Vec<(String, f64)>,
}

/// One view of some rows (embedding, decoded or re-encoded), with each judge's predictions on it.
struct View<'a> {
    name: &'static str,
    judges: Vec<&'a Judge>,
    classes: Vec<Vec<usize>>,
}

impl Model {
    /// Flips each variable in some of the `test` rows.
    pub(crate) fn judge_flips(&self, test: &Subset) -> Vec<Flips> {
        let rows = test.sample(self.judged_rows()).rows;
        let directions =
            (0..self.record.design.variables().count()).map(|k| self.direction(k, None));
        let judge = |direction: Direction| {
            let moved = |_| direction.in_latent(rows.view(), Move::Flip).0;
            self.judge(&direction, rows.view(), &[Move::Flip], moved)
        };
        directions.flatten().flat_map(judge).collect()
    }

    pub(super) fn judged_rows(&self) -> usize {
        let values = self.encoder.as_ref().map_or(1, |run| run.form().values());
        ROWS.min(VALUES / values)
    }

    /// Judges the `steps`. `moved` gives the `rows` after the step with that index.
    pub(super) fn judge(
        &self,
        direction: &Direction,
        rows: ArrayView2<f32>,
        steps: &[Move],
        moved: impl Fn(usize) -> Array2<f32>,
    ) -> Vec<Flips> {
        let names = || {
            self.record
                .design
                .variables()
                .map(|variable| variable.name.clone())
        };
        let (before, mut all) = (self.views(direction, rows), Vec::new());
        for (k, &step) in steps
            .iter()
            .enumerate()
            .filter(|(_, step)| **step != Move::By(0.0))
        {
            let moved = [
                ("fair-latent", moved(k)),
                ("probe", direction.in_embedding(rows, step)),
            ];
            for (name, moved) in moved {
                for (before, after) in before.iter().zip(self.views(direction, moved.view())) {
                    let share = |(old, new): (&Vec<usize>, &Vec<usize>)| {
                        let changed = old.iter().zip(new).filter(|(old, new)| old != new);
                        changed.count() as f64 / old.len() as f64
                    };
                    let shares = before.classes.iter().zip(&after.classes).map(share);
                    all.push(Flips {
                        along: direction.variable.name.clone(),
                        step,
                        direction: name,
                        view: after.name,
                        rows: rows.nrows(),
                        flipped: names().zip(shares).collect(),
                        judge_accuracy: names()
                            .zip(after.judges.iter().map(|j| j.accuracy))
                            .collect(),
                    });
                }
            }
        }
        all
    }

    fn views<'a>(&self, direction: &Direction<'a>, rows: ArrayView2<f32>) -> Vec<View<'a>> {
        let view = |name, rows: ArrayView2<f32>, judge: fn(&VariableGuide) -> Option<&Judge>| {
            let judges = Vec::from_iter(direction.guide.0.iter().filter_map(judge));
            View {
                name,
                classes: judges.iter().map(|judge| judge.classify(rows)).collect(),
                judges,
            }
        };
        let (Some(run), Some(decoded)) = (&self.encoder, self.decode(rows)) else {
            return vec![view("embedding", rows, |guide| {
                Some(&guide.embedding_judge)
            })];
        };
        let again = run
            .model
            .method
            .encode(&Samples::from_rows(decoded.view()))
            .mean;
        let again = self.standard.standardised(again);
        vec![
            view("decoded", decoded.view(), |guide| {
                guide.decoded_judge.as_ref()
            }),
            view("re_encoded", again.view(), |guide| {
                Some(&guide.embedding_judge)
            }),
        ]
    }

    /// Decodes standardised rows with the run's decoder, if the fit has a run.
    pub(super) fn decode(&self, rows: ArrayView2<f32>) -> Option<Array2<f32>> {
        let run = self.encoder.as_ref()?;
        Some(run.predict(self.standard.undo(rows.to_owned()).view()))
    }
}
