//! Fits the parts of a method's tries that are no networks: erasers, regressions, trees and cuts.

use ndarray::{Array2, Axis};
use rayon::prelude::*;
use unbraid_core::{Context, Result};
use unbraid_learn::{Arrays, Isa};
use unbraid_metrics::linear::Probe;
use unbraid_metrics::stats::pick;

use super::config::{AIM, C, FitConfig, TREE_RATE};
use super::cut::Goal;
use super::input::Problem;
use super::split::FOLDS;
use super::tries::Attempt;
use super::{boosting, cut};
use crate::measure::Eraser;
use crate::model::{Classifier, Kind, Representation, Scorer, softmax};

/// Completes the tries of one method.
pub(super) fn complete(
    tries: &mut [Attempt],
    problem: &Problem,
    config: &FitConfig,
    isa: Isa,
    context: &Context,
) -> Result<()> {
    let (train, validation) = (&problem.train, &problem.validation);
    match tries[0].method.kind {
        Kind::Latent => {}
        Kind::Boosting => {
            let [seen, held_out] =
                [train, validation].map(|part| (part.rows.view(), &part.cells.classes[..]));
            let rate = config.settings.number(TREE_RATE) as f32;
            let trees = boosting::fit(seen, held_out, train.cells.shape[0], rate, context)?;
            tries[0].arrays = Some(trees.store());
        }
        Kind::Cut { has_trees } => {
            let (scorer, posterior) = model_of_cells(has_trees, problem, config, context)?;
            tries.par_iter_mut().for_each(|each| {
                let goal = Goal {
                    criterion: config.criterion(),
                    aim: each.settings.number(AIM) * config.max_gap(),
                    tolerance: CLOSE_ENOUGH,
                };
                let mut arrays = scorer.store();
                arrays.extend(Classifier::store_cut(&cut::fit(
                    posterior.view(),
                    &train.cells,
                    goal,
                )));
                each.arrays = Some(arrays);
            });
        }
        kind => add_probes(kind, tries, problem, isa),
    }
    Ok(())
}

/// A rate that is known to within this counts in full when a cut is chosen.
const CLOSE_ENOUGH: f64 = 0.03;

/// A model of each row's cell, and its out-of-fold probabilities on the training rows.
fn model_of_cells(
    has_trees: bool,
    problem: &Problem,
    config: &FitConfig,
    context: &Context,
) -> Result<(Scorer, Array2<f32>)> {
    let (train, validation) = (&problem.train, &problem.validation);
    let [cells, held_out] = [train, validation].map(|part| Vec::from_iter(part.cells.of_rows()));
    let count = train.cells.shape[0] * train.cells.shape[1];
    let rows_where = |is_in: bool, fold: usize| {
        Vec::from_iter((0..cells.len()).filter(|&row| (problem.folds[row] == fold) == is_in))
    };
    let without = |fold: usize| {
        let mut kept = rows_where(false, fold);
        // With a single value of `--group` in training, nothing can be left out.
        if kept.is_empty() {
            kept = rows_where(true, fold);
        }
        let (rows, cells) = (train.rows.select(Axis(0), &kept), pick(&cells, &kept));
        if !has_trees {
            let (weights, c) = (vec![1.0; cells.len()], config.settings.number(C));
            return Ok(Scorer::Linear(Probe::fit(
                rows.view(),
                (&cells, count),
                &weights,
                c,
            )));
        }
        let rate = config.settings.number(TREE_RATE) as f32;
        let held_out = (validation.rows.view(), &held_out[..]);
        boosting::fit((rows.view(), &cells), held_out, count, rate, context).map(Scorer::Trees)
    };
    // No row is in the fold `FOLDS`, so the last model sees them all.
    let mut models = (0..=FOLDS)
        .into_par_iter()
        .map(without)
        .collect::<Result<Vec<_>>>()?;
    let whole = models.pop().expect("the last model");
    let mut logits = Array2::zeros((cells.len(), count));
    for (fold, model) in models.iter().enumerate() {
        let rows = rows_where(true, fold);
        let found = model.logits(train.rows.select(Axis(0), &rows).view());
        (rows.iter().zip(found.rows()))
            .for_each(|(&row, found)| logits.row_mut(row).assign(&found));
    }
    Ok((whole, softmax(logits)))
}

/// Fits the LEACE eraser if the method has one, and a logistic regression for each try.
fn add_probes(kind: Kind, tries: &mut [Attempt], problem: &Problem, isa: Isa) {
    let Problem { design, train, .. } = problem;
    let (rows, cells) = (train.rows.view(), &train.cells);
    let weights = |balanced: bool| match balanced {
        true => cells.balancing_weights(),
        false => vec![1.0; rows.nrows()],
    };
    let shared = match kind {
        Kind::Leace { balanced } => {
            let groups = (&cells.groups[..], cells.shape[1]);
            Representation::store_eraser(&Eraser::fit(rows, groups, &weights(balanced)))
        }
        _ => Arrays::new(),
    };
    let weights = weights(kind == Kind::Probe { balanced: true });
    for each in tries {
        let Some(arrays) = &mut each.arrays else {
            continue;
        };
        arrays.extend(shared.clone());
        let representation = Representation::load(kind, arrays, rows.ncols(), design, isa);
        let seen = representation.expect("it was just made").of(rows);
        let targets = (&cells.classes[..], cells.shape[0]);
        let probe = Probe::fit(seen.view(), targets, &weights, each.settings.number(C));
        arrays.extend(Scorer::Linear(probe).store());
    }
}
