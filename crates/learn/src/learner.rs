//! What the trainer drives: something that has its data, and takes one step at a time.

use unbraid_core::schedule::Progress;

use crate::loader::Loader;
use crate::methods::{Bound, Method, Step, Terms};
use crate::parameter::{Arrays, MismatchedArray};
use crate::reading::Readings;

/// Where training stands at a step.
#[derive(Clone, Copy)]
pub struct Pace {
    /// The steps before this one, and those of the whole run.
    pub progress: Progress,
    /// The learning rate.
    pub lr: f64,
    /// The factor, from 1 down to 0, by which that rate has decayed.
    pub lr_decay: f64,
}

/// Networks, their optimisers and their batches. A batch follows from the step alone.
pub trait Learner {
    /// Updates the weights once. Returns the loss before the update.
    fn step(&mut self, pace: Pace) -> Readings;

    /// What [`Learner::step`] would return, with no update.
    fn loss(&self, pace: Pace) -> Terms;

    /// The bounds on its terms, beside that all must be finite.
    fn bounds(&self) -> Vec<Bound> {
        Vec::new()
    }

    /// The weights, and what further training needs besides.
    fn save(&self) -> [Arrays; 2];

    /// Takes back what [`Learner::save`] gave.
    fn load(&mut self, weights: &Arrays, state: &Arrays) -> Result<(), MismatchedArray>;
}

/// A method with the loader of its data set.
pub struct Fed<'a> {
    pub(crate) method: Box<dyn Method>,
    pub(crate) loader: Loader<'a>,
}

impl Fed<'_> {
    fn batch(&self, pace: Pace) -> Step {
        let (samples, transformations) = self.loader.samples(pace.progress.step);
        Step {
            progress: pace.progress,
            lr: pace.lr,
            lr_decay: pace.lr_decay,
            samples,
            transformations,
            labelled: self.loader.labelled(pace.progress.step),
        }
    }
}

impl Learner for Fed<'_> {
    fn step(&mut self, pace: Pace) -> Readings {
        self.method.step(&self.batch(pace))
    }

    fn loss(&self, pace: Pace) -> Terms {
        self.method.loss(&self.batch(pace))
    }

    fn bounds(&self) -> Vec<Bound> {
        self.method.bounds()
    }

    fn save(&self) -> [Arrays; 2] {
        [self.method.weights(), self.method.state()]
    }

    fn load(&mut self, weights: &Arrays, state: &Arrays) -> Result<(), MismatchedArray> {
        self.method.load_weights(weights)?;
        self.method.load_state(state)
    }
}
