//! Chooses among a method's tries on the validation rows, and measures the choice on the test rows.

use ndarray::{Axis, s};
use unbraid_learn::Isa;
use unbraid_learn::fair::Mlp;
use unbraid_metrics::linear::Probe;

use super::input::Problem;
use super::tries::Attempt;
use crate::Fairness;
use crate::measure::Counts;
use crate::model::{Fitted, Latent, Representation};
use crate::record::{LatentSpace, Leakage, MethodResult, Trial};

/// The most test rows on which the flow's inverse is checked.
const ROUND_TRIP_ROWS: usize = 4096;

/// The index of the best try, and its results. `None` if all diverged.
pub(super) fn choose(
    tries: &[Attempt],
    problem: &Problem,
    seed: u64,
    isa: Isa,
) -> Option<(usize, MethodResult)> {
    let Problem {
        design,
        validation,
        test,
        ..
    } = problem;
    let load = |each: &Attempt| {
        let fitted = Fitted::load(
            each.method,
            each.arrays.as_ref()?,
            test.rows.ncols(),
            design,
            isa,
        );
        Some(fitted.expect("it was just made"))
    };
    let trial = |each: &Attempt| Trial {
        value: each.value,
        validation_wga: load(each).map(|fitted| {
            let predicted = fitted.predict(validation.rows.view());
            Counts::new(&validation.cells, &predicted).worst_filled_cell()
        }),
    };
    let trials = Vec::from_iter(tries.iter().map(trial));
    let (best, validation_wga) = first_best(trials.iter().map(|trial| trial.validation_wga))?;
    let fitted = load(&tries[best])?;
    let result = MethodResult {
        name: tries[best].method.name,
        test: Fairness::new(design, &test.cells, &fitted.predict(test.rows.view())),
        leakage: leakage(&fitted.representation, problem, seed, isa),
        setting: tries[best].key.name,
        chosen: tries[best].value,
        validation_wga,
        tries: trials,
    };
    Some((best, result))
}

/// The index and value of the largest score. In a tie, the first wins.
pub(super) fn first_best(scores: impl Iterator<Item = Option<f64>>) -> Option<(usize, f64)> {
    let scored = scores
        .enumerate()
        .filter_map(|(at, score)| Some((at, score?)));
    scored.reduce(|best, next| if next.1 > best.1 { next } else { best })
}

/// How well probes predict the group from the representation. They train on the validation rows,
/// which the representation was not fitted to. Cells are weighted equally, since otherwise the
/// label alone would predict the group.
fn leakage(representation: &Representation, problem: &Problem, seed: u64, isa: Isa) -> Leakage {
    let (validation, test) = (&problem.validation, &problem.test);
    let [seen, unseen] = [validation, test].map(|part| representation.of(part.rows.view()));
    let (cells, examples) = (&validation.cells, validation.examples(seen.view()));
    let groups = (&cells.groups[..], cells.shape[1]);
    let linear = Probe::fit(seen.view(), groups, &cells.balancing_weights(), 1.0);
    let mlp = Mlp::load(
        &Mlp::fit_classifier(examples, examples.groups, seed, isa),
        isa,
    );
    let logits = [
        linear.logits(unseen.view()),
        mlp.expect("it was just made").forward(unseen.view()),
    ];
    let [linear, mlp] = logits
        .map(|logits| test.balanced_accuracy(&Probe::choose(logits.view()), &test.cells.groups));
    Leakage {
        linear,
        mlp,
        chance: 1.0 / cells.shape[1] as f64,
    }
}

pub(super) fn latent_space(latent: &Latent, problem: &Problem) -> LatentSpace {
    let rows = problem.test.rows.view();
    let label = latent.label_part(rows).mapv(f64::from);
    let (norms, dims) = (label.pow2().sum_axis(Axis(1)), label.ncols() as f64);
    let mean = norms.sum() / norms.len() as f64;
    let some = rows.slice(s![..rows.nrows().min(ROUND_TRIP_ROWS), ..]);
    let errors = latent.invert(latent.forward(some).view()) - some;
    let [_, components] = latent.widths();
    LatentSpace {
        components,
        label_dims: label.ncols(),
        sensitive_dims: (latent.blocks[1..].iter())
            .map(|block| block.coordinates.len())
            .collect(),
        norm_cv: norms.std(0.0) / mean,
        gaussian_norm_cv: (2.0 / dims).sqrt(),
        mean_square: mean / dims,
        round_trip_error: errors.fold(0.0, |most, error| error.abs().max(most)).into(),
    }
}
