//! scikit-learn's `GradientBoostingClassifier` at its defaults, with exact splits.

mod column;
mod histogram;
mod search;
#[cfg(test)]
mod tests;
mod tree;

use std::sync::Mutex;

use ndarray::{ArrayView2, Axis};
use rayon::prelude::*;
use unbraid_core::panics::lock;

use super::{compact, vectorised};
use crate::fit::units::Narrowing;
use crate::input::Defined;
use crate::stats::{accuracy, argmax, max, ratio, tally};
use column::Column;
use tree::{Grower, LEAVES, Tree};

pub(crate) const ROUNDS: usize = 100;
const LEARNING_RATE: f64 = 0.1;

pub(crate) struct Boosting {
    ensembles: Vec<Ensemble>,
    narrowings: Vec<Narrowing>,
    /// Each latent's share of the gain of all splits.
    pub importance: Vec<f64>,
    pub training_accuracy: f64,
}

/// The score of one class.
struct Ensemble {
    class: usize,
    prior: f64,
    trees: Vec<Tree>,
}

impl Boosting {
    /// Fits at least one row. `after_round` can stop the work.
    pub fn fit(
        codes: ArrayView2<f64>,
        classes: &[usize],
        after_round: impl Fn() -> Defined<()>,
    ) -> Defined<Self> {
        let (rows, latents) = codes.dim();
        let columns: Vec<Column> = codes
            .axis_iter(Axis(1))
            .into_par_iter()
            .map(Column::new)
            .collect();
        let (present, places) = compact(classes);
        let sizes = tally(places, present.len());
        let mut learners: Vec<Learner> = (present.iter().zip(sizes))
            .map(|(&class, size)| Learner::new(class, size as f64 / rows as f64, rows, latents))
            .collect();
        // With two classes, the first class's score stays fixed, so that the second's is the
        // log-odds.
        let (fixed, rate) = match learners.len() as f64 {
            ..=2.0 => (1, LEARNING_RATE),
            c => (0, LEARNING_RATE * (c - 1.0) / c),
        };

        let mut softmax = Softmax::new(rows);
        let idle_growers = Mutex::new(Vec::new());
        for _ in 0..ROUNDS {
            softmax.normalise(&mut learners);
            learners[fixed..].par_iter_mut().for_each(|learner| {
                let idle = lock(&idle_growers).pop();
                let mut grower = idle.unwrap_or_else(|| Grower::new(rows, latents));
                vectorised(
                    #[inline(always)]
                    || learner.add_tree(&mut grower, &columns, classes, &softmax, rate),
                );
                lock(&idle_growers).push(grower);
            });
            after_round()?;
        }

        let gain = |j: usize| learners.iter().map(|learner| learner.gains[j]).sum::<f64>();
        let total_gain: f64 = (0..latents).map(gain).sum();
        let fitted = |row: usize| present[argmax(learners.iter().map(|l| l.scores[row]))];
        Ok(Self {
            importance: (0..latents).map(|j| ratio(gain(j), total_gain)).collect(),
            training_accuracy: accuracy(&(0..rows).map(fitted).collect::<Vec<_>>(), classes),
            narrowings: columns.iter().map(|column| column.narrowing).collect(),
            ensembles: learners.into_iter().map(|l| l.ensemble).collect(),
        })
    }

    pub fn predict(&self, codes: ArrayView2<f64>) -> Vec<usize> {
        let blocks = codes.axis_chunks_iter(Axis(0), 128).into_par_iter();
        blocks
            .flat_map_iter(|block| self.predict_block(block))
            .collect()
    }

    fn predict_block(&self, block: ArrayView2<f64>) -> Vec<usize> {
        let codes: Vec<f32> = (block.iter().zip(self.narrowings.iter().cycle()))
            .map(|(&z, narrowing)| narrowing.apply(z))
            .collect();
        let scores_of = |ensemble: &Ensemble| {
            let mut scores = vec![ensemble.prior; block.nrows()];
            for tree in &ensemble.trees {
                for (score, code) in scores.iter_mut().zip(codes.chunks_exact(block.ncols())) {
                    *score += tree.predict(code);
                }
            }
            scores
        };
        let scores: Vec<_> = self.ensembles.iter().map(scores_of).collect();
        let best = |row: usize| self.ensembles[argmax(scores.iter().map(|s| s[row]))].class;
        (0..block.nrows()).map(best).collect()
    }
}

/// An ensemble while it is being fitted.
struct Learner {
    ensemble: Ensemble,
    scores: Vec<f64>,
    /// exp(score − offset) for each row, updated with one multiplication for each tree.
    odds: Vec<f64>,
    gains: Vec<f64>,
}

impl Learner {
    fn new(class: usize, frequency: f64, rows: usize, latents: usize) -> Self {
        let prior = frequency.ln();
        Self {
            ensemble: Ensemble {
                class,
                prior,
                trees: Vec::new(),
            },
            scores: vec![prior; rows],
            odds: vec![frequency; rows],
            gains: vec![0.0; latents],
        }
    }

    #[inline(always)]
    fn add_tree(
        &mut self,
        grower: &mut Grower,
        columns: &[Column],
        classes: &[usize],
        softmax: &Softmax,
        rate: f64,
    ) {
        let probabilities = self
            .odds
            .iter()
            .zip(&softmax.scales)
            .map(|(odds, scale)| odds * scale);
        for ((r, p), &class) in grower.residuals.iter_mut().zip(probabilities).zip(classes) {
            *r = f64::from(class == self.ensemble.class) - p;
        }
        let turn = self.ensemble.trees.len();
        let (tree, steps) = grower.grow(columns, rate, turn, &mut self.gains);
        self.ensemble.trees.push(tree);

        let multipliers = steps.map(f64::exp);
        let leaves = grower
            .labels
            .iter()
            .map(|&label| usize::from(label) % LEAVES);
        for ((score, odds), leaf) in self
            .scores
            .iter_mut()
            .zip(&mut self.odds)
            .zip(leaves.clone())
        {
            *score += steps[leaf];
            *odds *= multipliers[leaf];
        }
        // Small steps cannot, in all the rounds, bring odds that have underflowed back into play.
        let is_large = steps.map(|step| step.abs() > 3.0);
        if is_large.contains(&true) {
            for (row, _) in leaves.enumerate().filter(|&(_, leaf)| is_large[leaf]) {
                self.odds[row] = (self.scores[row] - softmax.offsets[row]).exp();
            }
        }
    }
}

/// What turns each row's odds into probabilities.
struct Softmax {
    offsets: Vec<f64>,
    /// One over the sum of the odds.
    scales: Vec<f64>,
}

impl Softmax {
    fn new(rows: usize) -> Self {
        Self {
            offsets: vec![0.0; rows],
            scales: vec![0.0; rows],
        }
    }

    fn normalise(&mut self, learners: &mut [Learner]) {
        self.scales.fill(0.0);
        for learner in &*learners {
            for (sum, odds) in self.scales.iter_mut().zip(&learner.odds) {
                *sum += odds;
            }
        }
        for (row, (sum, offset)) in self.scales.iter_mut().zip(&mut self.offsets).enumerate() {
            if !(1e-100..1e100).contains(sum) {
                *offset = max(learners.iter().map(|learner| learner.scores[row]));
                *sum = 0.0;
                for learner in &mut *learners {
                    learner.odds[row] = (learner.scores[row] - *offset).exp();
                    *sum += learner.odds[row];
                }
            }
            *sum = sum.recip();
        }
    }
}
