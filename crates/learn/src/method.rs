//! The interface that every method implements.

use ndarray::{Array2, ArrayView2};
use unbraid_core::schedule::Progress;
use unbraid_data::Dataset;

use crate::engine::{Inputs, Losses, Module, Step, Terms, module};
use crate::flows::Flows;
use crate::generative::Generative;
use crate::learner::{Bound, Learner, StepInfo};
use crate::loader::Loader;
use crate::onnx::Value;
use crate::samples::{Codes, Samples};

/// A way to learn a representation, with its networks and optimisers.
pub trait Method: Module + Send + Sync {
    /// Adds all that its step needs beside the batch, which `inputs` holds already: noise, scheduled
    /// weights and the optimisers' rates.
    fn draw(&self, info: StepInfo, inputs: &mut Inputs);

    /// Updates the weights once. Returns the losses from before the update.
    fn step(&mut self, step: &Step) -> Losses;

    /// See [`Learner::adjusts`].
    fn adjusts(&self, _progress: Progress) -> bool {
        false
    }

    /// See [`Learner::adjust`].
    fn adjust(&mut self, _progress: Progress, _loader: &Loader) {}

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

    /// Adds [`Method::decode`] to an ONNX graph. A table's categories come out as logits, and
    /// its counts as shares of the row.
    fn export_decoder<'g>(&self, codes: Value<'g>) -> Value<'g>;
}

/// A method together with the loader of its batches.
pub struct MethodLearner<'a> {
    pub(crate) method: Box<dyn Method>,
    pub(crate) loader: Loader<'a>,
}

module!(MethodLearner<'_> { method });

impl Learner for MethodLearner<'_> {
    fn draw(&self, info: StepInfo, inputs: &mut Inputs) {
        self.loader.draw(info.progress.step, inputs);
        self.method.draw(info, inputs);
    }

    fn step(&mut self, step: &Step) -> Losses {
        self.method.step(step)
    }

    fn loss(&self, step: &Step) -> Terms {
        self.method.loss(step)
    }

    fn adjusts(&self, progress: Progress) -> bool {
        self.method.adjusts(progress)
    }

    fn adjust(&mut self, progress: Progress) {
        self.method.adjust(progress, &self.loader);
    }

    fn fixed_data(&self) -> Option<&dyn Dataset> {
        self.loader.fixed_data()
    }

    fn bounds(&self) -> Vec<Bound> {
        self.method.bounds()
    }
}
