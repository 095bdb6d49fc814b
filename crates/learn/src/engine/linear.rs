//! Layers in burn's own operations, for a GPU.

use burn::prelude::*;
use burn::tensor::activation::relu;
use burn::tensor::module::{conv_transpose2d, conv2d};
use burn::tensor::ops::{ConvOptions, ConvTransposeOptions};
use unbraid_kernels::{Activation, ConvShape, Layer, Linear};

pub(super) fn layer(layer: Layer, x: Tensor<2>, weights: Tensor<1>, bias: Tensor<1>) -> Tensor<2> {
    let y = match layer.linear {
        Linear::Dense(d) => x.matmul(weights.reshape([d.inputs, d.outputs])) + bias.unsqueeze(),
        Linear::Conv(shape) => biased(down(shape, x, weights), bias),
        Linear::ConvTranspose(shape) => biased(up(shape, x, weights), bias),
    };
    match layer.activation {
        Activation::Identity => y,
        Activation::Relu => relu(y),
        // burn's leaky ReLU has the slope 1 at zero, unlike our kernel, and for a black image all
        // units start at exactly zero.
        Activation::LeakyRelu(slope) => {
            (y.clone()).mask_where(y.clone().lower_equal_elem(0), y * slope)
        }
    }
}

/// Adds the bias. It is broadcast in two stages, so that its gradient is many short sums: a GPU
/// computes each sum on a single thread.
fn biased(images: Tensor<4>, bias: Tensor<1>) -> Tensor<2> {
    let [_, _, width, channels] = images.dims();
    (images + bias.unsqueeze::<4>().expand([1, 1, width, channels])).flatten(1, 3)
}

/// `Wᵀy`, which carries a gradient from a layer's outputs to its inputs.
pub(crate) fn transposed(linear: Linear, y: Tensor<2>, weights: Tensor<1>) -> Tensor<2> {
    match linear {
        Linear::Dense(d) => y.matmul(weights.reshape([d.inputs, d.outputs]).transpose()),
        Linear::Conv(shape) => up(shape, y, weights).flatten(1, 3),
        Linear::ConvTranspose(shape) => down(shape, y, weights).flatten(1, 3),
    }
}

fn down(c: ConvShape, large: Tensor<2>, weights: Tensor<1>) -> Tensor<4> {
    let large = planes(large, [c.batch, c.height, c.width, c.large_channels]);
    let options = ConvOptions::new([2, 2], [1, 1], [1, 1], 1);
    channels_last(conv2d(large, kernel(c, weights), None, options))
}

fn up(c: ConvShape, small: Tensor<2>, weights: Tensor<1>) -> Tensor<4> {
    let small = planes(
        small,
        [c.batch, c.height / 2, c.width / 2, c.small_channels],
    );
    let options = ConvTransposeOptions::new([2, 2], [1, 1], [0, 0], [1, 1], 1);
    channels_last(conv_transpose2d(small, kernel(c, weights), None, options))
}

fn kernel(c: ConvShape, weights: Tensor<1>) -> Tensor<4> {
    (weights.reshape([4, 4, c.large_channels, c.small_channels])).permute([3, 2, 0, 1])
}

/// Views rows as `[batch, channels, height, width]`. burn keeps the channels last in memory, so
/// neither this nor [`channels_last`] copies anything.
fn planes(rows: Tensor<2>, shape: [usize; 4]) -> Tensor<4> {
    rows.reshape(shape).permute([0, 3, 1, 2])
}

fn channels_last(planes: Tensor<4>) -> Tensor<4> {
    planes.permute([0, 2, 3, 1])
}
