//! The method's settings and size.

use unbraid_core::settings::{Key, Settings};
use unbraid_kernels::Linear;

use crate::methods::gan::layers::{self, HIDDEN, is_dense};
use crate::model_config::{ModelConfig, ModelSize};
use crate::networks::{self, dense_layers};

pub(super) const LATENTS: Key = Key::integer("latents", Some(6), [2, 1024], networks::LATENTS.help);
pub(super) const MODE: Key = Key::choice(
    "mode",
    &["repaired", "published", "contrastive", "none"],
    "the loss on the differences between images; none trains a plain GAN with an encoder",
);
pub(super) const DELTA: Key = Key::number(
    "delta",
    0.3,
    [1e-4, 1.0],
    "length of the step along a latent axis",
);
pub(super) const SIGN: Key = Key::choice(
    "sign",
    &["random", "positive"],
    "sign of the step along a latent axis",
);
pub(super) const COMPARED: Key = Key::integer(
    "compared",
    Some(2),
    [2, 1024],
    "axes that are compared at each code",
);
pub(super) const AMONG: Key = Key::integer(
    "compared_among",
    None,
    [2, 1024],
    "draw the compared axes from this many of the first ones; by default from all",
);
pub(super) const DIFFERENCE_HIDDEN: Key = Key::integer(
    "difference_hidden",
    Some(256),
    [1, 16_384],
    "units in both hidden layers of the Difference Encoder",
);
pub(super) const DIFFERENCE_SIZE: Key = Key::integer(
    "difference_size",
    Some(32),
    [1, 4096],
    "outputs of the Difference Encoder",
);
pub(super) const LAMBDA_H: Key =
    Key::weight("lambda_h", 1.0, "weight of the Difference Encoder's loss");
pub(super) const TEMPERATURE: Key = Key::number(
    "temperature",
    0.2,
    [1e-2, 1e2],
    "temperature of the contrastive loss",
);
pub(super) const LAMBDA_ORTH: Key = Key::weight(
    "lambda_orth",
    3.0,
    "weight of the orthogonality of image changes",
)
.needing("mode", Some("repaired"));
pub(super) const LAMBDA_E: Key =
    Key::weight("lambda_e", 1.0, "weight of the Sample Encoder's loss");
pub(super) const LAMBDA_GP: Key = Key::weight("lambda_gp", 10.0, "weight of the gradient penalty");
pub(super) const CRITIC_STEPS: Key = Key::integer(
    "critic_steps",
    Some(2),
    [1, 100],
    "updates of the critic in a step",
);
pub(super) const NORM_LIMIT: Key = Key::number(
    "norm_limit",
    1e5,
    [0.0, f64::INFINITY],
    "with mode=published, stop as diverged when lambda_h times the mean norm of a difference exceeds this; 0 for never",
)
.needing("mode", Some("published")).adjustable_on_resume();

pub(super) fn check(settings: &Settings) -> Result<(), String> {
    let (latents, mode) = (settings.count(LATENTS), settings.choice(MODE));
    let idle: &[Key] = match mode {
        "none" => &[DELTA, SIGN, COMPARED, AMONG, LAMBDA_H, TEMPERATURE],
        "published" => &[TEMPERATURE],
        _ => &[],
    };
    if let Some(Key { name, .. }) = idle.iter().find(|&&key| settings.is_changed(key)) {
        return Err(format!(
            "'{name}' does nothing with mode={mode}; leave it out"
        ));
    }
    let among = settings
        .optional_integer(AMONG)
        .map(|count| (AMONG.name, count as usize));
    let (limit, axes) = among.unwrap_or((LATENTS.name, latents));
    let needs = [
        (AMONG.name, axes, LATENTS.name, latents),
        (COMPARED.name, settings.count(COMPARED), limit, axes),
    ];
    match needs.into_iter().find(|&(_, count, _, most)| count > most) {
        Some((name, count, limit, most)) => Err(format!(
            "'{name}' is {count}, but '{limit}' gives only {most} axes; lower the one, or raise the other"
        )),
        None => Ok(()),
    }
}

/// The Sample Encoder's layers.
pub(super) fn encoder(config: &ModelConfig) -> Vec<Linear> {
    let (settings, values) = (config.settings, config.form.values());
    let (latents, half) = (settings.count(LATENTS), settings.count(HIDDEN) / 2);
    match is_dense(settings) {
        true => dense_layers(&[values, half, half, latents]),
        false => layers::trunk_and_head(config, latents),
    }
}

/// The Difference Encoder's layers, if there is one.
pub(super) fn difference(config: &ModelConfig) -> Option<Vec<Linear>> {
    let settings = config.settings;
    let (pixels, hidden) = (
        layers::outputs(&layers::generator(config, 1)),
        settings.count(DIFFERENCE_HIDDEN),
    );
    let widths = [2 * pixels, hidden, hidden, settings.count(DIFFERENCE_SIZE)];
    (settings.choice(MODE) != "none").then(|| dense_layers(&widths))
}

pub(super) fn size(config: &ModelConfig) -> ModelSize {
    let settings = config.settings;
    let generator = layers::generator(config, settings.count(LATENTS));
    let kept = [
        generator,
        encoder(config),
        difference(config).unwrap_or_default(),
    ];
    let views = settings
        .count(CRITIC_STEPS)
        .max(1 + settings.count(COMPARED));
    let mut size = ModelSize {
        per_pair: 12,
        ..layers::size(
            config,
            &kept.concat(),
            &layers::trunk_and_head(config, 1),
            views,
        )
    };
    if let Some(shape) = layers::broadcast(config, settings.count(LATENTS)) {
        let each_place = ModelSize::of_layers(0, &shape.layers());
        size.parameters += each_place.parameters;
        size.per_sample += shape.places() * each_place.per_sample;
    }
    size
}
