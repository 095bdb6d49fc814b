//! The convolutional encoder and decoder of Locatello et al. (2019), sized from the image.

use unbraid_data::ImageShape;
use unbraid_kernels::{ConvShape, Linear};

use super::keys::{HIDDEN, LATENTS, WIDTH};
use super::network::NetworkInfo;
use super::padding::{Padding, halvings, padded};
use super::stack::dense;
use super::stack_pair::StackPair;
use crate::model_config::ModelConfig;

pub(super) const INFO: NetworkInfo = NetworkInfo {
    name: "conv",
    shared_keys: &[WIDTH],
    own_keys: &[],
    has_bf16: true,
    size: |config, outputs| StackPair::size(config, layers(config, outputs)),
    build: |config, outputs, rng| {
        StackPair::build(
            config,
            layers(config, outputs),
            Padding::new(config.image()),
            rng,
        )
    },
};

/// The layers of the encoder and of the decoder, for a batch of one.
fn layers(config: &ModelConfig, outputs: usize) -> [Vec<Linear>; 2] {
    let settings = config.settings;
    let (latents, hidden) = (settings.count(LATENTS), settings.count(HIDDEN));
    let convolutions = convolutions(config.image(), settings.number(WIDTH));
    let [.., features] = Linear::Conv(convolutions[convolutions.len() - 1]).lengths();

    let mut encoder: Vec<_> = convolutions.iter().copied().map(Linear::Conv).collect();
    encoder.extend([dense(features, hidden), dense(hidden, outputs)]);
    let mut decoder = vec![dense(latents, hidden), dense(hidden, features)];
    decoder.extend(convolutions.into_iter().rev().map(Linear::ConvTranspose));
    [encoder, decoder]
}

/// The last two layers have 64 channels and the others 32, times `width`.
pub(crate) fn convolutions(image: ImageShape, width: f64) -> Vec<ConvShape> {
    let (depth, padded) = (halvings(image), padded(image));
    let channels = |level: usize| match level {
        0 => image.channels,
        _ if level + 2 > depth => (64.0 * width).round() as usize,
        _ => (32.0 * width).round() as usize,
    };
    let convolution = |level| ConvShape {
        batch: 1,
        height: padded.height >> level,
        width: padded.width >> level,
        large_channels: channels(level),
        small_channels: channels(level + 1),
    };
    (0..depth).map(convolution).collect()
}
