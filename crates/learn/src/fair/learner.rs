//! One network on its batches, under Adam.

use burn::prelude::*;
use unbraid_core::schedule::Progress;
use unbraid_kernels::Isa;

use super::batches::{Batch, Batches};
use crate::adam::{Adam, Recipe};
use crate::learner::{Learner, Pace};
use crate::losses::Loss;
use crate::methods::Terms;
use crate::ops::{cpu, from_array};
use crate::parameter::{Arrays, MismatchedArray, Parameter, snapshot};
use crate::reading::{Reading, Readings, read};

/// A network and its loss.
pub(super) trait Objective: Send + Sync {
    /// `inputs` are those of `batch`.
    fn loss(&self, inputs: Tensor<2>, batch: &Batch) -> Loss;

    fn parameters(&self) -> Vec<&Parameter>;

    fn parameters_mut(&mut self) -> Vec<&mut Parameter>;

    /// What is stored with the parameters, and never learned.
    fn constants(&self) -> Vec<&Parameter> {
        Vec::new()
    }
}

/// A network of `unbraid fair`, ready for a [`Trainer`](crate::Trainer).
pub struct FairLearner<'a> {
    objective: Box<dyn Objective + 'a>,
    batches: Batches<'a>,
    adam: Adam,
}

impl<'a> FairLearner<'a> {
    pub(super) fn new(objective: impl Objective + 'a, batches: Batches<'a>, isa: Isa) -> Self {
        Self {
            adam: Adam::new(isa, Recipe::ADAM, objective.parameters().into_iter()),
            objective: Box::new(objective),
            batches,
        }
    }

    fn evaluate(&self, progress: Progress, device: &Device) -> (Readings, Tensor<1>) {
        let batch = self.batches.draw(progress.step);
        let inputs = from_array(batch.inputs.view(), device);
        let loss = self.objective.loss(inputs, &batch);
        let mut terms = loss.terms();
        terms.push(("loss", Reading::of(&loss.total)));
        (terms, loss.total)
    }
}

impl Learner for FairLearner<'_> {
    fn step(&mut self, Pace { progress, lr, .. }: Pace) -> Readings {
        let (terms, total) = self.evaluate(progress, &cpu().autodiff());
        let parameters = self.objective.parameters_mut().into_iter();
        self.adam
            .update(parameters, &mut total.backward(), lr, progress);
        terms
    }

    fn loss(&self, pace: Pace) -> Terms {
        read(self.evaluate(pace.progress, &cpu()).0)
    }

    fn save(&self) -> [Arrays; 2] {
        let parameters = || self.objective.parameters().into_iter();
        [
            snapshot(parameters().chain(self.objective.constants())),
            self.adam.save(parameters()),
        ]
    }

    /// The constants follow from the seed.
    fn load(&mut self, weights: &Arrays, state: &Arrays) -> Result<(), MismatchedArray> {
        let mut parameters = self.objective.parameters_mut().into_iter();
        parameters.try_for_each(|parameter| parameter.load(weights))?;
        self.adam
            .load(self.objective.parameters().into_iter(), state)
    }
}
