//! A few labels (Locatello et al., 2020): the first latents are tied to known factors.

use ndarray::Array2;
use unbraid_core::settings::{Key, Settings};
use unbraid_core::{Error, Result};
use unbraid_data::Dataset;
use unbraid_data::sampler::find_factor;

use super::batch::{Batch, GradientAt, Term};
use super::regulariser::{Regulariser, RegulariserInfo};
use crate::loader::LabelSpec;
use crate::networks::LATENTS;

const NAME: &str = "labels";
const WEIGHT: Key = Key::weight("labels.weight", 4.0, "weight of the labels' loss, γ");
const COUNT: Key = Key::integer(
    "labels.count",
    Some(1000),
    [1, u32::MAX as u64],
    "the most images whose labels are used",
);
const FACTORS: Key = Key::text(
    "labels.factors",
    "the factors to use, as A+B; by default all",
);

pub(super) const INFO: RegulariserInfo = RegulariserInfo {
    min_batch: 1,
    batches: |settings, spec| {
        spec.labels = Some(LabelSpec {
            requester: NAME,
            count: settings.count(COUNT),
            factors,
        });
    },
    ..RegulariserInfo::new(
        NAME,
        "ties a latent to each factor of a few labelled images (Locatello et al., 2020)",
        &[WEIGHT, COUNT, FACTORS],
        "labels_gradient_ratio",
        |_| Box::new(Labels),
    )
};

/// The indices of the factors to which the first latents are tied.
fn factors(data: &dyn Dataset, settings: &Settings) -> Result<Vec<usize>> {
    let find = |name| find_factor(data, name, FACTORS.name);
    let factors: Vec<usize> = match settings.text(FACTORS) {
        Some(names) => names
            .split(['+', ','])
            .map(find)
            .collect::<Result<_, _>>()?,
        None => (0..data.factors().len()).collect(),
    };
    if (1..factors.len()).any(|at| factors[..at].contains(&factors[at])) {
        let message = format!("'{}' names a factor twice", FACTORS.name);
        return Err(Error::Setting(message));
    }
    let latents = settings.count(LATENTS);
    if factors.len() > latents {
        return Err(Error::Setting(format!(
            "labels ties a latent to each of {} factors, but there are {latents} latents; \
             raise 'latents', or name fewer with --reg labels:factors=A+B",
            factors.len()
        )));
    }
    Ok(factors)
}

struct Labels;

impl Regulariser for Labels {
    fn evaluate(&self, batch: &Batch) -> Term {
        let (mean, targets) = batch
            .labelled
            .as_ref()
            .expect("a labelled batch was requested");
        let (value, gradient) = label_loss(mean, targets);
        Term::new(value, vec![GradientAt::LabelledMean(gradient)])
    }
}

/// `Σ softplus(μ) − μ·target` over the batch and the known labels, and its gradient.
pub(crate) fn label_loss(mean: &Array2<f64>, targets: &Array2<f64>) -> (f64, Array2<f64>) {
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
