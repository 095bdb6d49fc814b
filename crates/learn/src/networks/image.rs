//! The convolutional encoder and decoder of Locatello et al. (2019), sized from the image.

use burn::prelude::*;
use burn::tensor::ops::PadMode;
use unbraid_core::settings::Settings;
use unbraid_data::ImageShape;
use unbraid_kernels::{ConvShape, Linear};

use super::{HIDDEN, LATENTS, WIDTH, dense};

/// A black margin around the image, so that every convolution halves it exactly.
#[derive(Clone, Copy)]
pub(crate) struct Margin {
    image: ImageShape,
    padded: ImageShape,
}

impl Margin {
    pub fn new(image: ImageShape) -> Self {
        let whole = 1 << depth(image);
        let padded = ImageShape {
            height: image.height.next_multiple_of(whole),
            width: image.width.next_multiple_of(whole),
            ..image
        };
        Self { image, padded }
    }

    pub fn none(image: ImageShape) -> Self {
        let padded = image;
        Self { image, padded }
    }

    /// Above and below, and left and right.
    pub fn sides(self) -> [(usize, usize); 2] {
        let extra = [
            self.padded.height - self.image.height,
            self.padded.width - self.image.width,
        ];
        extra.map(|extra| (extra / 2, extra - extra / 2))
    }

    pub fn pad(self, images: Tensor<2>) -> Tensor<2> {
        if self.padded == self.image {
            return images;
        }
        let [vertical, horizontal] = self.sides();
        let sides = [(0, 0), vertical, horizontal, (0, 0)];
        unflatten(images, self.image)
            .pad(sides, PadMode::Constant(0.0))
            .flatten(1, 3)
    }

    /// Blackens the margin of padded images.
    pub fn clear(self, images: Tensor<2>) -> Tensor<2> {
        self.pad(self.crop(images))
    }

    pub fn crop(self, images: Tensor<2>) -> Tensor<2> {
        if self.padded == self.image {
            return images;
        }
        let [(top, _), (left, _)] = self.sides();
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
pub(super) fn layers(image: ImageShape, settings: &Settings, heads: usize) -> [Vec<Linear>; 2] {
    let (latents, hidden) = (settings.count(LATENTS), settings.count(HIDDEN));
    let convolutions = convolutions(image, settings.number(WIDTH));
    let [.., features] = Linear::Conv(convolutions[convolutions.len() - 1]).lengths();

    let mut encoder: Vec<_> = convolutions.iter().copied().map(Linear::Conv).collect();
    encoder.extend([dense(features, hidden), dense(hidden, heads * latents)]);
    let mut decoder = vec![dense(latents, hidden), dense(hidden, features)];
    decoder.extend(convolutions.into_iter().rev().map(Linear::ConvTranspose));
    [encoder, decoder]
}

/// The image is halved until its longer side is about 4.
fn depth(image: ImageShape) -> usize {
    let longer = image.height.max(image.width) as f64;
    ((longer / 4.0).log2().round() as usize).max(1)
}

/// The last two layers have 64 channels and the others 32, times `width`.
pub(crate) fn convolutions(image: ImageShape, width: f64) -> Vec<ConvShape> {
    let (depth, padded) = (depth(image), Margin::new(image).padded);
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
