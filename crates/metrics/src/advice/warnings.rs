//! Reasons to distrust a score.

use unbraid_core::number::percent;
use unbraid_core::text::agreeing;

use super::{Review, about};
use crate::definition::Scope;
use crate::prepared::{Extent, FACTOR_BINS, LATENT_BINS, Labels};
use crate::stats::{argmax, sorted};
use crate::{Direction, DirectionVerdict, FactorKind, Score};

/// A warning is given if the bias of the mutual information exceeds this share of a factor's
/// entropy.
const TOLERABLE_BIAS: f64 = 0.1;
/// A warning is given if two factors share more than this part of the smaller one's entropy.
const TOLERABLE_OVERLAP: f64 = 0.05;
const ENOUGH_GROUPS: usize = 10;
/// At most this share of the rows at either end count as outliers.
const OUTLYING_SHARE: f64 = 0.01;
/// A latent is squeezed if, without its outliers, it spans fewer than this many bins.
const SQUEEZED_BINS: usize = 4;
/// A factor is squeezed if this share of its values fits in one bin's width. It leaves room for a
/// code for "missing", which is often far more common than a true outlier.
const SQUEEZED_SHARE: f64 = 0.8;

impl Review<'_> {
    pub(super) fn warnings(&self, directions: &[Direction]) -> Vec<String> {
        let texts = [
            self.few_rows(),
            self.few_groups(),
            self.fewer_latents(),
            self.constant_factors(),
            self.constant_latents(),
            self.correlated_factors(),
            self.unordered_factors().filter(|_| self.are_chosen()),
            self.outliers(),
            self.factor_outliers(),
            self.unseen_classes(),
            self.no_better_than_chance(directions)
                .filter(|_| self.matters_at_chance(directions)),
        ];
        texts.into_iter().flatten().collect()
    }

    /// The remarks on single metrics that are no warnings, since the user did not choose those.
    pub(super) fn remarks(&self, directions: &[Direction]) -> impl Iterator<Item = String> {
        let remarks = [
            self.unordered_factors().filter(|_| !self.are_chosen()),
            self.no_better_than_chance(directions)
                .filter(|_| !self.matters_at_chance(directions)),
        ];
        remarks.into_iter().flatten()
    }

    fn are_chosen(&self) -> bool {
        crate::selection::are_chosen(self.scores)
    }

    fn matters_at_chance(&self, directions: &[Direction]) -> bool {
        self.are_chosen() || self.looks_unrelated(directions)
    }

    fn few_rows(&self) -> Option<String> {
        let factors = &self.whole.factors;
        let rows = |k: usize| factors[k].labelled().count();
        let bias = |k: usize| {
            let freedom = (LATENT_BINS - 1) * (factors[k].count - 1);
            freedom as f64 / (2.0 * rows(k) as f64 * self.information.factor_entropy[k])
        };
        let group_bias = |k: usize| self.evidence.group_bias[k] / self.evidence.entropy[k];
        let total = |k: usize| bias(k) + group_bias(k);
        let worst = argmax((0..factors.len()).map(total));
        (!factors.is_empty() && total(worst) > TOLERABLE_BIAS).then(|| {
            if group_bias(worst) > bias(worst) {
                return format!(
                    "{} groups are few for the {} classes of {}: even a latent that only tells the \
                     groups apart seems to tell of it. Read each score against its chance level, or \
                     add groups.",
                    self.whole.partition.groups().count(),
                    factors[worst].count,
                    self.factor_name(worst),
                );
            }
            let enough = (rows(worst) as f64 * total(worst) / TOLERABLE_BIAS).ceil();
            let remedy = match factors[worst].kind {
                FactorKind::Discrete if factors[worst].count > FACTOR_BINS => "If its values are measurements, name it with --continuous",
                _ => "To leave it out of a table, write FILE:-NAME",
            };
            format!(
                "{} rows are few for the {} classes of {}: even a latent of noise seems to tell \
                 of it, so a true carrier may be missed. {remedy}. Otherwise read each score \
                 against its chance level, or use at least {enough} rows.",
                rows(worst),
                factors[worst].count,
                self.factor_name(worst),
            )
        })
    }

    fn few_groups(&self) -> Option<String> {
        self.options.groups?;
        let groups = self.whole.partition.groups().count();
        (groups < ENOUGH_GROUPS).then(|| {
            format!(
                "The rows form only {groups} {}, too few for a steady test score or interval. \
                 Give --group a finer column, if rows in different groups would still be unrelated.",
                agreeing(groups, "group", "groups"),
            )
        })
    }

    fn fewer_latents(&self) -> Option<String> {
        let latents = self
            .information
            .varying_latents()
            .map_or(0, |varying| varying.len());
        let factors = self.whole.factors.len();
        let which = if latents < self.whole.latents() {
            " that vary"
        } else {
            ""
        };
        (latents < factors).then(|| {
            format!(
                "There are fewer latents{which} ({latents}) than factors ({factors}), so some \
                 factors must share a latent or be lost. MCC ignores the factors left over, and \
                 the FactorVAE score cannot go far above {latents}/{factors}."
            )
        })
    }

    fn constant_factors(&self) -> Option<String> {
        let scored = |source: usize| self.whole.factors.iter().any(|v| v.source == source);
        let dropped = (0..self.given.len()).filter(|&source| !scored(source));
        let names: Vec<_> = dropped
            .map(|source| format!("'{}'", self.given[source].name))
            .collect();
        let fate = agreeing(names.len(), "varies, and was", "vary, and were");
        about(&names, |names| format!("{names} never {fate} left out."))
    }

    fn constant_latents(&self) -> Option<String> {
        let constant = (0..self.whole.latents()).filter(|&j| self.information.is_constant(j));
        let names: Vec<_> = constant.map(|j| self.latent_name(j)).collect();
        let varies = agreeing(names.len(), "varies", "vary");
        about(&names, |names| {
            format!(
                "{names} never {varies}. Modularity and MIG-sup count a constant latent as 0; \
                 MCC, explicitness and the unsupervised scores leave it out."
            )
        })
    }

    fn correlated_factors(&self) -> Option<String> {
        let (entropy, overlap) = (&self.evidence.entropy, &self.evidence.overlap);
        let shares = overlap.indexed_iter().filter(|((a, b), _)| a < b);
        let shares = shares.map(|((a, b), shared)| (shared / entropy[a].min(entropy[b]), a, b));
        let mut strong: Vec<_> = shares.filter(|pair| pair.0 > TOLERABLE_OVERLAP).collect();
        strong.sort_by(|x, y| y.0.total_cmp(&x.0));
        let describe = |&(share, a, b): &(f64, usize, usize)| {
            format!(
                "{} with {} ({})",
                self.factor_name(a),
                self.factor_name(b),
                percent(share)
            )
        };
        let sampler = match self.samples_batches_from_table() {
            true => " Batches from the table condition on a factor rather than intervene on it.",
            false => "",
        };
        about(&strong.iter().map(describe).collect::<Vec<_>>(), |pairs| {
            format!(
                "Some factors are correlated, and share information: {pairs}. Even a perfect code \
                 loses points for this, so read each score against its ideal level.{sampler}"
            )
        })
    }

    fn unordered_factors(&self) -> Option<String> {
        let factors = &self.whole.factors;
        let unordered = |&k: &usize| factors[k].kind == FactorKind::Nominal && factors[k].count > 2;
        let names: Vec<_> = (0..factors.len())
            .filter(unordered)
            .map(|k| self.factor_name(k))
            .collect();
        let affected = about(&self.titles(|metric| metric.uses_order), |titles| titles)?;
        about(&names, |names| {
            format!(
                "The classes of {names} have no order, but are read as numbers by {affected}. \
                 Prefer DCI or MIG, which ignore the order."
            )
        })
    }

    fn outliers(&self) -> Option<String> {
        let squeezed = (0..self.whole.latents()).filter(|&j| self.is_squeezed(j));
        let names: Vec<_> = squeezed.map(|j| self.latent_name(j)).collect();
        about(&names, |names| {
            format!(
                "A few outliers in {names} squeeze the other rows into a few of the {LATENT_BINS} \
                 bins, which lowers MIG, 3CharM and other binned scores. \
                 Clip or rank-transform the codes, or rely on DCI and robust 3CharM."
            )
        })
    }

    pub(super) fn is_squeezed(&self, latent: usize) -> bool {
        let rows = self.whole.rows();
        let outlying = (OUTLYING_SHARE * rows as f64).ceil() as usize;
        // The histogram rules out most latents without a sort.
        let mut windows = self.information.histograms[latent].windows(SQUEEZED_BINS + 1);
        if rows < 10 || !windows.any(|bins| bins.iter().sum::<usize>() + 2 * outlying >= rows) {
            return false;
        }
        let column = self.whole.column(latent);
        let ascending = sorted(column.iter().copied());
        let bulk = ascending[rows - 1 - outlying].0 - ascending[outlying].0;
        let bin = Extent::of(&column).width() / LATENT_BINS as f64;
        bulk > 0.0 && bulk < SQUEEZED_BINS as f64 * bin
    }

    fn factor_outliers(&self) -> Option<String> {
        let factors = &self.whole.factors;
        let squeezed = (0..factors.len()).filter(|&k| is_squeezed_factor(&factors[k]));
        let names: Vec<_> = squeezed.map(|k| self.factor_name(k)).collect();
        about(&names, |names| {
            format!(
                "Extreme values of {names} squeeze most rows into one or two of the {FACTOR_BINS} \
                 bins, so scores that need classes see little but the extremes. If a value such as \
                 -999 means missing, leave it empty; otherwise take logarithms or ranks."
            )
        })
    }

    fn unseen_classes(&self) -> Option<String> {
        if self
            .titles(|metric| metric.computation.scope == Scope::Split)
            .is_empty()
        {
            return None;
        }
        let [train, test] = self.limited.partition.sides();
        let has_unseen = |&k: &usize| {
            let factor = &self.limited.factors[k];
            let mut seen = vec![false; factor.count];
            for class in train.iter().filter_map(|&row| factor.classes[row]) {
                seen[class as usize] = true;
            }
            test.iter()
                .filter_map(|&row| factor.classes[row])
                .any(|class| !seen[class as usize])
        };
        let factors = (0..self.limited.factors.len()).filter(has_unseen);
        let remedy = match self.options.split {
            crate::Split::Ordered => "If the table is sorted, use --split shuffled.",
            crate::Split::Shuffled => {
                "If it is a measurement, name it in --continuous; otherwise merge rare classes, or add rows."
            }
        };
        about(
            &factors.map(|k| self.factor_name(k)).collect::<Vec<_>>(),
            |names| {
                format!(
                    "Some classes of {names} occur among the test rows but not the training rows. \
                 Accuracies count them as errors, and explicitness skips them. {remedy}"
                )
            },
        )
    }

    /// The titles of the scores that shuffled factors reach too.
    fn at_chance(&self) -> Vec<&'static str> {
        let at_chance = |score: &&Score| {
            let lowest = score.interval.map(|[low, _]| low).or(score.value);
            score.metric.higher_is_better
                && !score.metric.in_sample
                && lowest.zip(score.chance).is_some_and(|(a, b)| a <= b)
        };
        let scores = self.scores.iter().filter(at_chance);
        scores.map(|score| score.metric.title).collect()
    }

    /// Whether most scores are at chance, and no probe can read any factor.
    fn looks_unrelated(&self, directions: &[Direction]) -> bool {
        let judged = self.scores.iter().filter(|score| score.chance.is_some());
        let is_absent = |each: &Direction| each.verdict == DirectionVerdict::Absent;
        2 * self.at_chance().len() > judged.count() && directions.iter().all(is_absent)
    }

    fn no_better_than_chance(&self, directions: &[Direction]) -> Option<String> {
        let titles = self.at_chance();
        let is = agreeing(titles.len(), "is", "are");
        let advice = match self.looks_unrelated(directions) {
            true => {
                " If the codes should hold these factors, check that each row has its own labels."
            }
            false => "",
        };
        about(&titles, |titles| {
            format!("{titles} {is} no better than chance: shuffled factors score as well.{advice}")
        })
    }
}

fn is_squeezed_factor(factor: &Labels) -> bool {
    if !factor.is_continuous() {
        return false;
    }
    let ascending = sorted(factor.labelled().map(|(row, _)| factor.values[row]));
    if ascending.len() < 10 {
        return false;
    }
    let most = (SQUEEZED_SHARE * ascending.len() as f64).ceil() as usize;
    let spans = ascending
        .windows(most)
        .map(|run| run[most - 1].0 - run[0].0);
    let bulk = spans.fold(f64::INFINITY, f64::min);
    // Rows with identical values lose nothing by sharing a bin.
    bulk > 0.0 && bulk < Extent::of(&factor.values).width() / FACTOR_BINS as f64
}
