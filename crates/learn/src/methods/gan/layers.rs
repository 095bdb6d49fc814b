//! The shapes of the adversarial networks, sized from the image.

use unbraid_core::settings::Key;
use unbraid_data::ImageShape;
use unbraid_kernels::{Activation, Linear};

use crate::methods::{ModelConfig, ModelSize};
use crate::networks::{self, Margin, Style, chain, convolutions, dense, is_dense};

pub(super) const HIDDEN: Key = Key::integer(
    "hidden",
    Some(128),
    [2, 16_384],
    "units in the dense layer; network=mlp has a second of half as many",
);
pub(super) const OUTPUT_BIAS: Key = Key::number(
    "output_bias",
    -2.0,
    [-10.0, 10.0],
    "the generator's logits at the start; 0 suits images with no black ground",
);

pub(super) fn style(blueprint: &ModelConfig) -> Style {
    Style {
        init: networks::init(blueprint.settings),
        between: Activation::LeakyRelu(0.2),
        isa: blueprint.isa,
    }
}

fn image(blueprint: &ModelConfig) -> ImageShape {
    blueprint.form.image().expect("a method for images")
}

pub(super) fn margin(blueprint: &ModelConfig) -> Margin {
    match is_dense(blueprint.settings) {
        true => Margin::none(image(blueprint)),
        false => Margin::new(image(blueprint)),
    }
}

/// From `images` that are stacked by channel to a hidden dense layer.
pub(super) fn trunk(blueprint: &ModelConfig, images: usize) -> Vec<Linear> {
    let (settings, mut image) = (blueprint.settings, image(blueprint));
    image.channels *= images;
    let hidden = settings.count(HIDDEN);
    if is_dense(settings) {
        return chain(&[image.values(), hidden, hidden / 2]);
    }
    let convolutions = convolutions(image, settings.number(networks::WIDTH));
    let mut layers = Vec::from_iter(convolutions.into_iter().map(Linear::Conv));
    layers.push(dense(outputs(&layers), hidden));
    layers
}

/// A trunk, and then so many outputs.
pub(super) fn reader(blueprint: &ModelConfig, count: usize) -> Vec<Linear> {
    let mut layers = trunk(blueprint, 1);
    layers.push(dense(outputs(&layers), count));
    layers
}

/// The mirror image of a reader.
pub(super) fn generator(blueprint: &ModelConfig, inputs: usize) -> Vec<Linear> {
    let mirror = |layer| match layer {
        Linear::Conv(shape) | Linear::ConvTranspose(shape) => Linear::ConvTranspose(shape),
        Linear::Dense(shape) => dense(shape.outputs, shape.inputs),
    };
    reader(blueprint, inputs)
        .into_iter()
        .rev()
        .map(mirror)
        .collect()
}

pub(super) fn outputs(layers: &[Linear]) -> usize {
    let [.., outputs] = layers[layers.len() - 1].lengths();
    outputs
}

/// The output channels of all the `layers`.
pub(super) fn channels(layers: &[Linear]) -> usize {
    layers.iter().map(|layer| layer.lengths()[2]).sum()
}

/// Of a model with the layers `kept`, whose training also has `others`.
pub(super) fn size(
    blueprint: &ModelConfig,
    kept: &[Linear],
    others: &[Linear],
    views: usize,
) -> ModelSize {
    let lengths = |layers: &[Linear]| Vec::from_iter(layers.iter().map(|layer| layer.lengths()));
    let parameters = |layers| lengths(layers).iter().map(|[_, w, b, _]| w + b).sum();
    let all = lengths(&[kept, others].concat());
    ModelSize {
        latents: blueprint.settings.count(networks::LATENTS),
        parameters: parameters(kept),
        training_parameters: parameters(others),
        views,
        per_sample: all.iter().map(|[input, .., output]| input + output).sum(),
        per_pair: 0,
    }
}
