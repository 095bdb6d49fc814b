//! Intervals, from disjoint halves of the table.
//!
//! A bootstrap repeats rows, which inflates counted information and puts copies on both sides of a
//! split. Two disjoint halves have neither fault and are independent tables, so half their squared
//! difference estimates the variance at N/2 rows without bias, and a quarter the variance at N.
//! The interval is centred on the table's own score, since halves score with a different bias.

use rayon::prelude::*;

use super::extremes::Tails;
use super::{Calibrator, Values};
use crate::definition::{Extremes, Scope};
use crate::input::Defined;
use crate::prepared::Prepared;
use crate::progress::Progress;
use crate::random::{Purpose, Seed};
use crate::stats::{mean, student_975, variance};

/// Every metric's values in one resample.
struct Resample {
    halves: [Values; 2],
    /// The values on the whole table, with redrawn extremes.
    redrawn: Option<Values>,
}

/// The tails of the columns whose extremes matter.
struct AllTails {
    latents: Option<Vec<Tails>>,
    factors: Vec<Option<Tails>>,
}

impl Calibrator<'_> {
    /// Half the width of each metric's 95% interval.
    pub fn margins(&self) -> Values {
        let job = self.job;
        let Ok(tails) = self.tails() else {
            return vec![None; job.metrics.len()];
        };
        // The halves keep the table's bin edges, whose own variance the redraws measure.
        let mut fixed = self.table.clone();
        fixed.extents =
            (tails.latents.as_ref()).map(|all| all.iter().map(|z| z.observed).collect());

        let tables = job.resamples * (2 + usize::from(job.redraws_extremes));
        let weight = 1.0 / tables as f64;
        let resamples = (0..job.resamples).into_par_iter().filter_map(|index| {
            if self.tracker.is_stopped() {
                return None;
            }
            let rng = &mut self.settings.seed.stream(Purpose::Halves, index);
            let halves = fixed.partition.halves(rng);
            let halves =
                halves.map(|rows| self.evaluate(&fixed.select(rows), Seed::draw(rng), weight));
            let redrawn = || self.evaluate(&self.redraw(&tails, index), self.settings.seed, weight);
            Some(Resample {
                halves,
                redrawn: job.redraws_extremes.then(redrawn),
            })
        });
        let resamples: Vec<Resample> = resamples.collect();
        let groups = self.table.partition.groups().count();
        (0..job.metrics.len())
            .map(|metric| self.margin(&resamples, metric, groups))
            .collect()
    }

    fn margin(&self, resamples: &[Resample], metric: usize, groups: usize) -> Option<f64> {
        let pairs = resamples
            .iter()
            .filter_map(|r| r.halves[0][metric].zip(r.halves[1][metric]));
        let pairs: Vec<(f64, f64)> = pairs.collect();
        if 2 * pairs.len() < self.job.resamples || groups < 2 {
            return None;
        }
        let from_rows = mean(pairs.iter().map(|(a, b)| (a - b).powi(2) / 4.0));
        // Rows that favour one half count against the other, so the mean of the two halves varies
        // only by noise from other sources than the rows.
        let noise = variance(&pairs.iter().map(|(a, b)| (a + b) / 2.0).collect::<Vec<_>>());
        let redrawn = resamples.iter().filter_map(|r| r.redrawn.as_ref()?[metric]);
        // New edges also reassign rows among the bins. The halves have counted that noise already,
        // so subtract it.
        let from_extremes = (variance(&redrawn.collect::<Vec<_>>()) - noise).max(0.0);
        // A half uses as many batches, or as many training rows, as the whole table, so that part
        // of the variance must not be halved.
        let unhalved = match self.job.computation.scope {
            Scope::Batches => noise,
            Scope::FirstRows => from_rows,
            _ => 0.0,
        };
        let total = from_rows + from_extremes + unhalved;

        // The degrees of freedom are limited both by the number of resamples and by the number of
        // groups.
        let freedom = 1.0 / (1.0 / pairs.len() as f64 + 1.0 / (groups - 1) as f64);
        Some(student_975(freedom) * total.sqrt())
    }

    fn tails(&self) -> Defined<AllTails> {
        let (table, extremes) = (self.table, self.job.computation.extremes);
        let fit = |column: &[f64]| Tails::fit(column, &table.partition);
        let latents = || table.map_columns(&Progress::new(self.tracker, 0.0), |_, z| fit(z));
        let factors = table.factors.iter();
        Ok(AllTails {
            latents: (extremes == Extremes::All).then(latents).transpose()?,
            factors: factors
                .map(|v| v.is_continuous().then(|| fit(&v.values)))
                .collect(),
        })
    }

    fn redraw(&self, tails: &AllTails, index: usize) -> Prepared<'_> {
        let rng = &mut self.settings.seed.stream(Purpose::Extremes, index);
        let mut table = self.table.clone();
        table.extents =
            (tails.latents.as_ref()).map(|all| all.iter().map(|z| z.draw(rng)).collect());
        for (factor, tails) in table.factors.iter_mut().zip(&tails.factors) {
            if let Some(tails) = tails {
                factor.rebin(tails.draw(rng));
            }
        }
        table
    }
}
