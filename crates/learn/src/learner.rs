//! What the trainer drives: something that has its data, and takes one step at a time.

use unbraid_core::schedule::Progress;
use unbraid_data::Dataset;

use crate::engine::{Destination, Inputs, Losses, Module, Step, Terms};

/// The progress of training and the learning rate, at one step.
#[derive(Clone, Copy)]
pub struct StepInfo {
    /// The steps before this one, and those of the whole run.
    pub progress: Progress,
    /// The learning rate.
    pub lr: f64,
    /// The factor, from 1 down to 0, by which that rate has decayed.
    pub lr_decay: f64,
}

/// An upper bound that a loss term stays below in healthy training.
#[derive(Clone, Debug, PartialEq)]
pub struct Bound {
    /// The term's name.
    pub term: &'static str,
    /// The largest value that is allowed.
    pub most: f64,
    /// Whether passing it ends the run as diverged, or else only gives a warning.
    pub is_fatal: bool,
    /// The likely cause, and what to try.
    pub advice: String,
}

impl Bound {
    /// The warning for a run that exceeded it. `step` is `None` if that was found later, from the
    /// log.
    pub fn flag(&self, step: Option<u64>) -> String {
        let when = step.map_or_else(String::new, |step| format!(" at step {step}"));
        format!(
            "'{}' passed {}{when}. {}",
            self.term, self.most, self.advice
        )
    }
}

/// Networks together with their batches. A batch depends only on the step's number.
pub trait Learner: Module + Send {
    /// Draws the batch of a step, and all else that changes between steps.
    fn draw(&self, info: StepInfo, inputs: &mut Inputs);

    /// Updates the weights once. Returns the losses from before the update.
    fn step(&mut self, step: &Step) -> Losses;

    /// What [`Learner::step`] would return on the CPU, with no update.
    fn loss(&self, step: &Step) -> Terms;

    /// Whether [`Learner::adjust`] is due after `progress.step` steps.
    fn adjusts(&self, _progress: Progress) -> bool {
        false
    }

    /// Changes the weights between steps, in a way that follows no gradient. It runs on the CPU.
    fn adjust(&mut self, _progress: Progress) {}

    /// The data of its batches, if that is the same at every draw, so that a GPU may hold it.
    fn fixed_data(&self) -> Option<&dyn Dataset> {
        None
    }

    /// Upper bounds on its loss terms. The trainer also checks that every term is finite.
    fn bounds(&self) -> Vec<Bound> {
        Vec::new()
    }
}

/// The inputs of one of `learner`'s steps.
pub(crate) fn inputs_of(
    learner: &impl Learner,
    info: StepInfo,
    destination: Destination,
) -> Inputs {
    let mut inputs = Inputs::new(destination);
    learner.draw(info, &mut inputs);
    inputs
}

/// One of `learner`'s steps, for the CPU.
pub(crate) fn step_on_cpu(learner: &impl Learner, info: StepInfo) -> Step {
    Step::on_cpu(&inputs_of(learner, info, Destination::Cpu))
}
