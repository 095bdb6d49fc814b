//! The interface that every method implements.

use burn::prelude::*;
use ndarray::{Array2, ArrayView2};
use unbraid_core::schedule::Progress;

use crate::engine::{Losses, Module, Terms, module};
use crate::flows::Flows;
use crate::generative::Generative;
use crate::learner::{Bound, Learner, StepInfo};
use crate::loader::{Labelled, Loader};
use crate::onnx::Value;
use crate::samples::{Codes, Samples};

/// What a method is given for one step.
pub struct Step {
    /// The steps before this one, and those of the whole run.
    pub(crate) progress: Progress,
    pub(crate) lr: f64,
    /// The factor, from 1 down to 0, by which `lr` has decayed.
    pub(crate) lr_decay: f64,
    /// The batch. With sequences, the frames of each are consecutive rows.
    pub(crate) samples: Tensor<2>,
    /// The label of each sequence, if training may see it. These are sorted, with `None` first.
    pub(crate) transformations: Vec<Option<usize>>,
    /// A second batch, if the run uses labels.
    pub(crate) labelled: Option<Labelled>,
}

impl Step {
    /// The device that holds the batch.
    pub(crate) fn device(&self) -> Device {
        self.samples.device()
    }
}

/// A way to learn a representation, with its networks and optimisers. It can encode and decode only
/// while it is on the CPU.
pub trait Method: Module + Send + Sync {
    /// Updates the weights once. Returns the losses from before the update.
    fn step(&mut self, step: &Step) -> Losses;

    /// Called after each [`Method::step`], for changes to the weights that follow no gradient.
    fn adjust(&mut self, _step: &Step, _loader: &Loader) {}

    /// What [`Method::step`] would return, with no update.
    fn loss(&self, step: &Step) -> Terms;

    /// Upper bounds on its loss terms. The trainer also checks that every term is finite.
    fn bounds(&self) -> Vec<Bound> {
        Vec::new()
    }

    /// The codes of some samples.
    fn encode(&self, samples: &Samples) -> Codes;

    /// Decodes each code to a sample, laid out as in the data set. For a table, each label of a
    /// category gets its probability.
    fn decode(&self, codes: ArrayView2<f32>) -> Array2<f32>;

    /// Each sample's reconstruction loss, from its code with no noise.
    fn reconstruction(&self, samples: &Samples) -> Vec<f64>;

    /// Whether each latent takes only a few distinct values.
    fn is_quantised(&self) -> bool {
        false
    }

    /// The flows that it has learned, if it learns any.
    fn flows(&self) -> Option<&dyn Flows> {
        None
    }

    /// Its generator, if it is adversarial.
    fn generative(&self) -> Option<&dyn Generative> {
        None
    }

    /// Adds [`Method::encode`] to an ONNX graph. `samples` has a flattened sample in each row.
    /// Returns the means, and the log variances if there are any.
    fn export_encoder<'g>(&self, samples: Value<'g>) -> (Value<'g>, Option<Value<'g>>);

    /// Adds [`Method::decode`] to an ONNX graph. A table's categories come out as logits.
    fn export_decoder<'g>(&self, codes: Value<'g>) -> Value<'g>;
}

/// A method together with the loader of its batches.
pub struct MethodLearner<'a> {
    pub(crate) method: Box<dyn Method>,
    pub(crate) loader: Loader<'a>,
}

module!(MethodLearner<'_> { method });

impl MethodLearner<'_> {
    fn batch(&self, info: StepInfo) -> Step {
        let (samples, transformations) = self.loader.samples(info.progress.step);
        Step {
            progress: info.progress,
            lr: info.lr,
            lr_decay: info.lr_decay,
            samples,
            transformations,
            labelled: self.loader.labelled(info.progress.step),
        }
    }
}

impl Learner for MethodLearner<'_> {
    fn step(&mut self, info: StepInfo) -> Losses {
        let step = self.batch(info);
        let losses = self.method.step(&step);
        self.method.adjust(&step, &self.loader);
        losses
    }

    fn loss(&self, info: StepInfo) -> Terms {
        self.method.loss(&self.batch(info))
    }

    fn bounds(&self) -> Vec<Bound> {
        self.method.bounds()
    }
}
