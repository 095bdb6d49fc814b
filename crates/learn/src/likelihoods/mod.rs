//! Reconstruction losses. Each is summed over the values of a sample.

mod bernoulli;
mod columns;
mod gaussian;
mod likelihood;
mod squared_error;

use unbraid_core::settings::{Key, Settings};
use unbraid_data::Form;

use crate::model_config::ModelConfig;
use columns::Columns;
pub(crate) use likelihood::{Likelihood, LikelihoodInfo};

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
pub(crate) const WEIGH_AS: Key = Key::integer(
    "weigh_as",
    Some(0),
    [0, 4096],
    "scale the reconstruction loss as if images were N×N, so that weights suit any size; 0 for no scaling",
);
pub(crate) const MIN_SIGNAL: Key = Key::number(
    "min_signal",
    0.0,
    [0.0, 1e9],
    "raise the reconstruction weight until the data's variation is worth this many nats",
);
pub(crate) const COLUMN_WEIGHT: Key = Key::number(
    "column_weight",
    5.0,
    [1e-6, 1e6],
    "weight of a table's reconstruction loss; a higher one keeps more latents active",
);

/// The likelihood that the settings choose for images, or the one for tables.
pub(crate) fn chosen_likelihood(form: &Form, settings: &Settings) -> Box<dyn Likelihood> {
    if let Form::Row(schema) = form {
        return Box::new(Columns::new(schema, settings.number(COLUMN_WEIGHT) as f32));
    }
    let name = settings.choice(LIKELIHOOD);
    let found = LIKELIHOODS.iter().find(|info| info.name == name);
    (found.expect("a checked choice").build)(settings)
}

/// The weight of the reconstruction loss. Unweighted, that loss grows with the samples' size and
/// contrast, so that no single weight of a penalty would suit all data.
pub(crate) fn reconstruction_weight(likelihood: &dyn Likelihood, config: &ModelConfig) -> f64 {
    let by_size = match config
        .form
        .image()
        .zip(config.settings.optional_integer(WEIGH_AS))
    {
        Some((image, side @ 1..)) => (side * side) as f64 / (image.height * image.width) as f64,
        _ => 1.0,
    };
    let by_signal = match config.settings.positive_number(MIN_SIGNAL).zip(config.data) {
        // The floor keeps the weight finite if all samples are alike.
        Some((nats, data)) => nats / likelihood.variation(data).max(1e-2),
        None => 0.0,
    };
    by_size.max(by_signal)
}

#[cfg(test)]
mod tests;
