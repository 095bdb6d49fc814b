//! Downstream accuracy: how well simple models learn the factors from few or many rows.

use std::ops::Range;

use ndarray::{Axis, s};
use rayon::prelude::*;

use crate::definition::{Computation, Extremes, Metric, Scope};
use crate::fit::logistic::{Logistic, Problem, logistic_cost};
use crate::fit::units::in_usual_units;
use crate::input::Defined;
use crate::prepared::folds;
use crate::progress::Progress;
use crate::shared::boosted::{BOOSTING, Predictions, boosting_cost};
use crate::shared::design::{Design, Examples};
use crate::stats::{accuracy, argmax, mean, pick};
use crate::workspace::Workspace;

const ALL: usize = usize::MAX;
const FOLDS: usize = 5;
const PENALTIES: usize = 10;

pub(super) const LOGISTIC: Metric =
    logistic::<ALL>("downstream_logistic_test", "Logistic accuracy", &VALIDATING);
pub(super) const LOGISTIC_1000: Metric = logistic::<1000>(
    "downstream_logistic_test_1000",
    "Logistic accuracy (1,000 rows)",
    &FEW_ROWS,
);
pub(super) const LOGISTIC_100: Metric = logistic::<100>(
    "downstream_logistic_test_100",
    "Logistic accuracy (100 rows)",
    &FEW_ROWS,
);
pub(super) const LOGISTIC_10: Metric = logistic::<10>(
    "downstream_logistic_test_10",
    "Logistic accuracy (10 rows)",
    &FEW_ROWS,
);
pub(super) const TREES: Metric = trees::<ALL>("downstream_trees_test", "Tree accuracy", &BOOSTING);
pub(super) const TREES_1000: Metric = trees::<1000>(
    "downstream_trees_test_1000",
    "Tree accuracy (1,000 rows)",
    &FEW_ROWS,
);
pub(super) const TREES_100: Metric = trees::<100>(
    "downstream_trees_test_100",
    "Tree accuracy (100 rows)",
    &FEW_ROWS,
);
pub(super) const TREES_10: Metric = trees::<10>(
    "downstream_trees_test_10",
    "Tree accuracy (10 rows)",
    &FEW_ROWS,
);

/// About this many of the fits in a cross-validation run to the iteration limit.
const FULL_FITS: f64 = 25.0;

static VALIDATING: Computation = Computation {
    name: "downstream accuracy",
    scope: Scope::Split,
    extremes: Extremes::Factors,
    cost: |size| FULL_FITS * logistic_cost(size.train(), size.latents, size.classes),
};

static FEW_ROWS: Computation = Computation {
    name: "accuracy from few rows",
    scope: Scope::FirstRows,
    extremes: Extremes::Factors,
    cost: |size| {
        let cost = |rows| {
            FULL_FITS * logistic_cost(rows, size.latents, size.classes) + boosting_cost(size, rows)
        };
        let sizes = [10.0, 100.0, 1000.0].into_iter();
        sizes.filter(|&rows| rows <= size.train()).map(cost).sum()
    },
};

const fn logistic<const ROWS: usize>(
    key: &'static str,
    title: &'static str,
    computation: &'static Computation,
) -> Metric {
    let meaning = "The test accuracy of a cross-validated logistic regression on the whole code.";
    downstream::<ROWS>(Metric::new(
        key,
        title,
        meaning,
        computation,
        logistic_accuracy::<ROWS>,
    ))
}

const fn trees<const ROWS: usize>(
    key: &'static str,
    title: &'static str,
    computation: &'static Computation,
) -> Metric {
    let meaning = "The test accuracy of boosted trees on the whole code.";
    downstream::<ROWS>(Metric::new(key, title, meaning, computation, |cx| {
        check_rows::<ROWS>(cx)?;
        Ok(cx.shared::<Predictions<ROWS>>()?.mean_accuracy)
    }))
}

const fn downstream<const ROWS: usize>(metric: Metric) -> Metric {
    metric
        .in_family("downstream")
        .only_if(|input| ROWS == ALL || input.training_rows >= ROWS)
}

fn check_rows<const ROWS: usize>(cx: &Workspace) -> Defined<()> {
    let train = cx.table.partition.train;
    if ROWS != ALL && train < ROWS {
        return Err(format!(
            "it needs {ROWS} training rows, and there are {train}"
        ));
    }
    Ok(())
}

fn logistic_accuracy<const ROWS: usize>(cx: &Workspace) -> Defined<f64> {
    check_rows::<ROWS>(cx)?;
    let design = cx.shared::<Design>()?;
    let (design, progress) = (&*design, &cx.progress);
    design.check_classes()?;
    let accuracies = design.per_factor(|k| {
        let (test, mut train) = (design.test(k)?, design.training(k, ROWS)?);
        let unseen = in_usual_units(train.codes.view(), test.codes.view());
        train.codes = in_usual_units(train.codes.view(), train.codes.view());
        let model = cross_validated(&train, progress)?;
        progress.step(if ROWS == ALL {
            1.0 / design.factors.len() as f64
        } else {
            0.0
        })?;
        Ok(accuracy(&model.predict(unseen.view()), &test.classes))
    })?;
    Ok(mean(accuracies))
}

/// Log-spaced from 1e-4 to 1e4.
fn inverse_penalty(place: usize) -> f64 {
    10_f64.powf(-4.0 + 8.0 * place as f64 / (PENALTIES - 1) as f64)
}

/// scikit-learn's `LogisticRegressionCV`.
fn cross_validated(train: &Examples, progress: &Progress) -> Defined<Logistic> {
    let problem = Problem::new(train.codes.view(), &train.classes);
    let paths = folds(&train.group, FOLDS)
        .into_par_iter()
        .map(|fold| path(train, fold, progress));
    let paths: Vec<_> = paths.collect::<Defined<_>>()?;
    if paths.is_empty() {
        return problem.fit(1.0, &[], progress);
    }
    let best = argmax((0..PENALTIES).map(|place| paths.iter().map(|path| path[place].1).sum()));
    let starts: Vec<_> = paths.iter().map(|path| &path[best].0).collect();
    problem.fit(inverse_penalty(best), &starts, progress)
}

/// For each penalty, the model fitted without `fold` and its accuracy on it. Each fit starts from
/// the one before.
fn path(
    train: &Examples,
    fold: Range<usize>,
    progress: &Progress,
) -> Defined<Vec<(Logistic, f64)>> {
    let rest: Vec<usize> = (0..fold.start)
        .chain(fold.end..train.classes.len())
        .collect();
    let problem = Problem::new(
        train.codes.select(Axis(0), &rest).view(),
        &pick(&train.classes, &rest),
    );
    let (held_out, classes) = (
        train.codes.slice(s![fold.clone(), ..]),
        &train.classes[fold],
    );
    let mut path: Vec<(Logistic, f64)> = Vec::new();
    for place in 0..PENALTIES {
        let previous = path.last().map(|step| &step.0);
        let model = problem.fit(inverse_penalty(place), previous.as_slice(), progress)?;
        let accuracy = accuracy(&model.predict(held_out), classes);
        path.push((model, accuracy));
    }
    Ok(path)
}
