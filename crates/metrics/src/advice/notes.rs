//! Notes on what was binned, sampled or left out, and how to include it.

use unbraid_core::text::agreeing;

use super::{Review, about};
use crate::calibration::plan::{Job, MOST_RESAMPLES};
use crate::definition::Scope;
use crate::metric::MUTUAL_INFORMATION;
use crate::prepared::FACTOR_BINS;

impl Review<'_> {
    pub(super) fn notes(&self) -> Vec<String> {
        let notes = [
            self.copied_rows(),
            self.binned_factors(),
            self.sampled_rows(),
            self.screened_latents(),
            self.thinned_latents(),
            self.table_sampler(),
            self.capped_resamples(),
            self.without_intervals(),
            self.without_calibration(),
            self.too_few_rows_to_halve(),
            self.memorised(),
            self.beyond_the_table(),
        ];
        notes.into_iter().flatten().collect()
    }

    fn copied_rows(&self) -> Option<String> {
        let (copies, rows) = (self.whole.copies, self.whole.rows());
        (copies > 0).then(|| {
            format!(
                "{copies} of the {rows} rows {} another row, and copies stay on one side of every split.",
                agreeing(copies, "repeats", "repeat")
            )
        })
    }

    fn binned_factors(&self) -> Option<String> {
        let factors = &self.whole.factors;
        let continuous = (0..factors.len()).filter(|&k| factors[k].is_continuous());
        let names: Vec<String> = continuous.map(|k| self.factor_name(k)).collect();
        let (is, was) = (
            agreeing(names.len(), "is", "are"),
            agreeing(names.len(), "was", "were"),
        );
        about(&names, |names| {
            format!(
                "{names} {is} continuous, and {was} cut into {FACTOR_BINS} equal-width bins wherever a score needs classes."
            )
        })
    }

    fn sampled_rows(&self) -> Option<String> {
        let (kept, rows) = (self.limited.rows(), self.whole.rows());
        let limited = self.titles(|metric| metric.computation.scope.is_limited() && kept < rows);
        about(&limited, |titles| {
            format!(
                "{titles} used a random sample of {kept} of the {rows} rows; --exact uses them all."
            )
        })
    }

    fn screened_latents(&self) -> Option<String> {
        let (kept, latents) = (self.limits.latents, self.whole.latents());
        let limited = self.titles(|metric| metric.computation.scope.is_limited() && kept < latents);
        about(&limited, |titles| {
            format!(
                "{titles} used the {kept} of the {latents} latents that tell most about the factors; --exact uses them all."
            )
        })
    }

    fn thinned_latents(&self) -> Option<String> {
        let kept = self.options.limits.workable().latents;
        let varying = self.information.varying_latents().ok()?.len();
        let thinned = self.titles(|metric| *metric == MUTUAL_INFORMATION && kept < varying);
        about(&thinned, |title| {
            format!(
                "{title} used an even sample of {kept} of the {varying} latents that vary; --exact uses them all."
            )
        })
    }

    fn table_sampler(&self) -> Option<String> {
        let batched = self.titles(|metric| metric.computation.scope == Scope::Batches);
        about(&batched, |titles| {
            format!("{titles} drew batches from the table's rows, which stands in for intervening on a factor.")
        })
        .filter(|_| self.samples_batches_from_table())
    }

    fn capped_resamples(&self) -> Option<String> {
        let requested = self
            .options
            .resamples
            .filter(|&resamples| resamples > MOST_RESAMPLES)?;
        Some(format!(
            "Intervals rest on {MOST_RESAMPLES} resamples, the most allowed, not {requested}."
        ))
    }

    fn without_intervals(&self) -> Option<String> {
        let titles = self.titles_in(|job| job.resamples == 0 && job.shuffles > 0);
        about(&titles, |titles| {
            format!("To save time, no interval was found for {titles}; --resamples 5 adds it.")
        })
    }

    fn without_calibration(&self) -> Option<String> {
        let by_default = self.options.resamples.is_none();
        let titles = self.titles_in(|job| {
            by_default && job.shuffles == 0 && job.computation.scope != Scope::Model
        });
        about(&titles, |titles| {
            format!(
                "To save time, no interval, chance or ideal was found for {titles}; --resamples 5 adds them."
            )
        })
    }

    fn too_few_rows_to_halve(&self) -> Option<String> {
        let tried = self.titles_in(|job| job.resamples > 0);
        let failed = self
            .scores
            .iter()
            .filter(|score| score.interval.is_none() && !score.metric.memorised);
        let titles: Vec<_> = failed
            .map(|score| score.metric.title)
            .filter(|title| tried.contains(title))
            .collect();
        about(&titles, |titles| {
            format!(
                "There is no interval for {titles}: intervals compare halves of the table, and on most halves there was no score."
            )
        })
    }

    fn memorised(&self) -> Option<String> {
        let wanted = self.options.resamples != Some(0);
        about(
            &self.titles(|metric| wanted && metric.memorised),
            |titles| {
                format!(
                    "There is no interval for {titles}: trees can fit half a table perfectly, which hides its spread."
                )
            },
        )
    }

    fn beyond_the_table(&self) -> Option<String> {
        let wanted = self.options.resamples != Some(0);
        let titles = self.titles_in(|job| wanted && job.computation.scope == Scope::Model);
        about(&titles, |titles| {
            format!(
                "{titles} comes from interventions alone, so it has no interval, chance or ideal; unfairness_observational has them."
            )
        })
    }

    fn titles_in(&self, test: impl Fn(&Job) -> bool) -> Vec<&'static str> {
        self.titles(|metric| {
            self.jobs
                .iter()
                .any(|job| test(job) && job.metrics.contains(&metric))
        })
    }
}
