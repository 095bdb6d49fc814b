//! Batch normalisation as one operation.

use burn::prelude::*;
use unbraid_kernels::{BatchNorm, Isa};

use super::custom_op::{custom_op, operand};
use super::tensors::{Values, is_on_cpu, values, wrap};

/// The normalised `input`, and the mean and variance of each of its channels.
pub(crate) fn batch_norm(
    isa: Isa,
    input: Tensor<2>,
    [scale, shift]: [Tensor<1>; 2],
) -> (Tensor<2>, [Tensor<1>; 2]) {
    let ([channels], device) = (scale.dims(), input.device().without_autodiff());
    if is_on_cpu(&input) {
        let norm = BatchNorm::of(isa, &Values::of(&input), channels);
        let statistics = [&norm.mean, &norm.variance].map(|v| Tensor::from_data(&v[..], &device));
        return (batch_norm_with(norm, input, [scale, shift]), statistics);
    }
    // One axis at a time, since a GPU computes each sum on a single thread.
    let average = |x: Tensor<3>| x.mean_dim(0).mean_dim(1);
    let x = input
        .clone()
        .reshape([input.dims()[0] as i64, -1, channels as i64]);
    let image = [1, x.dims()[1], channels];
    let mean = average(x.clone());
    let centred = x - mean.clone().expand(image);
    let variance = average(centred.clone().square());
    let gain = scale.unsqueeze() / (variance.clone() + BatchNorm::EPSILON).sqrt();
    (
        (centred * gain.expand(image) + shift.unsqueeze::<3>().expand(image)).reshape(input.dims()),
        [mean, variance].map(|statistic| statistic.without_autodiff().reshape([channels])),
    )
}

/// Normalises on the CPU with given statistics. The gradient is right only if they are those of
/// `input`.
pub(crate) fn batch_norm_with(
    norm: BatchNorm,
    input: Tensor<2>,
    [scale, shift]: [Tensor<1>; 2],
) -> Tensor<2> {
    let (inputs, shape) = (
        [operand(&input), operand(&scale), operand(&shift)],
        input.dims(),
    );
    let (x, scale) = (Values::of(&input), Values::of(&scale));
    let output = wrap(norm.forward(&x, &scale, &Values::of(&shift)), shape);
    custom_op(inputs, output, move |gradient| {
        let [at_x, at_scale, at_shift] = norm.backward(&x, &scale, values(gradient));
        let channels = [scale.len()];
        [
            wrap(at_x, shape),
            wrap(at_scale, channels),
            wrap(at_shift, channels),
        ]
    })
}
