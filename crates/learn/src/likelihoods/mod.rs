//! Reconstruction losses. Each is summed over the values of a sample.

mod bernoulli;
mod columns;
mod gaussian;
mod likelihood;
mod squared_error;
mod weight;

use unbraid_core::settings::{Key, Settings};
use unbraid_data::Form;

pub(crate) use bernoulli::Bernoulli;
use columns::Columns;
pub(crate) use likelihood::{Likelihood, LikelihoodInfo};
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
pub(crate) const COLUMN_WEIGHT: Key = Key::number(
    "column_weight",
    5.0,
    [1e-6, 1e6],
    "weight of a table's reconstruction loss; a higher one keeps more latents active",
);

/// The likelihood that the settings choose for images, or the one for tables.
pub(crate) fn chosen_likelihood(form: &Form, settings: &Settings) -> Box<dyn Likelihood> {
    if let Form::Row(schema) = form {
        return Box::new(Columns::new(schema, settings.positive_number(COLUMN_WEIGHT).unwrap_or(1.0) as f32));
    }
    let name = settings.choice(LIKELIHOOD);
    let found = LIKELIHOODS.iter().find(|info| info.name == name);
    (found.expect("a checked choice").build)(settings)
}

#[cfg(test)]
mod tests;
