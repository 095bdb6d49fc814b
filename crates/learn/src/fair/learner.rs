//! One network on its batches, under Adam.

use burn::prelude::*;
use unbraid_kernels::Isa;

use super::batches::{Batch, Batches};
use crate::engine::{
    AdamConfig, Inputs, LazyScalar, Loss, Losses, Module, SAMPLES, Step, Terms, constant, module,
    read,
};
use crate::learner::{Learner, StepInfo};

/// A network and its loss.
pub(super) trait Objective: Module + Send + Sync {
    /// Adds what its loss needs to know of `batch`'s labels to a step's inputs.
    fn draw(&self, batch: &Batch, inputs: &mut Inputs);

    /// The loss of a step's batch of embeddings.
    fn loss(&self, embeddings: Tensor<2>, step: &Step) -> Loss;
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

    fn evaluate(&self, step: &Step, device: &Device) -> (Losses, Tensor<1>) {
        let loss = self.objective.loss(constant(&step.samples(), device), step);
        let mut terms = loss.terms();
        terms.push(("loss", LazyScalar::of(&loss.total)));
        (terms, loss.total)
    }
}

impl Learner for FairLearner<'_> {
    fn draw(&self, info: StepInfo, inputs: &mut Inputs) {
        let batch = self.batches.draw(info.progress.step);
        self.objective.draw(&batch, inputs);
        inputs.matrix(SAMPLES, batch.inputs);
        AdamConfig::DEFAULT.draw("adam", info.lr, info.progress, inputs);
    }

    fn step(&mut self, step: &Step) -> Losses {
        let (terms, total) = self.evaluate(step, &step.device().autodiff());
        AdamConfig::DEFAULT.update("adam", self.isa, self, &mut [total.backward()], step);
        terms
    }

    fn loss(&self, step: &Step) -> Terms {
        read(self.evaluate(step, &step.device()).0)
    }
}
