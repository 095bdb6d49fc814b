//! The shapes of the adversarial networks, sized from the image.

use unbraid_core::settings::{Key, Settings};
use unbraid_kernels::{Activation, Linear};

use super::broadcast::BroadcastShape;
use crate::model_config::{ModelConfig, ModelSize};
use crate::networks::{self, LayerStyle, Padding, convolutions, dense, dense_layers};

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
    "the generator's initial logits; 0 suits images without a black background",
);

/// A critic is a plain stack of layers, which the gradient penalty and spectral normalisation need,
/// so a GAN does not offer the autoencoders' networks.
pub(super) const NETWORK: Key = Key::choice(
    "network",
    &["conv", "mlp"],
    "convolutions, or dense layers alone",
);

/// [`NETWORK`], with a generator that begins with a spatial broadcast as its default.
pub(super) const BROADCAST_NETWORK: Key = Key::choice(
    NETWORK.name,
    &["broadcast", "conv", "mlp"],
    "convolutions after a spatial broadcast of the code, plain convolutions, or dense layers alone",
);

pub(super) fn style(config: &ModelConfig) -> LayerStyle {
    LayerStyle {
        between: Activation::LeakyRelu(0.2),
        ..LayerStyle::new(config)
    }
}

pub(super) fn is_dense(settings: &Settings) -> bool {
    settings.choice(NETWORK) == "mlp"
}

pub(super) fn padding(config: &ModelConfig) -> Padding {
    match is_dense(config.settings) {
        true => Padding::NONE,
        false => Padding::new(config.image()),
    }
}

/// The layers from so many `images`, stacked by channel, to a hidden dense layer.
pub(super) fn trunk(config: &ModelConfig, images: usize) -> Vec<Linear> {
    let (settings, mut image) = (config.settings, config.image());
    image.channels *= images;
    let hidden = settings.count(HIDDEN);
    if is_dense(settings) {
        return dense_layers(&[image.values(), hidden, hidden / 2]);
    }
    let convolutions = convolutions(image, settings.number(networks::WIDTH));
    let mut layers = Vec::from_iter(convolutions.into_iter().map(Linear::Conv));
    layers.push(dense(outputs(&layers), hidden));
    layers
}

/// A trunk, and then a dense layer with `count` outputs.
pub(super) fn trunk_and_head(config: &ModelConfig, count: usize) -> Vec<Linear> {
    let mut layers = trunk(config, 1);
    layers.push(dense(outputs(&layers), count));
    layers
}

/// The generator's spatial broadcast, if it has one. It replaces the dense layers and the coarsest
/// convolution.
pub(super) fn broadcast(config: &ModelConfig, inputs: usize) -> Option<BroadcastShape> {
    let settings = config.settings;
    (settings.choice(NETWORK) == "broadcast").then(|| {
        let all = convolutions(config.image(), settings.number(networks::WIDTH));
        let first = all[all.len().saturating_sub(2)];
        BroadcastShape {
            inputs,
            hidden: settings.count(HIDDEN) / 2,
            grid: [first.height / 2, first.width / 2, first.small_channels],
        }
    })
}

/// The generator's layers after any broadcast, which mirror those of [`trunk_and_head`].
pub(super) fn generator(config: &ModelConfig, inputs: usize) -> Vec<Linear> {
    let mirror = |layer| match layer {
        Linear::Conv(shape) | Linear::ConvTranspose(shape) => Linear::ConvTranspose(shape),
        Linear::Dense(shape) => dense(shape.outputs, shape.inputs),
    };
    let mut layers = trunk_and_head(config, inputs);
    if broadcast(config, inputs).is_some() {
        layers.truncate((layers.len() - 3).max(1));
    }
    layers.into_iter().rev().map(mirror).collect()
}

pub(super) fn outputs(layers: &[Linear]) -> usize {
    let [.., outputs] = layers[layers.len() - 1].lengths();
    outputs
}

/// The total number of output channels in the `layers`.
pub(super) fn channels(layers: &[Linear]) -> usize {
    layers.iter().map(|layer| layer.lengths()[2]).sum()
}

/// The size of a model that stores the layers `kept`, and also trains the layers `others`.
pub(super) fn size(
    config: &ModelConfig,
    kept: &[Linear],
    others: &[Linear],
    views: usize,
) -> ModelSize {
    let latents = config.settings.count(networks::LATENTS);
    let [kept, others] = [kept, others].map(|layers| ModelSize::of_layers(latents, layers));
    ModelSize {
        training_parameters: others.parameters,
        views,
        per_sample: kept.per_sample + others.per_sample,
        ..kept
    }
}
