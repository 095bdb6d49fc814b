//! How much calibration each metric gets.
//!
//! The amount follows from the table's size by a cost model, not from a clock, so that a result is
//! the same on every machine. Costs are roughly nanoseconds on one core.

use crate::Metric;
use crate::definition::{Computation, Extremes, ProblemSize, Scope};
use crate::input::Limits;
use crate::prepared::Prepared;

/// The total cost allowed for default calibration.
const BUDGET: f64 = 45e9;
/// The cost allowed for one computation's resamples, though it always gets `LEAST_RESAMPLES`.
const ALLOWANCE: f64 = 1.5e9;
const LEAST_RESAMPLES: usize = 5;
const DEFAULT_RESAMPLES: usize = 40;
pub(crate) const MOST_RESAMPLES: usize = 10_000;
const MOST_SHUFFLES: usize = 20;

/// The selected metrics that share a computation, and their calibration.
pub(crate) struct Job {
    pub computation: &'static Computation,
    pub metrics: Vec<&'static Metric>,
    /// The cost of scoring the table once.
    pub cost: f64,
    /// Whether each resample also scores the table under redrawn extremes.
    pub redraws_extremes: bool,
    pub resamples: usize,
    /// The number of shuffles for the chance level. If there are any, the ideal level is found too.
    pub shuffles: usize,
    halves_cost: f64,
}

impl Job {
    pub fn new(metrics: Vec<&'static Metric>, table: &Prepared, limits: Limits) -> Self {
        let computation = metrics[0].computation;
        let size = ProblemSize::of(table, computation.scope, limits);
        let cost = |size: ProblemSize| {
            let screening =
                (table.latents() as f64 - size.latents) * size.rows * (5.0 + size.factors);
            (computation.cost)(&size) + screening + 20.0 * size.rows * (3.0 + size.factors)
        };
        let half = ProblemSize {
            rows: size.rows / 2.0,
            ..size
        };
        Self {
            computation,
            metrics,
            cost: cost(size),
            halves_cost: 2.0 * cost(half),
            redraws_extremes: match computation.extremes {
                Extremes::None => false,
                Extremes::Factors => table.factors.iter().any(|factor| factor.is_continuous()),
                Extremes::All => true,
            },
            resamples: 0,
            shuffles: 0,
        }
    }

    pub fn interval_cost(&self) -> f64 {
        self.resamples as f64 * self.resample_cost()
    }

    pub fn levels_cost(&self) -> f64 {
        (self.shuffles + self.shuffles.min(1)) as f64 * self.cost
    }

    fn resample_cost(&self) -> f64 {
        self.halves_cost
            + if self.redraws_extremes {
                self.cost
            } else {
                0.0
            }
    }

    fn allot(&mut self, resamples: usize) {
        self.resamples = resamples.min(MOST_RESAMPLES);
        self.shuffles = resamples.div_ceil(LEAST_RESAMPLES).min(MOST_SHUFFLES);
    }
}

/// Gives every job the `requested` resamples or else, cheapest first, what the budget allows:
/// everything, the chance and ideal levels alone, or nothing.
pub(crate) fn allot(jobs: &mut [Job], requested: Option<usize>) {
    let from_table = jobs
        .iter_mut()
        .filter(|job| job.computation.scope != Scope::Model);
    let mut jobs: Vec<&mut Job> = from_table.collect();
    if let Some(resamples) = requested {
        return jobs.into_iter().for_each(|job| job.allot(resamples));
    }
    // The default metrics go first, so that asking for more takes nothing from them.
    let optional = |job: &Job| !job.metrics.iter().any(|metric| metric.default);
    jobs.sort_by(|a, b| {
        optional(a)
            .cmp(&optional(b))
            .then(a.cost.total_cmp(&b.cost))
    });
    let mut left = BUDGET;
    for job in jobs {
        let affordable = (ALLOWANCE / job.resample_cost()) as usize;
        job.allot(affordable.clamp(LEAST_RESAMPLES, DEFAULT_RESAMPLES));
        if job.interval_cost() + job.levels_cost() > left {
            job.resamples = 0;
        }
        if job.levels_cost() > left {
            job.shuffles = 0;
        }
        left -= job.interval_cost() + job.levels_cost();
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::METRICS;

    fn plan(costs: &[f64], requested: Option<usize>) -> Vec<(usize, usize)> {
        let job = |&cost| Job {
            computation: METRICS[0].computation,
            metrics: vec![&METRICS[0]],
            cost,
            halves_cost: cost,
            redraws_extremes: false,
            resamples: 0,
            shuffles: 0,
        };
        let mut jobs: Vec<Job> = costs.iter().map(job).collect();
        allot(&mut jobs, requested);
        jobs.iter()
            .map(|job| (job.resamples, job.shuffles))
            .collect()
    }

    #[test]
    fn costly_jobs_lose_their_intervals_and_then_their_levels() {
        let costs = [BUDGET, 1.0, BUDGET / 5.0, ALLOWANCE];
        assert_eq!(plan(&costs, None), [(0, 0), (40, 8), (0, 1), (5, 1)]);
    }

    #[test]
    fn a_request_overrules_the_budget() {
        assert_eq!(plan(&[BUDGET], Some(12)), [(12, 3)]);
        assert_eq!(plan(&[1.0], Some(0)), [(0, 0)]);
        assert_eq!(
            plan(&[1.0], Some(usize::MAX)),
            [(MOST_RESAMPLES, MOST_SHUFFLES)]
        );
    }
}
