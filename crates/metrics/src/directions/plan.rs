//! Which rows the probes learn from and are tested on, in each round of cross-validation.

use std::ops::Range;

use rand::seq::SliceRandom;

use crate::Split;
use crate::input::Defined;
use crate::options::Options;
use crate::prepared::{Labels, Prepared, folds};
use crate::random::{Purpose, Seed};
use crate::stats::pick;

const FOLDS: usize = 5;
/// Each round takes its penalties from the others, so there are at least two.
const FEWEST_ROUNDS: usize = 2;
const FEWEST_ROWS: usize = 10;

/// An eigendecomposition costs the cube of its size, which is the lesser of the rows and the
/// latents. Beyond the first size there are only the fewest rounds, and beyond the second the
/// training rows are sampled down to it.
const COSTLY_SIZE: usize = 1024;
const LARGEST_SIZE: usize = 2048;

/// The cross-validation of the factors that have values in the same rows.
pub(super) struct Plan {
    /// Rows of the table, with those of a group adjacent. All other indices refer to this list.
    pub rows: Vec<usize>,
    pub rounds: Vec<Round>,
    /// The rows that are scored. Each is a test row of one round.
    pub scored: Range<usize>,
    /// Whether `rows` are only a sample of those that have values.
    pub is_sample: bool,
}

pub(super) struct Round {
    pub train: Vec<usize>,
    pub test: Range<usize>,
}

impl Plan {
    pub fn new(table: &Prepared, factor: &Labels, options: &Options) -> Defined<Self> {
        let is_exact = options.limits.rows == usize::MAX;
        let mut limit = options.limits.rows.max(FEWEST_ROWS);
        if table.latents() > LARGEST_SIZE && !is_exact {
            limit = limit.min(LARGEST_SIZE * FOLDS / (FOLDS - 1));
        }
        let is_kept = sample(factor, limit, Seed(options.seed));
        let kept = |side: &[usize]| Vec::from_iter(side.iter().copied().filter(|&i| is_kept[i]));
        let [train, test] = table.partition.sides().map(kept);
        let rows = [&train[..], &test].concat();
        if rows.len() < FEWEST_ROWS {
            return Err(format!("fewer than {FEWEST_ROWS} rows have a value"));
        }
        let group = pick(&table.partition.group, &rows);

        let (rounds, scored) = if options.split == Split::Ordered {
            // The first round only chooses the penalties of the second.
            let tuning = folds(&group[..train.len()], 3).pop();
            let (Some(tuning), false) = (tuning, test.is_empty()) else {
                return Err("too few rows or groups have a value on one side of the split".into());
            };
            let scored = train.len()..rows.len();
            let round = |test: Range<usize>| Round {
                train: (0..test.start).collect(),
                test,
            };
            (vec![round(tuning), round(scored.clone())], scored)
        } else {
            let mut tests = folds(&group, FOLDS);
            let is_costly = table.latents().min(rows.len()) > COSTLY_SIZE && !is_exact;
            // A large table stops at as many independent test rows as the standard protocol has.
            let is_enough = |test: &Range<usize>| {
                let tested = group[..test.end].chunk_by(|a, b| a == b).count();
                is_costly || tested >= options.limits.rows / 3
            };
            let needed = tests.iter().position(is_enough).map_or(FOLDS, |at| at + 1);
            tests.truncate(needed.max(FEWEST_ROUNDS));
            let last = tests.last().ok_or("all its rows are in one group")?;
            let scored = 0..last.end;
            let round = |test: Range<usize>| Round {
                train: (0..test.start).chain(test.end..rows.len()).collect(),
                test,
            };
            (tests.into_iter().map(round).collect(), scored)
        };
        Ok(Self {
            is_sample: rows.len() < factor.labelled().count(),
            rows,
            rounds,
            scored,
        })
    }

    /// About how many nanoseconds it takes to probe so many factors.
    pub fn cost(&self, latents: usize, factors: usize) -> f64 {
        let (rows, latents) = (self.rows.len() as f64, latents as f64);
        let size = rows.min(latents);
        let round = 2.0 * size.powi(3) + rows * (latents * size / 16.0 + 1e4 * factors as f64);
        self.rounds.len() as f64 * round
    }
}

/// Marks at most `limit` random rows that have a value. All factors draw in the same order, so that
/// their samples overlap as far as they can.
fn sample(factor: &Labels, limit: usize, seed: Seed) -> Vec<bool> {
    let mut order = Vec::from_iter(0..factor.classes.len());
    order.shuffle(&mut seed.stream(Purpose::RowLimit, 1));
    let mut is_kept = vec![false; order.len()];
    order.retain(|&row| factor.classes[row].is_some());
    order.iter().take(limit).for_each(|&i| is_kept[i] = true);
    is_kept
}
