//! A score's 95% interval, chance level and ideal level.

mod extremes;
mod interval;
mod levels;
pub(crate) mod plan;

use unbraid_core::Error;

use crate::Score;
use crate::definition::Scope;
use crate::prepared::Prepared;
use crate::progress::{Progress, Tracker};
use crate::random::Seed;
use crate::shared::sampler::EVALUATION_POINTS;
use crate::workspace::{MetricOptions, Workspace};
use plan::Job;

/// A value for each metric of a job, or `None` where it is undefined.
type Values = Vec<Option<f64>>;

/// Scores altered copies of a table on the metrics of one job.
#[derive(Clone, Copy)]
pub(crate) struct Calibrator<'a> {
    pub job: &'a Job,
    pub table: &'a Prepared<'a>,
    pub settings: MetricOptions,
    pub tracker: &'a Tracker<'a>,
}

impl Calibrator<'_> {
    /// Fills in the job's `scores`. `intervened` says whether their batches came from a model.
    pub fn calibrate(&self, scores: &mut [Score], intervened: bool) -> Result<(), Error> {
        let job = self.job;
        if scores.iter().all(|score| score.value.is_none()) {
            return Ok(());
        }
        if job.shuffles > 0 {
            self.tracker.begin(job.levels_cost())?;
            let (chance, ideal) = self.levels();
            for ((score, chance), ideal) in scores.iter_mut().zip(chance).zip(ideal) {
                if score.value.is_some() {
                    (score.chance, score.ideal) = (chance, ideal);
                }
            }
        }
        if job.resamples > 0 {
            self.tracker.begin(job.interval_cost())?;
            if intervened && job.computation.scope == Scope::Batches {
                for score in scores {
                    score.interval = score.value.map(wilson_interval);
                }
            } else {
                for (score, margin) in scores.iter_mut().zip(self.margins()) {
                    let margin = margin.filter(|_| !score.metric.memorised);
                    let [low, high] = score.metric.bounds;
                    let around = |(value, margin): (f64, f64)| {
                        [low.max(value - margin), high.min(value + margin)]
                    };
                    score.interval = score.value.zip(margin).map(around);
                }
            }
        }
        self.tracker.check()
    }

    /// Scores an altered `table`. `weight` is its share of the current stage's progress.
    fn evaluate(&self, table: &Prepared, seed: Seed, weight: f64) -> Values {
        let settings = MetricOptions {
            seed,
            ..self.settings
        };
        let cx = Workspace::new(table, settings, None, Progress::new(self.tracker, weight));
        let values = self
            .job
            .metrics
            .iter()
            .map(|metric| metric.evaluate(&cx).ok());
        let values = values.collect();
        cx.progress.finish();
        values
    }
}

/// Batches from a model are independent draws, so their accuracy is binomial.
fn wilson_interval(accuracy: f64) -> [f64; 2] {
    let (n, z) = (EVALUATION_POINTS as f64, 1.96_f64);
    let centre = accuracy + z * z / (2.0 * n);
    let margin = z * (accuracy * (1.0 - accuracy) / n + (z / (2.0 * n)).powi(2)).sqrt();
    let [low, high] = [centre - margin, centre + margin].map(|end| end / (1.0 + z * z / n));
    [low.clamp(0.0, accuracy), high.clamp(accuracy, 1.0)]
}
