//! Measures which factors each flow changes, with a separate network that predicts the factors from
//! decoded images.

use std::ops::Range;

use ndarray::{Array1, Array2, ArrayView1, ArrayView2, Axis, s};
use unbraid_core::{Context, Matrix, Result, Stage};
use unbraid_data::Dataset;
use unbraid_learn::{FactorRegressor, Samples};
use unbraid_metrics::EffectScores;

use super::coordinates::MOST_CLASSES;
use super::record::{Effects, FlowScores};
use super::set::EvaluationSet;
use crate::evaluation::sample::EncodedSample;
use crate::hardware::isa;

/// The most frames on which the factor regressor is tested.
const TESTED: usize = 500;
const TICKS: u64 = 100;

/// The regressor's outputs for one factor: a number from 0 to 1, or one output for each class.
struct Slot {
    factor: usize,
    outputs: Range<usize>,
}

impl Slot {
    /// The factor's mean change between the rows of `from` and `to`. Rows with a missing value are
    /// left out.
    fn change(&self, from: ArrayView2<f32>, to: ArrayView2<f32>) -> f64 {
        let likeliest =
            |row: ArrayView1<f32>| (0..row.len()).max_by(|&a, &b| row[a].total_cmp(&row[b]));
        let [from, to] = [from.reborrow(), to.reborrow()]
            .map(|all| all.slice_move(s![.., self.outputs.clone()]));
        let pairs = from.rows().into_iter().zip(to.rows());
        let changes = pairs
            .filter(|(from, _)| !from[0].is_nan())
            .map(|(from, to)| match from.len() {
                1 => f64::from((from[0] - to[0]).abs()),
                _ => f64::from(likeliest(from) != likeliest(to)),
            });
        Array1::from_iter(changes).mean().unwrap_or(f64::NAN)
    }
}

impl EvaluationSet<'_> {
    pub(super) fn effects(
        &self,
        encoded: &EncodedSample,
        scores: &mut FlowScores,
        context: &Context,
    ) -> Result<()> {
        let tested = (encoded.rows.len() / 5).min(TESTED);
        if self.moved_factors().is_empty() || tested == 0 {
            return Ok(());
        }
        let places = self.by_recording(encoded).into_iter();
        let rows = Vec::from_iter(places.map(|at| encoded.rows[at]));
        let (slots, (test, training)) = (self.slots(), rows.split_at(tested));
        let targets = self.targets(&slots, &rows);
        let (truth, targets) = targets.view().split_at(Axis(0), tested);
        let proceed = |done: f64| context.advance((done * TICKS as f64) as u64);
        let fit = || FactorRegressor::fit(self.data, training, targets, isa()?, proceed);
        let regressor = context.stage(Stage::Scoring, 0, TICKS, fit)?;

        let mut matrix = Array2::zeros((self.cases.len(), slots.len()));
        for (case, mut changes) in self.cases.iter().zip(matrix.rows_mut()) {
            let path = self.paths(case);
            let [first, last] = [&path[0], &path[path.len() - 1]]
                .map(|z| regressor.predict(&Samples::from_rows(self.run.predict(z.view()).view())));
            let found = slots
                .iter()
                .map(|slot| slot.change(first.view(), last.view()));
            changes.assign(&Array1::from_iter(found));
        }
        let summary = EffectScores::of(matrix.view(), self.cases.len());
        scores.metrics.set("effect_gap", summary.gap);
        scores
            .metrics
            .set("effect_disentanglement", summary.disentanglement);
        scores
            .metrics
            .set("effect_completeness", summary.completeness);
        scores.metrics.set("effect_modularity", summary.modularity);
        let read = regressor.predict(&Samples::gather(self.data, test));
        let name = |slot: &Slot| self.data.factors()[slot.factor].name.clone();
        scores.effects = Some(Effects {
            factors: slots.iter().map(name).collect(),
            matrix: Matrix::from_array(matrix),
            reader_error: slots
                .iter()
                .map(|slot| slot.change(truth, read.view()))
                .collect(),
        });
        Ok(())
    }

    /// The factors that the flows should change, in their order, and then the others.
    fn slots(&self) -> Vec<Slot> {
        let (moved, factors) = (self.moved_factors(), self.data.factors());
        let others = (0..factors.len()).filter(|k| !moved.contains(k));
        let (mut slots, mut end) = (Vec::new(), 0);
        for factor in moved.iter().copied().chain(others) {
            let width = match factors[factor].classes {
                _ if moved.contains(&factor) => 1,
                Some(classes) if classes <= MOST_CLASSES => classes,
                _ if factors[factor].labels.is_empty() => 1,
                _ => continue,
            };
            let outputs = end..end + width;
            end = outputs.end;
            slots.push(Slot { factor, outputs });
        }
        slots
    }

    fn targets(&self, slots: &[Slot], rows: &[usize]) -> Array2<f32> {
        let mut targets = Array2::zeros((rows.len(), slots[slots.len() - 1].outputs.end));
        for Slot { factor, outputs } in slots {
            let values =
                Vec::from_iter(rows.iter().map(|&row| self.data.factor_value(row, *factor)));
            let [low, high] =
                [f64::min, f64::max].map(|end| values.iter().copied().fold(f64::NAN, end));
            for (mut target, value) in targets.rows_mut().into_iter().zip(values) {
                let mut target = target.slice_mut(s![outputs.clone()]);
                match target.len() {
                    _ if value.is_nan() => target.fill(f32::NAN),
                    1 => target[0] = ((value - low) / (high - low).max(f64::MIN_POSITIVE)) as f32,
                    _ => target[value as usize] = 1.0,
                }
            }
        }
        targets
    }
}
