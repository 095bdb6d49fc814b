//! One network on its batches, under Adam.

use burn::prelude::*;
use unbraid_core::schedule::Progress;
use unbraid_kernels::Isa;

use super::batches::{Batch, Batches};
use crate::engine::{
    AdamConfig, LazyScalar, Loss, Losses, Module, Terms, cpu, from_array, module, read,
};
use crate::learner::{Learner, StepInfo};

/// A network and its loss.
pub(super) trait Objective: Module + Send + Sync {
    /// The loss of `batch`, whose inputs are given as a tensor.
    fn loss(&self, inputs: Tensor<2>, batch: &Batch) -> Loss;
}

/// A network of `unbraid fair` with its batches, ready for a [`Trainer`](crate::Trainer).
pub struct FairLearner<'a> {
    objective: Box<dyn Objective + 'a>,
    batches: Batches<'a>,
    isa: Isa,
}

module!(FairLearner<'_> { objective });

impl<'a> FairLearner<'a> {
    pub(super) fn new(objective: impl Objective + 'a, batches: Batches<'a>, isa: Isa) -> Self {
        Self {
            objective: Box::new(objective),
            batches,
            isa,
        }
    }

    fn evaluate(&self, progress: Progress, device: &Device) -> (Losses, Tensor<1>) {
        let batch = self.batches.draw(progress.step);
        let inputs = from_array(batch.inputs.view(), device);
        let loss = self.objective.loss(inputs, &batch);
        let mut terms = loss.terms();
        terms.push(("loss", LazyScalar::of(&loss.total)));
        (terms, loss.total)
    }
}

impl Learner for FairLearner<'_> {
    fn step(&mut self, StepInfo { progress, lr, .. }: StepInfo) -> Losses {
        let (terms, total) = self.evaluate(progress, &cpu().autodiff());
        AdamConfig::DEFAULT.update(self.isa, self, &mut total.backward(), lr, progress);
        terms
    }

    fn loss(&self, info: StepInfo) -> Terms {
        read(self.evaluate(info.progress, &cpu()).0)
    }
}
