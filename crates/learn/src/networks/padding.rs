//! A black border around an image, so that every convolution of stride 2 halves it exactly.

use burn::prelude::*;
use unbraid_data::ImageShape;

use crate::onnx::Value;

/// The number of times that convolutions halve an image: until its longer side is about 4.
pub(super) fn halvings(image: ImageShape) -> usize {
    let longer = image.height.max(image.width) as f64;
    ((longer / 4.0).log2().round() as usize).max(1)
}

/// The image's shape with its border.
pub(super) fn padded(image: ImageShape) -> ImageShape {
    let multiple = 1 << halvings(image);
    ImageShape {
        height: image.height.next_multiple_of(multiple),
        width: image.width.next_multiple_of(multiple),
        ..image
    }
}

/// Adds and removes the border of flattened images. It holds their shape, if they need a border.
#[derive(Clone, Copy)]
pub(crate) struct Padding(Option<ImageShape>);

impl Padding {
    pub const NONE: Self = Self(None);

    pub fn new(image: ImageShape) -> Self {
        Self((padded(image) != image).then_some(image))
    }

    pub fn pad(self, images: Tensor<2>) -> Tensor<2> {
        let Some(image) = self.0 else { return images };
        let [(top, _), (left, _)] = borders(image);
        let [height, width, channels] = axes(padded(image));
        let inside = s![.., top..top + image.height, left..left + image.width, ..];
        Tensor::zeros(
            [images.dims()[0], height, width, channels],
            (&images.device(), images.dtype()),
        )
        .slice_assign(inside, unflatten(images, image))
        .flatten(1, 3)
    }

    pub fn crop(self, images: Tensor<2>) -> Tensor<2> {
        let Some(image) = self.0 else { return images };
        let [(top, _), (left, _)] = borders(image);
        unflatten(images, padded(image))
            .narrow(1, top, image.height)
            .narrow(2, left, image.width)
            .flatten(1, 3)
    }

    /// Adds [`Self::pad`] to an ONNX graph.
    pub fn export_pad(self, images: Value) -> Value {
        let Some(image) = self.0 else { return images };
        let [(top, bottom), (left, right)] = borders(image);
        let pads = [0, top, left, 0, 0, bottom, right, 0].map(|n| n as i64);
        (images.per_sample(&axes(image)))
            .op("Pad", &[images.graph.indices(pads)])
            .flatten()
    }

    /// Adds [`Self::crop`] to an ONNX graph.
    pub fn export_crop(self, images: Value) -> Value {
        let Some(image) = self.0 else { return images };
        let [(top, _), (left, _)] = borders(image);
        (images.per_sample(&axes(padded(image))))
            .narrow(1, top, image.height)
            .narrow(2, left, image.width)
            .flatten()
    }
}

/// The border's rows above and below, and its columns to the left and right.
fn borders(image: ImageShape) -> [(usize, usize); 2] {
    let padded = padded(image);
    [padded.height - image.height, padded.width - image.width]
        .map(|extra| (extra / 2, extra - extra / 2))
}

/// The axes of one image.
pub(crate) fn axes(image: ImageShape) -> [usize; 3] {
    [image.height, image.width, image.channels]
}

/// From flattened images to `[batch, height, width, channels]`.
pub(super) fn unflatten(images: Tensor<2>, shape: ImageShape) -> Tensor<4> {
    let batch = images.dims()[0];
    images.reshape([batch, shape.height, shape.width, shape.channels])
}
