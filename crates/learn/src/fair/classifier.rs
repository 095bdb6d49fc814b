//! A classifier that sees every class and group equally often, so that it cannot use the one as a
//! proxy for the other.

use burn::prelude::*;
use unbraid_core::schedule::Progress;
use unbraid_kernels::Isa;

use super::batches::{Batch, Batches, Classes, Examples};
use super::learner::{FairLearner, Objective};
use super::mlp::{Mlp, NETWORK};
use crate::engine::{Arrays, Inputs, Loss, Module, Step, module};
use crate::learner::{Learner, StepInfo, step_on_cpu};
use crate::losses::{cross_entropy, one_hot};
use crate::networks::Stack;
use crate::random::{Purpose, stream};

const HIDDEN: usize = 64;
const BATCH: usize = 128;
const STEPS: u64 = 1000;
const LR: f64 = 2e-3;

struct Classifier<'a> {
    network: Stack,
    classes: Classes<'a>,
}

module!(Classifier<'_> { network });

impl Mlp {
    /// The weights of a network that gives the logits of `classes`.
    ///
    /// It is a measuring tool, so its training has no settings and no log.
    pub fn fit_classifier<'a>(
        examples: Examples<'a>,
        classes: Classes<'a>,
        seed: u64,
        isa: Isa,
    ) -> Arrays {
        let widths = [examples.inputs.ncols(), HIDDEN, classes.count];
        let network = Stack::mlp(
            NETWORK,
            &widths,
            isa,
            &mut stream(seed, Purpose::Weights, 1),
        );
        let batches = Batches::new(examples, true, BATCH, seed);
        let mut learner = FairLearner::new(Classifier { network, classes }, batches, isa);
        for step in 0..STEPS {
            let lr_decay = 1.0 - step as f64 / STEPS as f64;
            let info = StepInfo {
                progress: Progress { step, steps: STEPS },
                lr: LR * lr_decay,
                lr_decay,
            };
            learner.step(&step_on_cpu(&learner, info));
        }
        learner.weights()
    }
}

impl Objective for Classifier<'_> {
    fn draw(&self, batch: &Batch, inputs: &mut Inputs) {
        inputs.matrix(
            "classes",
            one_hot(&batch.of(self.classes), self.classes.count),
        );
    }

    fn loss(&self, embeddings: Tensor<2>, step: &Step) -> Loss {
        let classes = step.matrix_like("classes", &embeddings);
        Loss::plain(cross_entropy(self.network.forward(embeddings), classes))
    }
}
