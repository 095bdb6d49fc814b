//! Predicts each sequence from its first frame, and measures the error, its baselines and the
//! likelihood.

use ndarray::{Array1, Array2, ArrayView2, Axis, s};
use unbraid_core::{Context, Result};
use unbraid_data::sequences::Sequence;
use unbraid_learn::{Prior, Samples};

use super::program::Program;
use super::record::{Equivariance, FlowScores};
use super::set::{EvaluationSet, LN_TAU, TestCase, distances, over_pixels};

/// The most sequences on which every flow is tried for one transformation.
const COMPARED: usize = 128;

/// Sums over the sequences of one transformation. An array has an entry for each `t = 0…T`.
struct Sums {
    errors: Vec<f64>,
    by_step: Array1<f64>,
    frozen: f64,
    re_encoded: f64,
    bound: Array1<f64>,
    reference_score: Array1<f64>,
    folds: usize,
}

impl EvaluationSet<'_> {
    pub(super) fn equivariance(&self, context: &Context) -> Result<FlowScores> {
        let (steps, mut done) = (self.data.steps(), 0);
        let (mut all, mut records) = (Vec::new(), Vec::new());
        for case in &self.cases {
            let mut sums = Sums::new(steps);
            for batch in self.batches(&case.sequences) {
                self.add_paths(case.flow, batch, &mut sums);
                done += batch.len() as u64;
                context.advance(done)?;
            }
            records.push(self.record(case, &sums));
            all.push(sums);
        }
        let mean = |of: &dyn Fn(&Sums) -> Option<f64>| {
            let each = all
                .iter()
                .map(|sums| Some(of(sums)? / sums.errors.len() as f64));
            Some(each.sum::<Option<f64>>()? / all.len() as f64)
        };
        let ratios = Array1::from_iter(records.iter().map(|each| each.error / each.frozen));
        let mut scores = FlowScores::new(steps, self.is_learned(), records);
        scores
            .metrics
            .set("equivariance_error", mean(&|sums| Some(sums.by_step.sum())));
        scores.metrics.set("equivariance_ratio", ratios.mean());
        scores.metrics.set(
            "likelihood_bound",
            mean(&|sums| sums.bound.slice(s![1..]).mean()),
        );
        scores
            .metrics
            .set("first_likelihood_bound", mean(&|sums| Some(sums.bound[0])));
        scores.metrics.set(
            "fold_rate",
            mean(&|sums| Some(sums.folds as f64 / steps as f64)),
        );
        // The authors' code leaves out the last frame.
        let later = |sums: &Sums| sums.reference_score.slice(s![1..steps]).mean();
        scores.metrics.set("reference_score", mean(&later));
        scores.metrics.set(
            "first_reference_score",
            mean(&|sums| Some(sums.reference_score[0])),
        );
        Ok(scores)
    }

    fn add_paths(&self, k: usize, sequences: &[Sequence], sums: &mut Sums) {
        let (flows, steps) = (self.flows(), self.data.steps());
        let frames = Samples::sequences(self.data, sequences);
        let frame = |t: usize| frames.view().slice_move(s![t..;steps + 1, ..]);
        let start = self.start(&Samples::from_rows(frame(0)), sequences);
        let path = Program::single(k, steps).follow(flows, start.z);
        let frozen = self.run.predict(path[0].view());
        let latents = self.run.latents() as f64;

        // `log_q` is `ln q_t`. `ratio` is what the authors' code computes for `ln p_t − ln q_t`,
        // without the drop in the prior's log-density.
        let mut ratio = log_normal(path[0].view(), 1.0) - &start.log_q;
        let (mut log_q, mut errors) = (start.log_q, Array1::zeros(sequences.len()));
        for (t, z) in path.iter().enumerate() {
            let (x, predicted) = (frame(t), self.run.predict(z.view()));
            let mut prior = Prior {
                variance: 1.0,
                log_density_drop: 0.0,
            };
            if t > 0 {
                prior = flows.prior(k, t);
                for (at, stretch) in flows
                    .volume_change(k, path[t - 1].view(), t)
                    .iter()
                    .enumerate()
                {
                    log_q[at] -= stretch.log_det;
                    ratio[at] += stretch.log_row_sums;
                    sums.folds += usize::from(stretch.folds);
                }
                let error = distances(x, predicted.view());
                sums.by_step[t] += error.sum();
                errors += &error;
                sums.frozen += distances(x, frozen.view()).sum();
                let own = self.start(&Samples::from_rows(x), sequences).z;
                sums.re_encoded += distances(x, self.run.predict(own.view()).view()).sum();
            }
            let kl = &log_q - log_normal(z.view(), prior.variance);
            sums.bound[t] += (over_pixels(x, predicted.view(), log_bernoulli) - kl).sum();
            let gaussian = |x: f32, mean: f32| ((x - mean).powi(2) + LN_TAU as f32) / 2.0;
            let v = over_pixels(x, predicted.view(), gaussian) + &ratio
                - latents * prior.log_density_drop;
            sums.reference_score[t] -= v.sum();
        }
        sums.errors.extend(errors);
    }

    fn record(&self, case: &TestCase, sums: &Sums) -> Equivariance {
        let (errors, by_flow) = (ndarray::aview1(&sums.errors), self.errors_by_flow(case));
        let count = errors.len() as f64;
        let better = |best: usize, k: usize| if by_flow[k] < by_flow[best] { k } else { best };
        Equivariance {
            name: self.name(case).to_owned(),
            flow: case.flow,
            sequences: errors.len(),
            held_out: case.is_held_out,
            error: errors.sum() / count,
            standard_error: errors.std(1.0) / count.sqrt(),
            frozen: sums.frozen / count,
            re_encoded: sums.re_encoded / count,
            by_step: sums.by_step.iter().skip(1).map(|sum| sum / count).collect(),
            best_flow: (0..by_flow.len()).fold(case.flow, better),
            by_flow,
        }
    }

    fn errors_by_flow(&self, case: &TestCase) -> Vec<f64> {
        let (flows, steps) = (self.data.names().len(), self.data.steps());
        // Use fewer sequences when there are many flows, since the cost grows with the square of
        // their number.
        let count = (3 * COMPARED / flows).clamp(8, COMPARED);
        let sequences = &case.sequences[..count.min(case.sequences.len())];
        let mut errors = vec![0.0; flows];
        for batch in self.batches(sequences) {
            let frames = Samples::sequences(self.data, batch);
            let frame = |t: usize| frames.view().slice_move(s![t..;steps + 1, ..]);
            let z = self.start(&Samples::from_rows(frame(0)), batch).z;
            for (k, error) in errors.iter_mut().enumerate() {
                let path = Program::single(k, steps).follow(self.flows(), z.clone());
                let at = |t: usize| distances(frame(t), self.run.predict(path[t].view()).view());
                *error += (1..=steps).map(|t| at(t).sum()).sum::<f64>() / sequences.len() as f64;
            }
        }
        errors
    }
}

impl Sums {
    fn new(steps: usize) -> Self {
        let zeros = || Array1::zeros(steps + 1);
        Self {
            errors: Vec::new(),
            by_step: zeros(),
            frozen: 0.0,
            re_encoded: 0.0,
            bound: zeros(),
            reference_score: zeros(),
            folds: 0,
        }
    }
}

/// `ln N(z; 0, variance·I)` for each row.
fn log_normal(z: ArrayView2<f32>, variance: f64) -> Array1<f64> {
    let terms: Array2<f64> = z.mapv(|z| f64::from(z).powi(2) / variance + variance.ln() + LN_TAU);
    terms.sum_axis(Axis(1)) / -2.0
}

/// The Bernoulli log-likelihood. `p` is clamped, because the decoder's output can round to 0 or 1.
fn log_bernoulli(x: f32, p: f32) -> f32 {
    let p = p.clamp(1e-7, 1.0 - 1e-7);
    x * p.ln() + (1.0 - x) * (1.0 - p).ln()
}
