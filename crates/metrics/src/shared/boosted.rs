//! One boosted-tree classifier for each factor.

use ndarray::Array2;

use super::design::Design;
use super::from_columns;
use crate::Accuracy;
use crate::definition::{Computation, Extremes, ProblemSize, Scope};
use crate::fit::boosting::{Boosting, ROUNDS};
use crate::input::Defined;
use crate::stats::{accuracy, mean};
use crate::workspace::{Part, Workspace};

pub(crate) static BOOSTING: Computation = Computation {
    name: "boosted trees",
    scope: Scope::Split,
    extremes: Extremes::Factors,
    cost: |size| boosting_cost(size, size.train()),
};

pub(crate) fn boosting_cost(size: &ProblemSize, train: f64) -> f64 {
    let per_latent = 3.5 * train + 30.0 * train.sqrt();
    let per_tree = size.latents * per_latent + 5.0 * train + 3.0 * (size.rows - size.train());
    ROUNDS as f64 * size.classes * per_tree
}

/// Classifiers fitted on at most `ROWS` training rows.
pub(crate) struct Boosted<const ROWS: usize = { usize::MAX }> {
    pub models: Vec<Boosting>,
    /// (latents, factors).
    pub importance: Array2<f64>,
}

impl<const ROWS: usize> Part for Boosted<ROWS> {
    fn compute(cx: &Workspace) -> Defined<Self> {
        let design = cx.shared::<Design>()?;
        let (design, progress) = (&*design, &cx.progress);
        design.check_classes()?;
        let all_classes: usize = design.factors.iter().map(|factor| factor.count).sum();
        let share_of_rows = ROWS.min(design.train) as f64 / design.train as f64;
        let models = design.per_factor(|k| {
            let train = design.training(k, ROWS)?;
            let share = share_of_rows * design.factors[k].count as f64 / all_classes as f64;
            let after_round = || progress.step(share / ROUNDS as f64);
            Boosting::fit(train.codes.view(), &train.classes, after_round)
        })?;
        let importance: Vec<_> = models.iter().map(|m| m.importance.clone()).collect();
        Ok(Self {
            models,
            importance: design.widen(from_columns(&importance).view()),
        })
    }
}

/// The predictions of [`Boosted`] on the test rows.
pub(crate) struct Predictions<const ROWS: usize = { usize::MAX }> {
    /// For each factor: the test rows that have a value for it, and their predicted classes.
    pub by_factor: Vec<(Vec<usize>, Vec<usize>)>,
    pub accuracies: Vec<Accuracy>,
    pub mean_accuracy: f64,
}

impl<const ROWS: usize> Part for Predictions<ROWS> {
    fn compute(cx: &Workspace) -> Defined<Self> {
        let design = cx.shared::<Design>()?;
        let (design, models) = (&*design, &cx.shared::<Boosted<ROWS>>()?.models);
        let results = design.per_factor(|k| {
            let test = design.test(k)?;
            let predicted = models[k].predict(test.codes.view());
            let mut counts = vec![0_usize; design.factors[k].count];
            test.classes.iter().for_each(|&class| counts[class] += 1);
            let accuracy = Accuracy {
                value: accuracy(&predicted, &test.classes),
                guessing: counts.into_iter().max().unwrap_or(0) as f64 / test.classes.len() as f64,
            };
            Ok((accuracy, (test.rows, predicted)))
        })?;
        let (accuracies, by_factor): (Vec<Accuracy>, _) = results.into_iter().unzip();
        Ok(Self {
            by_factor,
            mean_accuracy: mean(accuracies.iter().map(|accuracy| accuracy.value)),
            accuracies,
        })
    }
}
