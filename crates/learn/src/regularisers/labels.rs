//! A few labels (Locatello et al., 2020): the first latents are tied to known factors.

use ndarray::Array2;
use unbraid_core::settings::Key;

use super::{Batch, Place, Regulariser, RegulariserInfo, Term};

const WEIGHT: Key = Key::weight("labels.weight", 4.0, "γ");
pub(crate) const COUNT: Key = Key::integer(
    "labels.count",
    Some(1000),
    [1, u32::MAX as u64],
    "the most images whose labels are used",
);
pub(crate) const FACTORS: Key = Key::text(
    "labels.factors",
    "the factors to use, as A+B; by default all",
);

pub(super) const INFO: RegulariserInfo = RegulariserInfo {
    name: "labels",
    summary: "ties a latent to each factor of a few labelled images (Locatello et al., 2020)",
    keys: &[WEIGHT, COUNT, FACTORS],
    ratio: "labels_gradient_ratio",
    min_batch: 1,
    per_pair: 0,
    build: |_| Box::new(Labels),
};

struct Labels;

impl Regulariser for Labels {
    fn evaluate(&self, batch: &Batch) -> Term {
        let (mean, targets) = batch
            .labelled
            .as_ref()
            .expect("the loader reads this one's keys");
        let (value, gradient) = cross_entropy(mean, targets);
        Term {
            value,
            details: Vec::new(),
            gradients: vec![(Place::LabelledMean, gradient)],
        }
    }
}

/// `Σ softplus(μ) − μ·target` over the batch and the known labels, and its gradient.
pub(crate) fn cross_entropy(mean: &Array2<f64>, targets: &Array2<f64>) -> (f64, Array2<f64>) {
    let (mut value, mut gradient) = (0.0, Array2::zeros(mean.dim()));
    for (at, target) in targets
        .indexed_iter()
        .filter(|(_, target)| !target.is_nan())
    {
        let mu = mean[at];
        value += mu.max(0.0) + (-mu.abs()).exp().ln_1p() - mu * target;
        gradient[at] = 1.0 / (1.0 + (-mu).exp()) - target;
    }
    (value, gradient)
}
