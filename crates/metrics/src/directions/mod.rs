//! Each factor's direction: how well probes on all the latents read it, whatever the code's axes.
//!
//! `plan` divides the rows into rounds of cross-validation. In each, `probe` predicts a factor's
//! `targets` from two sets of `features`, for a linear and a nonlinear probe. `reading` scores those
//! predictions, `erasure` compares them between factors, and `verdict` judges the results.

pub(crate) mod axes;
pub(crate) mod document;
mod erasure;
mod features;
mod jackknife;
mod plan;
mod probe;
mod reading;
pub(crate) mod record;
mod span;
mod targets;
mod verdict;

use rayon::prelude::*;

use crate::Finding;
use crate::input::Defined;
use crate::options::Options;
use crate::prepared::{Labels, Prepared};
use crate::progress::Progress;
use plan::{Plan, Round};
use probe::{Fit, Predictions};
use reading::Reading;
pub use record::{Direction, DirectionVerdict, Erasure, ProbeFigure, ProbeMeasure};
use targets::Targets;
use verdict::Probed;

/// Each round copies its training rows, so rounds run one by one on more values than this.
const MOST_VALUES_AT_ONCE: usize = 1 << 26;

/// The work of finding a table's directions.
pub(crate) struct Search<'a> {
    table: &'a Prepared<'a>,
    has_intervals: bool,
    /// Factors that have values in the same rows share a plan, and most of the work.
    plans: Vec<(Vec<usize>, Defined<Plan>)>,
}

impl<'a> Search<'a> {
    /// There is nothing to search unless the options ask for directions.
    pub fn new(table: &'a Prepared<'a>, options: &Options) -> Self {
        let mut plans: Vec<(Vec<usize>, _)> = Vec::new();
        let factors = table.factors.iter().filter(|_| options.finds_directions);
        for (k, factor) in factors.enumerate() {
            let rows = Labels::labelled_rows;
            match (plans.iter_mut()).find(|(kin, _)| rows(&table.factors[kin[0]]) == rows(factor)) {
                Some((kin, _)) => kin.push(k),
                None => plans.push((vec![k], Plan::new(table, factor, options))),
            }
        }
        Self {
            table,
            has_intervals: options.resamples != Some(0),
            plans,
        }
    }

    pub fn cost(&self) -> f64 {
        let cost = |(kin, plan): &(Vec<usize>, Defined<Plan>)| {
            Some(plan.as_ref().ok()?.cost(self.table.latents(), kin.len()))
        };
        self.plans.iter().filter_map(cost).sum()
    }

    /// The directions, and notes on what was sampled or left out. It fails only if interrupted.
    pub fn run(
        &self,
        findings: &[Finding],
        latent_names: &[String],
        progress: &Progress,
    ) -> Defined<(Vec<Direction>, Vec<String>)> {
        let mut readings = Vec::new();
        for (kin, plan) in &self.plans {
            match plan {
                Ok(plan) => readings.extend(self.read(plan, kin, progress)?),
                Err(reason) => readings.extend(kin.iter().map(|&k| (k, Err(reason.clone())))),
            }
        }
        readings.sort_by_key(|(k, _)| *k);
        let (mut probed, mut notes) = (Vec::new(), Vec::from_iter(self.sampling_note()));
        for (k, reading) in readings {
            let finding = &findings[k];
            match reading {
                Ok(reading) => probed.push(Probed {
                    reading,
                    finding,
                    dependences: Vec::new(),
                }),
                Err(why) => notes.push(format!(
                    "No direction was sought for '{}': {why}.",
                    finding.factor
                )),
            }
        }
        for k in 0..probed.len() {
            progress.poll()?;
            let (own, group) = (&probed[k].reading, &self.table.partition.group);
            let others = (0..probed.len()).into_par_iter();
            let others = others.filter(|&other| other != k && own.dimensions > 0);
            let on = |j: usize| Some((j, erasure::dependence(own, &probed[j].reading, group)?));
            probed[k].dependences = others.filter_map(on).collect();
        }
        let mut directions = Vec::from_iter(probed.iter().map(|k| k.judge(&probed, latent_names)));
        if !self.has_intervals {
            directions.iter_mut().for_each(Direction::keep_point_values);
        }
        Ok((directions, notes))
    }

    /// Probes the `factors` that share a plan.
    fn read(
        &self,
        plan: &Plan,
        factors: &[usize],
        progress: &Progress,
    ) -> Defined<Vec<(usize, Defined<Reading>)>> {
        let (mut usable, mut readings) = (Vec::new(), Vec::new());
        for &k in factors {
            match Targets::new(&self.table.factors[k], &plan.rows) {
                Ok(targets) => usable.push((k, targets)),
                Err(reason) => readings.push((k, Err(reason))),
            }
        }
        if usable.is_empty() {
            return Ok(readings);
        }
        // The linear fits take about half of the time, and the nonlinear ones the rest.
        let share = plan.cost(self.table.latents(), factors.len()) / self.cost();
        let step = share / (2 * plan.rounds.len()) as f64;
        let codes = features::standardised(self.table, &plan.rows);
        let targets = Vec::from_iter(usable.iter().map(|(_, targets)| targets));
        let in_turn = match codes.len() > MOST_VALUES_AT_ONCE {
            true => plan.rounds.len(),
            false => 1,
        };
        let fit = |round: &Round| {
            let fit = Fit::new(codes.view(), round, &targets);
            progress.step(step).map(|()| fit)
        };
        let rounds = plan.rounds.par_iter().with_min_len(in_turn);
        let fits: Vec<Fit> = rounds.map(fit).collect::<Defined<_>>()?;
        let leading = features::leading(codes.view(), &fits[0].spectrum.axes);

        let read = |(place, (k, targets)): (usize, &(usize, Targets))| {
            let linear = Predictions::new(plan, &fits, place, targets);
            let fit = |(at, round): (usize, &Round)| {
                let weights = fits[at].spectrum.axes.dot(&linear.coefficients[at]);
                let features = features::nonlinear(codes.view(), &leading, weights.view(), round);
                let fit = Fit::new(features.view(), round, &[targets]);
                progress.step(step / usable.len() as f64).map(|()| fit)
            };
            let rounds = plan.rounds.iter().enumerate();
            let fits: Vec<Fit> = rounds.map(fit).collect::<Defined<_>>()?;
            let probes = [&linear, &Predictions::new(plan, &fits, 0, targets)];
            let rows = (plan, &self.table.partition.group[..]);
            Ok((*k, Reading::new(rows, codes.view(), targets, probes)))
        };
        let found: Defined<Vec<_>> = usable.par_iter().enumerate().map(read).collect();
        readings.extend(found?);
        Ok(readings)
    }

    fn sampling_note(&self) -> Option<String> {
        let mut plans = self.plans.iter().flat_map(|(_, plan)| plan);
        let (kept, rows) = (
            plans.find(|plan| plan.is_sample)?.rows.len(),
            self.table.rows(),
        );
        Some(format!(
            "Directions used every latent, and a random sample of {kept} of the {rows} rows; --exact uses them all."
        ))
    }
}
