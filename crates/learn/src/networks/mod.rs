//! The convolutional encoder and decoder of Locatello et al. (2019), sized from the image.

mod stack;

use burn::prelude::*;
use burn::tensor::ops::PadMode;
use unbraid_data::ImageShape;
use unbraid_kernels::{Activation, ConvShape, DenseShape, Likelihood, Linear};

use crate::methods::{Blueprint, Size};
use crate::parameter::Parameter;
use crate::random::{Purpose, stream};
use crate::settings::{Key, Settings};
pub(crate) use stack::{Init, Stack, Style};

pub(crate) const LATENTS: Key =
    Key::integer("latents", Some(10), [1, 1024], "dimensions of the code");
pub(crate) const WIDTH: Key = Key::number(
    "width",
    1.0,
    [0.05, 16.0],
    "multiplier of the convolutions' channels",
);
pub(crate) const HIDDEN: Key = Key::integer(
    "hidden",
    Some(256),
    [1, 16_384],
    "units in the dense layer on each side of the code",
);

pub(crate) const INIT: Key =
    Key::choice("init", &["glorot", "he"], "the weights' size at the start");
pub(crate) const LIKELIHOOD: Key = Key::choice(
    "likelihood",
    &["bernoulli", "squared_error", "gaussian"],
    "the reconstruction loss",
);
pub(crate) const SIGMA: Key = Key::number(
    "sigma",
    0.3,
    [1e-4, 1e4],
    "standard deviation of the gaussian likelihood",
)
.needing("likelihood", Some("gaussian"));

/// The settings that shape the networks, and say how their outputs are read.
pub(crate) const NETWORK_KEYS: &[Key] = &[LATENTS, WIDTH, HIDDEN, INIT, LIKELIHOOD, SIGMA];

pub(crate) fn likelihood(settings: &Settings) -> Likelihood {
    match settings.choice(LIKELIHOOD) {
        "bernoulli" => Likelihood::Bernoulli,
        "squared_error" => Likelihood::SquaredError,
        _ => Likelihood::Gaussian(settings.number(SIGMA) as f32),
    }
}

/// An encoder with `heads` outputs for each latent, and its mirror image.
pub(crate) struct Autoencoder {
    encoder: Stack,
    decoder: Stack,
    image: ImageShape,
    /// The image with a black margin, so that every convolution halves it exactly.
    padded: ImageShape,
}

impl Autoencoder {
    pub(crate) fn new(blueprint: &Blueprint, heads: usize) -> Self {
        let [encoder, decoder] = layers(blueprint, heads);
        let Linear::Conv(first) = encoder[0] else {
            unreachable!("an encoder starts with a convolution")
        };
        let rng = &mut stream(blueprint.seed, Purpose::Weights, 0);
        let style = Style {
            init: if blueprint.settings.choice(INIT) == "he" {
                Init::He
            } else {
                Init::Glorot
            },
            between: Activation::Relu,
            isa: blueprint.isa,
        };
        Self {
            encoder: Stack::new("encoder", &encoder, style, rng),
            decoder: Stack::new("decoder", &decoder, style, rng),
            image: blueprint.image,
            padded: ImageShape {
                height: first.height,
                width: first.width,
                ..blueprint.image
            },
        }
    }

    /// What [`Self::new`] would make, found without making it.
    pub(crate) fn size(blueprint: &Blueprint, heads: usize) -> Size {
        let lengths = layers(blueprint, heads)
            .concat()
            .into_iter()
            .map(Linear::lengths);
        Size {
            latents: blueprint.settings.count(LATENTS),
            parameters: lengths.clone().map(|[_, w, b, _]| w + b).sum(),
            training_parameters: 0,
            views: 1,
            per_sample: lengths.map(|[input, .., output]| input + output).sum(),
            per_pair: 0,
        }
    }

    pub(crate) fn encode(&self, images: Tensor<2>) -> Tensor<2> {
        self.encoder.forward(self.pad(images))
    }

    /// An output for each pixel, which the likelihood reads.
    pub(crate) fn decode(&self, z: Tensor<2>) -> Tensor<2> {
        self.crop(self.decoder.forward(z))
    }

    pub(crate) fn parameters(&self) -> impl Iterator<Item = &Parameter> {
        self.encoder.parameters().chain(self.decoder.parameters())
    }

    pub(crate) fn parameters_mut(&mut self) -> impl Iterator<Item = &mut Parameter> {
        let decoder = self.decoder.parameters_mut();
        self.encoder.parameters_mut().chain(decoder)
    }

    /// The margins above and below, and left and right.
    fn margins(&self) -> [(usize, usize); 2] {
        let extra = [
            self.padded.height - self.image.height,
            self.padded.width - self.image.width,
        ];
        extra.map(|extra| (extra / 2, extra - extra / 2))
    }

    fn pad(&self, images: Tensor<2>) -> Tensor<2> {
        if self.padded == self.image {
            return images;
        }
        let [vertical, horizontal] = self.margins();
        unflatten(images, self.image)
            .pad(
                [(0, 0), vertical, horizontal, (0, 0)],
                PadMode::Constant(0.0),
            )
            .flatten(1, 3)
    }

    fn crop(&self, images: Tensor<2>) -> Tensor<2> {
        if self.padded == self.image {
            return images;
        }
        let [(top, _), (left, _)] = self.margins();
        unflatten(images, self.padded)
            .narrow(1, top, self.image.height)
            .narrow(2, left, self.image.width)
            .flatten(1, 3)
    }
}

fn unflatten(images: Tensor<2>, shape: ImageShape) -> Tensor<4> {
    let batch = images.dims()[0];
    images.reshape([batch, shape.height, shape.width, shape.channels])
}

/// The layers of the encoder and of the decoder, for a batch of one.
fn layers(blueprint: &Blueprint, heads: usize) -> [Vec<Linear>; 2] {
    let settings = blueprint.settings;
    let (latents, hidden) = (settings.count(LATENTS), settings.count(HIDDEN));
    let convolutions = convolutions(blueprint.image, settings.number(WIDTH));
    let [.., features] = Linear::Conv(convolutions[convolutions.len() - 1]).lengths();
    let dense = |inputs, outputs| {
        Linear::Dense(DenseShape {
            batch: 1,
            inputs,
            outputs,
        })
    };

    let mut encoder: Vec<_> = convolutions.iter().copied().map(Linear::Conv).collect();
    encoder.extend([dense(features, hidden), dense(hidden, heads * latents)]);
    let mut decoder = vec![dense(latents, hidden), dense(hidden, features)];
    decoder.extend(convolutions.into_iter().rev().map(Linear::ConvTranspose));
    [encoder, decoder]
}

/// Halves the image until its longer side is about 4. The last two layers have 64 channels and
/// the others 32, times `width`.
fn convolutions(image: ImageShape, width: f64) -> Vec<ConvShape> {
    let longer = image.height.max(image.width) as f64;
    let depth = ((longer / 4.0).log2().round() as usize).max(1);
    let channels = |level: usize| match level {
        0 => image.channels,
        _ if level + 2 > depth => (64.0 * width).round() as usize,
        _ => (32.0 * width).round() as usize,
    };
    let convolution = |level| ConvShape {
        batch: 1,
        height: image.height.next_multiple_of(1 << depth) >> level,
        width: image.width.next_multiple_of(1 << depth) >> level,
        large_channels: channels(level),
        small_channels: channels(level + 1),
    };
    (0..depth).map(convolution).collect()
}

#[cfg(test)]
mod tests;
