//! A few labels (Locatello et al., 2020): the first latents are tied to known factors.

use burn::prelude::*;
use unbraid_core::settings::{Key, Settings};
use unbraid_core::{Error, Result};
use unbraid_data::Dataset;
use unbraid_data::sampler::find_factor;

use super::batch::{Batch, Part, Slope, Term};
use super::regulariser::{Regulariser, RegulariserInfo};
use crate::engine::{LazyScalar, Runs};
use crate::likelihoods::{Bernoulli, Likelihood};
use crate::loader::{LabelSpec, TARGETS};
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

/// The regulariser that ties the first latents to labelled factors.
pub const INFO: RegulariserInfo = RegulariserInfo {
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
        let mean = batch
            .labelled_mean
            .clone()
            .expect("a labelled batch was requested");
        let (value, gradient) = label_loss(
            mean.without_autodiff(),
            batch.step.matrix(TARGETS),
            batch.step.runs,
        );
        Term::new(
            LazyScalar::of(&value),
            vec![(Part::LabelledMean, Slope::Tensor(gradient))],
        )
    }

    fn stays_on_gpu(&self, _: usize) -> bool {
        true
    }
}

/// `Σ softplus(μ) − μ·target` over each run's batch and its known labels, and its gradient.
pub(crate) fn label_loss(
    mean: Tensor<2>,
    targets: Tensor<2>,
    runs: Runs,
) -> (Tensor<1>, Tensor<2>) {
    let is_missing = targets.clone().is_nan();
    let terms = Bernoulli.terms(mean, targets.mask_fill(is_missing.clone(), 0));
    let [losses, gradient] = terms.map(|term| term.mask_fill(is_missing.clone(), 0));
    (runs.sum(losses), gradient)
}
