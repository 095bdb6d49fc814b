//! What the codes hold: scores along each flow's direction, and a probe for what no flow changes.

use ndarray::{Array1, Array2, Axis};
use unbraid_core::{Context, Matrix, Result};
use unbraid_data::Dataset;
use unbraid_metrics::linear::Probe;
use unbraid_metrics::{ScoreOptions, Table, score_with};

use super::program::Program;
use super::record::FlowScores;
use super::set::{EvaluationSet, TestCase};
use crate::evaluation::sample::EncodedSample;

/// The most sequences used to estimate a flow's direction and effects.
const PATHS: usize = 256;
/// A factor with more classes than this is not probed.
pub(super) const MOST_CLASSES: usize = 64;

impl EvaluationSet<'_> {
    /// The paths `z_0…z_T` of some of a case's sequences, starting at their first frames' posterior
    /// means.
    pub(super) fn paths(&self, case: &TestCase) -> Vec<Array2<f32>> {
        let sequences = &case.sequences[..case.sequences.len().min(PATHS)];
        let firsts = self.moved(sequences, &[(case.transformation, 0)]);
        let start = self.run.model.method.encode(&firsts).mean;
        Program::single(case.flow, self.data.steps()).follow(self.flows(), start)
    }

    /// The factor that each transformation changes. Empty if that is not known.
    pub(super) fn moved_factors(&self) -> Vec<usize> {
        let factor = |case: &TestCase| self.data.factor_of(case.transformation);
        self.cases.iter().filter_map(factor).collect()
    }

    /// Scores `c_k(x) = μ(x)·v_k`, where `v_k` is the unit mean of `z_T − z_0`, against the
    /// factors that the transformations change.
    pub(super) fn score_coordinates(
        &self,
        encoded: &EncodedSample,
        scores: &mut FlowScores,
        context: &Context,
    ) -> Result<()> {
        let factors = self.moved_factors();
        if factors.is_empty() || encoded.rows.len() < 2 {
            return Ok(());
        }
        let mut directions = Array2::zeros((self.cases.len(), self.run.latents()));
        for (case, mut direction) in self.cases.iter().zip(directions.rows_mut()) {
            let path = self.paths(case);
            let sum = (&path[path.len() - 1] - &path[0]).sum_axis(Axis(0));
            direction.assign(&(&sum / sum.dot(&sum).sqrt().max(f32::MIN_POSITIVE)));
        }
        let coordinates = Matrix::from_array(encoded.mean.view().dot(&directions.t()));
        let factors = factors.iter().map(|&k| encoded.factor(self.data, k));
        let keys = [
            ("flow_mig", "mig"),
            ("flow_dci_disentanglement", "dci_disentanglement"),
            ("flow_modularity", "modularity"),
        ];
        let options = ScoreOptions::of(&keys.map(|(_, metric)| metric)).values_only();
        let table = Table::new(&coordinates, factors.collect());
        let found = score_with(&table, None, &options, context)?;
        (keys.into_iter()).for_each(|(key, metric)| scores.metrics.set(key, found.value(metric)));
        Ok(())
    }

    /// Measures how well a linear probe predicts the factors that no flow changes. It is trained on
    /// two thirds of the encoded frames, and tested on the rest.
    pub(super) fn probe(&self, encoded: &EncodedSample, scores: &mut FlowScores) {
        let (moved, order) = (self.moved_factors(), self.by_recording(encoded));
        let accuracy = |k: usize| {
            let classes = self.data.factors()[k]
                .classes
                .filter(|&n| n <= MOST_CLASSES)?;
            let class = |&at: &usize| (at, self.data.factor_value(encoded.rows[at], k));
            let known = order.iter().map(class).filter(|(_, class)| !class.is_nan());
            let (rows, targets): (Vec<_>, Vec<_>) = known.map(|(at, y)| (at, y as usize)).unzip();
            let learned = Some(2 * rows.len() / 3).filter(|&rows| rows >= classes)?;
            let codes = encoded.mean.view().select(Axis(0), &rows);
            let (training, test) = codes.view().split_at(Axis(0), learned);
            let probe = Probe::fit(
                training,
                (&targets[..learned], classes),
                &vec![1.0; learned],
                1.0,
            );
            let guesses = Probe::choose(probe.logits(test).view());
            let hits = guesses.iter().zip(&targets[learned..]);
            Array1::from_iter(hits.map(|(guess, y)| f64::from(guess == y))).mean()
        };
        let others = (0..self.data.factors().len()).filter(|k| !moved.contains(k));
        scores.metrics.set(
            "probe_accuracy",
            Array1::from_iter(others.filter_map(accuracy)).mean(),
        );
    }
}
