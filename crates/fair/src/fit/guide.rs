//! Fits what counterfactuals need: each variable's directions, and its judges.

use ndarray::{Array2, ArrayView2, Axis, aview1, s};
use rayon::prelude::*;
use unbraid_learn::fair::{Classes, Mlp};
use unbraid_learn::{Arrays, Isa};
use unbraid_metrics::linear::Probe;

use super::input::Problem;
use crate::labels::Variables;
use crate::model::arrays::{below, entry, prefixed, store_probe};
use crate::model::guide::{Judge, block_of};
use crate::model::{Latent, METHODS};
use crate::subset::Subset;

/// The most rows that a judge learns from, and the most decoded values in them.
const JUDGE_ROWS: usize = 12_000;
const JUDGE_VALUES: usize = 1 << 26;

/// Returns the guide's arrays to store, or none if `stored` has no fair latent space.
pub(super) fn fit(stored: &Arrays, problem: &Problem, seed: u64, isa: Isa) -> Arrays {
    let Problem { design, train, .. } = problem;
    let own = below(stored, METHODS[0].name);
    let Ok(latent) = Latent::load(&own, train.rows.ncols(), design, isa) else {
        return Arrays::new();
    };
    let values = problem.run.as_ref().map_or(1, |run| run.form().values());
    let count = JUDGE_ROWS.min(JUDGE_VALUES / values);
    let parts = [train.sample(count), problem.validation.sample(count / 4)];
    let decoded = problem.run.as_ref().map(|run| {
        let decode = |part: &Subset| run.predict(problem.standard.undo(part.rows.clone()).view());
        parts.each_ref().map(decode)
    });
    let (sample, weights) = (&parts[0], parts[0].cells.balancing_weights());
    let z = latent.forward(sample.rows.view());

    let of_variable = |(k, count): (usize, usize)| {
        let classes = design.classes(k, &sample.cells);
        let (block, is_of_groups) = block_of(&latent, k);
        let in_head = if is_of_groups {
            &sample.cells.groups
        } else {
            &classes
        };
        let read = z.slice(s![.., block.coordinates.clone()]);
        let all = (&design.classes(k, &train.cells)[..], count);
        let plain = Probe::fit(train.rows.view(), all, &vec![1.0; all.0.len()], 1.0);
        let mut arrays = store_probe("plain", &plain);
        arrays.extend([
            entry(
                "centres",
                centres(read, in_head, block.head.bias.len(), &weights).view(),
            ),
            entry(
                "plain_centres",
                centres(sample.rows.view(), &classes, count, &weights).view(),
            ),
        ]);
        let mut judge = |name: &str, inputs: [ArrayView2<f32>; 2]| {
            let judge = fit_judge(inputs, &parts, design, k, seed, isa);
            arrays.extend(prefixed(name, judge));
        };
        judge(
            "embedding_judge",
            parts.each_ref().map(|part| part.rows.view()),
        );
        if let Some(decoded) = &decoded {
            judge("decoded_judge", decoded.each_ref().map(|rows| rows.view()));
        }
        Vec::from_iter(prefixed(&format!("guide.{k}"), arrays))
    };
    let counts = Vec::from_iter(design.variables().map(|variable| variable.labels.len()));
    counts
        .into_par_iter()
        .enumerate()
        .flat_map_iter(of_variable)
        .collect()
}

fn centres(rows: ArrayView2<f32>, classes: &[usize], count: usize, weights: &[f64]) -> Array2<f32> {
    let mut sums = Array2::zeros((count, rows.ncols()));
    let mut totals = Array2::from_elem((count, 1), f32::MIN_POSITIVE);
    for ((row, &class), &weight) in rows.rows().into_iter().zip(classes).zip(weights) {
        sums.row_mut(class).scaled_add(weight as f32, &row);
        totals[(class, 0)] += weight as f32;
    }
    sums / totals
}

/// A judge's centred inputs are scaled to at most this mean squared norm. Without scaling,
/// thousands of pixels would drive every unit's activation into saturation within a few steps.
const SQUARE_LENGTH: f32 = 64.0;

/// Trains a judge on the first of `inputs` and `parts`, and measures its accuracy on the second.
fn fit_judge(
    [seen, unseen]: [ArrayView2<f32>; 2],
    parts: &[Subset; 2],
    design: &Variables,
    variable: usize,
    seed: u64,
    isa: Isa,
) -> Arrays {
    let mean = seen.mean_axis(Axis(0)).expect("at least one row");
    let mut inputs = &seen - &mean;
    let squares = inputs.iter().map(|&x| f64::from(x * x)).sum::<f64>() / seen.nrows() as f64;
    let wanted = SQUARE_LENGTH.min(seen.ncols() as f32);
    let scale = (wanted / (squares as f32).max(1e-6)).sqrt();
    inputs *= scale;
    let [values, actual] = parts
        .each_ref()
        .map(|part| design.classes(variable, &part.cells));
    let classes = Classes {
        values: &values,
        count: design
            .variables()
            .nth(variable)
            .map_or(0, |v| v.labels.len()),
    };
    let mut arrays = Mlp::fit_classifier(parts[0].examples(inputs.view()), classes, seed, isa);
    let judge = Judge {
        network: Mlp::load(&arrays, isa).expect("it was just made"),
        accuracy: f64::NAN,
        mean,
        scale,
    };
    let accuracy = parts[1].balanced_accuracy(&judge.classify(unseen), &actual) as f32;
    arrays.extend([
        entry("mean", judge.mean.view()),
        entry("scale", aview1(&[scale])),
        entry("accuracy", aview1(&[accuracy])),
    ]);
    arrays
}
