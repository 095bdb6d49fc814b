//! The rule that chooses each method's setting and the winner, on the validation rows.

use unbraid_metrics::stats::{max, tally};

use crate::measure::{Cells, Counts, Criterion};

/// A useful model has at least this share of the best model's gain over a constant answer.
const USEFUL_SHARE: f64 = 0.25;
/// Its gain is also at least this many standard errors.
const CLEAR_GAIN: f64 = 2.0;
/// Accuracies count as tied if they differ by at most this, and by at most half a standard error.
const WIDEST_TIE: f64 = 0.005;

/// How one classifier does on the validation rows.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Standing {
    pub accuracy: f64,
    pub wga: f64,
    /// [`Criterion::gap`].
    pub gap: f64,
    /// The gap as it was measured, with its sampling error.
    measured_gap: f64,
    /// The standard error of the accuracy.
    error: f64,
    /// Its accuracy less that of always giving the commonest class, and the standard error of that.
    gain: [f64; 2],
}

impl Standing {
    pub fn new(cells: &Cells, predicted: &[usize], criterion: Criterion) -> Self {
        let (counts, rows) = (Counts::new(cells, predicted), predicted.len() as f64);
        let sizes = tally(cells.classes.iter().copied(), cells.shape[0]);
        let commonest = (0..sizes.len())
            .max_by_key(|&class| sizes[class])
            .unwrap_or(0);
        let pairs = cells.classes.iter().zip(predicted);
        let differing =
            pairs.filter(|&(&actual, &guess)| (guess == actual) != (commonest == actual));
        let accuracy = counts.correct.sum() as f64 / rows;
        Self {
            accuracy,
            wga: counts.worst_filled_cell(),
            gap: criterion.gap(&counts),
            measured_gap: criterion.gap_beyond(&counts, 0.0),
            error: (accuracy * (1.0 - accuracy) / rows).sqrt(),
            gain: [
                accuracy - sizes[commonest] as f64 / rows,
                (differing.count() as f64).sqrt() / rows,
            ],
        }
    }
}

/// The most accurate of the useful models whose gap is within the bound, or else the useful model
/// with the least gap.
#[derive(Clone, Copy)]
pub(crate) struct Rule {
    /// The largest gap that is within the bound.
    most_gap: f64,
    /// The gain over a constant answer that a useful model has. `None` if accuracy is no test of
    /// that, as under worst-group accuracy, which is 0 for a constant answer.
    least_gain: Option<f64>,
}

impl Rule {
    /// The rule for a contest between `all`. Under worst-group accuracy, `max_gap` is how far a
    /// model may fall short of the best.
    pub fn new(criterion: Criterion, max_gap: f64, all: &[Standing]) -> Self {
        match criterion {
            Criterion::WorstGroupAccuracy => Self {
                most_gap: max_gap - max(all.iter().map(|each| -each.gap)),
                least_gain: None,
            },
            _ => Self {
                most_gap: max_gap,
                least_gain: Some(USEFUL_SHARE * max(all.iter().map(|each| each.gain[0]))),
            },
        }
    }

    pub fn is_within(self, standing: &Standing) -> bool {
        standing.gap <= self.most_gap
    }

    /// Whether it is clearly better than a constant answer.
    pub fn is_useful(self, standing: &Standing) -> bool {
        let [gain, error] = standing.gain;
        (self.least_gain).is_none_or(|least| gain > least.max(CLEAR_GAIN * error))
    }

    /// The rule's choice among the `candidates`. If none is useful, all compete. Among tied
    /// accuracies the least measured gap wins, and then the first.
    pub fn choose<T>(self, candidates: impl IntoIterator<Item = (T, Standing)>) -> Option<T> {
        let rank = |standing: &Standing| {
            let is_within = self.is_within(standing);
            let fairness = if is_within { 0.0 } else { -standing.gap };
            (self.is_useful(standing), is_within, fairness)
        };
        let mut candidates = Vec::from_iter(candidates);
        let standings = candidates.iter().map(|&(_, standing)| (standing, standing));
        let best = first_best(standings, |found| (rank(found), found.accuracy))?;
        let least = best.accuracy - WIDEST_TIE.min(best.error / 2.0);
        candidates.retain(|(_, found)| rank(found) == rank(&best) && found.accuracy >= least);
        first_best(candidates, |found| (-found.measured_gap, found.accuracy))
    }
}

/// The candidate with the largest `merit`. In a tie, the first wins.
pub(crate) fn first_best<T, M: PartialOrd>(
    candidates: impl IntoIterator<Item = (T, Standing)>,
    merit: impl Fn(&Standing) -> M,
) -> Option<T> {
    let better = |best: (T, Standing), next: (T, Standing)| match merit(&next.1) > merit(&best.1) {
        true => next,
        false => best,
    };
    candidates.into_iter().reduce(better).map(|(best, _)| best)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The winner among models of `[accuracy, gap]`, where a constant answer scores 0.7.
    fn winner(criterion: Criterion, models: &[[f64; 2]]) -> usize {
        let standing = |&[accuracy, gap]: &[f64; 2]| Standing {
            accuracy,
            wga: 1.0 - gap,
            gap,
            measured_gap: gap,
            error: 0.005,
            gain: [accuracy - 0.7, 0.005],
        };
        let all = Vec::from_iter(models.iter().map(standing));
        let rule = Rule::new(criterion, 0.03, &all);
        rule.choose(all.into_iter().enumerate()).unwrap()
    }

    #[test]
    fn the_most_accurate_useful_model_within_the_bound_wins() {
        let odds = Criterion::EqualizedOdds;
        assert_eq!(winner(odds, &[[0.9, 0.1], [0.8, 0.0], [0.85, 0.03]]), 2);
        assert_eq!(winner(odds, &[[0.851, 0.03], [0.85, 0.01], [0.84, 0.0]]), 1);
        // The only model within the bound is nearly constant, so the least gap of the others wins.
        assert_eq!(winner(odds, &[[0.9, 0.1], [0.72, 0.0], [0.8, 0.05]]), 2);
        assert_eq!(winner(odds, &[[0.69, 0.0], [0.7, 0.0], [0.7, 0.0]]), 1);
        let worst = Criterion::WorstGroupAccuracy;
        assert_eq!(winner(worst, &[[0.9, 0.6], [0.62, 0.4], [0.66, 0.42]]), 2);
    }
}
