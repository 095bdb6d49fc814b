//! Batch normalisation as one operation.

use burn::backend::autodiff::checkpoint::base::Checkpointer;
use burn::backend::autodiff::checkpoint::strategy::CheckpointStrategy;
use burn::backend::autodiff::grads::Gradients;
use burn::backend::autodiff::ops::{Backward, Ops, OpsKind};
use burn::backend::flex::FlexTensor;
use burn::backend::tensor::FloatTensor;
use burn::backend::{Autodiff, Backend, Dispatch, Flex, TensorMetadata, backend_extension};
use burn::prelude::*;
use unbraid_kernels::{BatchNorm, Isa};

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
    let [scale, shift] = [scale, shift].map(Tensor::into_dispatch);
    Tensor::from_dispatch(Dispatch::normalise(
        input.into_dispatch(),
        scale,
        shift,
        norm,
    ))
}

#[backend_extension(Flex, Autodiff)]
trait Normalise: Backend {
    fn normalise(
        input: FloatTensor<Self>,
        scale: FloatTensor<Self>,
        shift: FloatTensor<Self>,
        norm: BatchNorm,
    ) -> FloatTensor<Self>;
}

impl Normalise for Flex {
    fn normalise(
        x: FlexTensor,
        scale: FlexTensor,
        shift: FlexTensor,
        norm: BatchNorm,
    ) -> FlexTensor {
        let x = x.to_contiguous();
        wrap(
            norm.forward(values(&x), values(&scale), values(&shift)),
            x.shape(),
        )
    }
}

impl<C: CheckpointStrategy> Normalise for Autodiff<Flex, C> {
    fn normalise(
        x: FloatTensor<Self>,
        scale: FloatTensor<Self>,
        shift: FloatTensor<Self>,
        norm: BatchNorm,
    ) -> FloatTensor<Self> {
        let [(x, at_x), (scale, at_scale), (shift, at_shift)] =
            [x, scale, shift].map(|t| t.into_parts());
        let output = Flex::normalise(x.clone(), scale.clone(), shift, norm.clone());
        let step = NormaliseBackward(norm).prepare::<C>([at_x, at_scale, at_shift]);
        match step.compute_bound().stateful() {
            OpsKind::Tracked(step) => step.finish([x, scale], output),
            OpsKind::UnTracked(step) => step.finish(output),
        }
    }
}

#[derive(Debug)]
struct NormaliseBackward(BatchNorm);

impl Backward<Flex, 3> for NormaliseBackward {
    /// The input and the scale.
    type State = [FlexTensor; 2];

    fn backward(self, ops: Ops<Self::State, 3>, grads: &mut Gradients, _: &mut Checkpointer) {
        let [x, scale] = ops.state.map(|t| t.to_contiguous());
        let gradient = grads.consume::<Flex>(&ops.node).to_contiguous();
        let found = self
            .0
            .backward(values(&x), values(&scale), values(&gradient));
        let shaped = found
            .into_iter()
            .zip([x.shape(), scale.shape(), scale.shape()]);
        for (parent, (found, shape)) in ops.parents.into_iter().zip(shaped) {
            if let Some(parent) = parent {
                grads.register::<Flex>(parent.id, wrap(found, shape));
            }
        }
    }
}
