//! Reconstruction losses. Each is summed over the values of a sample.

mod bernoulli;
mod columns;
mod gaussian;
mod likelihood;
mod negative_binomial;
mod squared_error;
mod weight;

use unbraid_core::settings::Key;
use unbraid_data::{Counts, Form};

use crate::model_config::ModelConfig;

pub(crate) use bernoulli::Bernoulli;
use columns::Columns;
pub(crate) use likelihood::{Likelihood, LikelihoodInfo};
use negative_binomial::NegativeBinomial;
pub use weight::EQUALISE;
pub(crate) use weight::{MIN_SIGNAL, ReconstructionWeight, WEIGH_AS};

/// Every likelihood for images. The first is the default.
pub(crate) const LIKELIHOODS: &[LikelihoodInfo] =
    &[bernoulli::INFO, squared_error::INFO, gaussian::INFO];

const NAMES: [&str; LIKELIHOODS.len()] = {
    let (mut names, mut at) = ([""; _], 0);
    while at < LIKELIHOODS.len() {
        names[at] = LIKELIHOODS[at].name;
        at += 1;
    }
    names
};

pub(crate) const LIKELIHOOD: Key =
    Key::choice("likelihood", &NAMES, "the reconstruction loss of images");
/// The weight of a table's reconstruction loss. The logged loss includes it.
pub const COLUMN_WEIGHT: Key = Key::number(
    "column_weight",
    5.0,
    [1e-6, 1e6],
    "weight of a table's reconstruction loss; a higher one keeps more latents active",
);

/// The number of values that the likelihood of such samples learns.
pub(crate) fn likelihood_parameters(form: &Form) -> usize {
    match form {
        Form::Row(schema) if schema.typical_total.is_some() => schema.numbers().count(),
        _ => 0,
    }
}

/// The likelihood that the settings choose for images, or the one that suits a table.
pub(crate) fn chosen_likelihood(config: &ModelConfig) -> Box<dyn Likelihood> {
    let settings = config.settings;
    if let Form::Row(schema) = &config.form {
        let weight = settings.positive_number(COLUMN_WEIGHT).unwrap_or(1.0) as f32;
        return match Counts::of(schema) {
            Some(counts) => Box::new(NegativeBinomial::new(schema, counts, weight, config.data)),
            None => Box::new(Columns::new(schema, weight)),
        };
    }
    let name = settings.choice(LIKELIHOOD);
    let found = LIKELIHOODS.iter().find(|info| info.name == name);
    (found.expect("a checked choice").build)(settings)
}

#[cfg(test)]
mod tests;
