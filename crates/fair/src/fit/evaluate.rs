//! Measures a method's representation: what it leaks, and the shape of the fair latent space.

use ndarray::{Axis, s};
use unbraid_learn::Isa;
use unbraid_learn::fair::Mlp;
use unbraid_metrics::linear::Probe;

use super::input::Problem;
use crate::model::{Latent, Representation};
use crate::record::{LatentSpace, Leakage};
use crate::subset::Subset;

/// The most test rows on which the flow's inverse is checked.
const ROUND_TRIP_ROWS: usize = 4096;

/// How well probes that learn from the rows of `train` predict the group from the representation of
/// `test`. Cells are weighted equally, since otherwise the label alone would predict the group.
pub(super) fn leakage(
    representation: &Representation,
    [train, test]: [&Subset; 2],
    seed: u64,
    isa: Isa,
) -> Leakage {
    let [seen, unseen] = [train, test].map(|part| representation.of(part.rows.view()));
    let (cells, examples) = (&train.cells, train.examples(seen.view()));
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
