//! The pixel loss as one operation.

use burn::backend::autodiff::checkpoint::base::Checkpointer;
use burn::backend::autodiff::checkpoint::strategy::CheckpointStrategy;
use burn::backend::autodiff::grads::Gradients;
use burn::backend::autodiff::ops::{Backward, Ops, OpsKind, unary};
use burn::backend::flex::FlexTensor;
use burn::backend::tensor::FloatTensor;
use burn::backend::{Autodiff, Backend, Dispatch, Flex, TensorMetadata, backend_extension};
use burn::prelude::*;
use unbraid_kernels::Isa;

use super::{values, wrap};

/// The Bernoulli negative log-likelihood of `targets`, summed over pixels and averaged over the
/// batch. The targets get no gradient.
pub(crate) fn bernoulli_loss(isa: Isa, logits: Tensor<2>, targets: Tensor<2>) -> Tensor<1> {
    let batch = logits.dims()[0];
    let sum = Dispatch::bernoulli_sum(logits.into_dispatch(), targets.into_dispatch(), isa);
    Tensor::<1>::from_dispatch(sum) / batch as f64
}

#[backend_extension(Flex, Autodiff)]
trait BernoulliSum: Backend {
    fn bernoulli_sum(
        logits: FloatTensor<Self>,
        targets: FloatTensor<Self>,
        isa: Isa,
    ) -> FloatTensor<Self>;
}

impl BernoulliSum for Flex {
    fn bernoulli_sum(logits: FlexTensor, targets: FlexTensor, isa: Isa) -> FlexTensor {
        let [logits, targets] = [logits, targets].map(|t| t.to_contiguous());
        let sum = unbraid_kernels::bernoulli_loss(isa, values(&logits), values(&targets));
        FlexTensor::from_data(TensorData::from([sum as f32]))
    }
}

impl<C: CheckpointStrategy> BernoulliSum for Autodiff<Flex, C> {
    fn bernoulli_sum(
        logits: FloatTensor<Self>,
        targets: FloatTensor<Self>,
        isa: Isa,
    ) -> FloatTensor<Self> {
        let (logits, node) = logits.into_parts();
        let targets = targets.into_primitive();
        let sum = Flex::bernoulli_sum(logits.clone(), targets.clone(), isa);
        match BernoulliBackward(isa)
            .prepare::<C>([node])
            .compute_bound()
            .stateful()
        {
            OpsKind::Tracked(step) => step.finish([logits, targets], sum),
            OpsKind::UnTracked(step) => step.finish(sum),
        }
    }
}

#[derive(Debug)]
struct BernoulliBackward(Isa);

impl Backward<Flex, 1> for BernoulliBackward {
    /// The logits and the targets.
    type State = [FlexTensor; 2];

    fn backward(self, ops: Ops<Self::State, 1>, grads: &mut Gradients, _: &mut Checkpointer) {
        let [logits, targets] = ops.state.map(|t| t.to_contiguous());
        unary::<Flex, _>(ops.parents, ops.node, grads, |scale| {
            let scale = values(&scale.to_contiguous())[0];
            let (l, x) = (values(&logits), values(&targets));
            wrap(
                unbraid_kernels::bernoulli_gradient(self.0, l, x, scale),
                logits.shape(),
            )
        });
    }
}
