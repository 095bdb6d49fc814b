//! The training loop that every method shares.

use std::collections::VecDeque;

use unbraid_core::Result;
use unbraid_core::schedule::Progress;
use unbraid_core::settings::{Key, Settings};
use unbraid_kernels::with_threads_awake;

use crate::engine::{Arrays, Destination, Inputs, MismatchedArray, SAMPLES, Step, Terms, read};
use crate::gpu::{Member, Seat};
use crate::learner::{Bound, Learner, StepInfo, inputs_of, step_on_cpu};
use crate::loader::Loader;
use crate::method::{Method, MethodLearner};
use crate::regularisers::CUSTOM;
use crate::samples::Samples;

const MANY: u64 = i64::MAX as u64;

/// The number of steps that one line of the log averages.
const LOG_EVERY: u64 = 10;

/// The number of steps that the reported losses average.
const WINDOW: usize = 100;

/// The settings of the loop itself.
pub const TRAINER_KEYS: &[Key] = &[
    Trainer::STEPS,
    Trainer::SEED,
    Trainer::BATCH_SIZE,
    Trainer::LR,
    Trainer::LR_DECAY,
    Trainer::CHECKPOINT_EVERY,
    Loader::VALIDATION,
    Loader::SEPARATION,
    Loader::CORRELATE,
    Loader::SIGMA,
    Loader::HOLD_OUT,
];

/// All that an exact resume needs.
pub struct Checkpoint {
    /// Steps taken.
    pub step: u64,
    /// The model's weights.
    pub weights: Arrays,
    /// The optimisers' moments, and the parameters that only training needs.
    pub state: Arrays,
    /// The loss terms of the latest steps, oldest first.
    pub recent: Vec<Vec<f64>>,
}

/// Where the trainer's results go.
pub trait Recorder {
    /// Called after each step. Training saves and stops if it returns `false`.
    fn proceed(&mut self, step: u64, terms: &Terms) -> bool;

    /// Called the first time that a term exceeds a bound that is not fatal.
    fn flag(&mut self, warning: &str);

    /// Records the mean losses of the few steps up to `step`.
    fn log(&mut self, step: u64, terms: &Terms) -> Result<()>;

    /// Stores a checkpoint whose next loss is known to be finite.
    fn save(&mut self, checkpoint: Checkpoint) -> Result<()>;
}

/// Why the loop ended.
#[derive(Debug, PartialEq)]
pub enum Ending {
    /// All steps were taken and saved.
    Done,
    /// The recorder asked to stop, and the state was saved.
    Interrupted,
    /// Something stopped being finite, or passed its bound. Nothing was saved from then on.
    Diverged(Divergence),
}

/// The first value that was not finite, or passed a fatal [`Bound`].
#[derive(Debug, PartialEq)]
pub struct Divergence {
    /// The step at which it appeared, counting from 1.
    pub step: u64,
    /// The name of the loss term or the array.
    pub term: String,
    /// Its value.
    pub value: f64,
    /// The bound's advice, if the value is finite and exceeded a bound.
    pub advice: Option<String>,
}

/// A learner being trained; by default a method on a data set.
pub struct Trainer<'a, L = MethodLearner<'a>> {
    learner: L,
    settings: &'a Settings,
    step: u64,
    recent: VecDeque<Terms>,
    /// Its place on a GPU. The learner's parameters are then up to date only at a checkpoint.
    member: Option<Member>,
    /// On a GPU, the inputs of the next round of steps.
    ahead: Option<Vec<Inputs>>,
}

impl<'a> Trainer<'a> {
    /// The length of training.
    pub const STEPS: Key = Key::integer("steps", Some(10_000), [1, MANY], "training steps");
    /// The seed.
    pub const SEED: Key = Key::integer("seed", Some(0), [0, MANY], "seed of every random choice");
    /// The size of a batch.
    pub const BATCH_SIZE: Key = Key::integer(
        "batch_size",
        Some(64),
        [1, 8192],
        "samples or pairs in a step, drawn with replacement",
    );
    /// The learning rate.
    pub const LR: Key = Key::rate("lr", 1e-3, "Adam's learning rate");
    /// The learning rate's schedule.
    pub const LR_DECAY: Key = Key::number(
        "lr_decay",
        0.2,
        [0.0, 1.0],
        "final share of the steps over which the rate falls to zero",
    );
    /// How often to save.
    pub const CHECKPOINT_EVERY: Key = Key::integer(
        "checkpoint_every",
        Some(1000),
        [1, MANY],
        "steps between checkpoints",
    );

    /// A trainer at step 0. `settings` must cover [`TRAINER_KEYS`].
    pub fn new(method: Box<dyn Method>, loader: Loader<'a>, settings: &'a Settings) -> Self {
        Self::of(MethodLearner { method, loader }, settings)
    }

    /// The loader of its batches.
    pub fn loader(&self) -> &Loader<'a> {
        &self.learner.loader
    }

    /// The loss of `samples`, taken as one batch of the next step on the CPU.
    pub fn loss_of(&self, samples: Samples) -> Terms {
        let (method, mut inputs) = (&self.learner.method, Inputs::new(Destination::Cpu));
        samples.add_to(SAMPLES, &mut inputs);
        method.draw(self.step_info(self.step), &mut inputs);
        method.loss(&Step::on_cpu(&inputs))
    }
}

impl<'a, L: Learner> Trainer<'a, L> {
    /// A trainer at step 0. `settings` must have the steps, the rate and `checkpoint_every`.
    pub fn of(learner: L, settings: &'a Settings) -> Self {
        Self {
            learner,
            settings,
            step: 0,
            recent: VecDeque::new(),
            member: None,
            ahead: None,
        }
    }

    /// Goes on from a checkpoint of the same method, settings and data.
    pub fn restore(&mut self, checkpoint: &Checkpoint) -> Result<(), MismatchedArray> {
        self.learner.load_weights(&checkpoint.weights)?;
        self.learner.load_state(&checkpoint.state)?;
        self.step = checkpoint.step;
        let names = self.learner.loss(&self.next_on_cpu());
        let named = |values: &Vec<f64>| {
            let names = names.iter().map(|&(name, _)| name);
            names.zip(values.iter().copied()).collect()
        };
        self.recent = checkpoint.recent.iter().map(named).collect();
        Ok(())
    }

    /// The weights. On a GPU they are those of the latest checkpoint.
    pub fn weights(&self) -> Arrays {
        self.learner.weights()
    }

    /// Steps taken.
    pub fn step(&self) -> u64 {
        self.step
    }

    /// The means of the loss terms over the last 100 steps.
    pub fn losses(&self) -> Terms {
        self.mean_of_last(WINDOW)
    }

    /// Moves training to a GPU. It copies the data there too, if that fits and is worthwhile.
    pub fn place(&mut self, seat: Seat) -> Result<()> {
        let next = self.step_info(self.step);
        self.member = Some(seat.take(&mut self.learner, next)?);
        Ok(())
    }

    /// Whether a GPU holds all its data.
    pub fn has_data_on_gpu(&self) -> bool {
        (self.member.as_ref())
            .is_some_and(|member| member.destination() == Destination::GpuWithData)
    }

    /// Takes one step, or on a GPU all up to the next line of the log, checkpoint, adjustment or end.
    /// Returns their losses, and records nothing.
    pub fn advance(&mut self) -> Result<Vec<Terms>> {
        Ok(Self::advance_all(std::slice::from_mut(self))?.remove(0))
    }

    /// [`Self::advance`] for each of the `trainers`, which may share a pack.
    pub fn advance_all(trainers: &mut [Self]) -> Result<Vec<Vec<Terms>>> {
        let ends = Vec::from_iter(
            trainers
                .iter()
                .map(|trainer| trainer.end_of_round(trainer.step)),
        );
        for trainer in &mut *trainers {
            let round = trainer.ahead.take().or_else(|| trainer.round(trainer.step));
            if let Some((member, round)) = trainer.member.as_mut().zip(round) {
                member.submit(&mut trainer.learner, round);
            }
        }
        // The next inputs are drawn while the GPU works.
        for (trainer, end) in trainers.iter_mut().zip(ends) {
            trainer.ahead = trainer.round(end);
        }
        trainers.iter_mut().map(Self::finish_round).collect()
    }

    /// The number of steps that are taken when the round that starts after `step` of them ends.
    fn end_of_round(&self, step: u64) -> u64 {
        let [checkpoint_every, steps] =
            [Trainer::CHECKPOINT_EVERY, Trainer::STEPS].map(|key| self.settings.integer(key));
        // A custom regulariser that has failed must not be called again.
        let is_single =
            self.member.is_none() || self.settings.table().contains_key(CUSTOM.keys[0].name);
        let is_end = |&step: &u64| {
            let is_due = [LOG_EVERY, checkpoint_every, steps]
                .iter()
                .any(|&every| step.is_multiple_of(every));
            is_single || is_due || self.learner.adjusts(Progress { step, steps })
        };
        (step + 1..).find(is_end).expect("a line of the log")
    }

    /// On a GPU, the inputs of the round that starts after `step` steps.
    fn round(&self, step: u64) -> Option<Vec<Inputs>> {
        let destination = self.member.as_ref()?.destination();
        let draw = |step| inputs_of(&self.learner, self.step_info(step), destination);
        Some((step..self.end_of_round(step)).map(draw).collect())
    }

    fn finish_round(&mut self) -> Result<Vec<Terms>> {
        let taken = match &mut self.member {
            Some(member) => member.collect(&mut self.learner)?,
            None => with_threads_awake(|| {
                let step = self.next_on_cpu();
                vec![read(self.learner.step(&step))]
            }),
        };
        self.step += taken.len() as u64;
        self.recent.extend(taken.iter().cloned());
        self.recent
            .drain(..self.recent.len().saturating_sub(WINDOW));
        let progress = self.step_info(self.step).progress;
        // After a step that failed the weights stay as they are, so that they can still be saved.
        if self.learner.adjusts(progress)
            && taken.iter().flatten().all(|(_, value)| value.is_finite())
        {
            self.download()?;
            self.learner.adjust(progress);
            (self.member.as_mut()).map_or(Ok(()), |member| member.upload(&self.learner))?;
        }
        Ok(taken)
    }

    /// Brings the learner up to date with a GPU.
    fn download(&mut self) -> Result<()> {
        (self.member.as_mut()).map_or(Ok(()), |member| member.download(&mut self.learner))
    }

    fn next_on_cpu(&self) -> Step {
        step_on_cpu(&self.learner, self.step_info(self.step))
    }

    /// Trains until the last step, an interruption or divergence. It saves before the first step
    /// too, so that there is always a good checkpoint and a full disk shows at once, and also when
    /// a term exceeds a bound that is not fatal.
    pub fn run(&mut self, recorder: &mut impl Recorder) -> Result<Ending> {
        let steps = self.settings.integer(Trainer::STEPS);
        let checkpoint_every = self.settings.integer(Trainer::CHECKPOINT_EVERY);
        let (mut marked, mut proceed) = (self.step, true);
        let mut flags = self.learner.bounds();
        flags.retain(|bound| !bound.is_fatal);
        loop {
            let done = self.step >= steps;
            let due = self.step == marked || self.step.is_multiple_of(checkpoint_every);
            if due || done || !proceed {
                self.download()?;
                match self.checkpoint() {
                    Ok(checkpoint) => recorder.save(checkpoint)?,
                    Err(divergence) => return Ok(Ending::Diverged(divergence)),
                }
            }
            if done || !proceed {
                return Ok(if done {
                    Ending::Done
                } else {
                    Ending::Interrupted
                });
            }

            for (step, terms) in (self.step + 1..).zip(self.advance()?) {
                for bound in flags.extract_if(.., |bound| exceeding(bound, &terms).is_some()) {
                    recorder.flag(&bound.flag(Some(step)));
                    marked = self.step;
                }
                if let Err(divergence) = self.check(step, &terms) {
                    return Ok(Ending::Diverged(divergence));
                }
                if step.is_multiple_of(LOG_EVERY) || step == steps {
                    let unlogged = (step - 1) % LOG_EVERY + 1;
                    recorder.log(step, &self.mean_of_last(unlogged as usize))?;
                }
                proceed &= recorder.proceed(step, &terms);
            }
        }
    }

    /// Undoes the step at which a regulariser gave NaN, and returns the checkpoint before it, if
    /// that is finite. Such a step changes no weight.
    pub fn checkpoint_before(&mut self, divergence: &Divergence) -> Option<Checkpoint> {
        // The regulariser may instead have failed in the trial loss that precedes a checkpoint.
        if self.step == divergence.step {
            self.step -= 1;
            self.recent.pop_back();
        }
        self.download().ok()?;
        self.snapshot().ok()
    }

    fn step_info(&self, step: u64) -> StepInfo {
        let settings = self.settings;
        let progress = Progress {
            step,
            steps: settings.integer(Trainer::STEPS),
        };
        let done = progress.step as f64 / progress.steps.max(1) as f64;
        let lr_decay = decay(done, settings.number(Trainer::LR_DECAY));
        StepInfo {
            progress,
            lr: settings.schedule(Trainer::LR).at(progress) * lr_decay,
            lr_decay,
        }
    }

    fn check(&self, step: u64, terms: &Terms) -> Result<(), Divergence> {
        check_finite(step, terms.iter().copied())?;
        let mut fatal = self
            .learner
            .bounds()
            .into_iter()
            .filter(|bound| bound.is_fatal);
        match fatal.find_map(|bound| Some((exceeding(&bound, terms)?, bound))) {
            None => Ok(()),
            Some((value, bound)) => Err(Divergence {
                step,
                term: bound.term.into(),
                value: value.round(),
                advice: Some(bound.advice),
            }),
        }
    }

    /// A checkpoint, after checking the next step's loss. The last loss was computed before the
    /// last update, so it does not show whether the weights are sound.
    fn checkpoint(&self) -> Result<Checkpoint, Divergence> {
        self.check(self.step + 1, &self.learner.loss(&self.next_on_cpu()))?;
        self.snapshot()
    }

    fn snapshot(&self) -> Result<Checkpoint, Divergence> {
        let (weights, state) = (self.learner.weights(), self.learner.state());
        for (name, array) in weights.iter().chain(&state) {
            let values = array.values.iter().map(|&x| (name.as_str(), f64::from(x)));
            check_finite(self.step, values)?;
        }
        let values = |terms: &Terms| terms.iter().map(|&(_, value)| value).collect();
        Ok(Checkpoint {
            step: self.step,
            weights,
            state,
            recent: self.recent.iter().map(values).collect(),
        })
    }

    fn mean_of_last(&self, count: usize) -> Terms {
        let count = count.min(self.recent.len());
        let mut latest = self.recent.iter().rev().take(count);
        let mut sums = latest.next().cloned().unwrap_or_default();
        for terms in latest {
            sums.iter_mut()
                .zip(terms)
                .for_each(|(sum, term)| sum.1 += term.1);
        }
        sums.iter()
            .map(|&(name, sum)| (name, sum / count as f64))
            .collect()
    }
}

/// 1 until the last `share` of the run, and then a straight line to 0.
fn decay(done: f64, share: f64) -> f64 {
    let left = 1.0 - done;
    if left < share { left / share } else { 1.0 }
}

/// The value of the bound's term, if it exceeds the bound.
fn exceeding(bound: &Bound, terms: &Terms) -> Option<f64> {
    let &(_, value) = terms.iter().find(|(name, _)| *name == bound.term)?;
    (value > bound.most).then_some(value)
}

fn check_finite<'a>(
    step: u64,
    values: impl IntoIterator<Item = (&'a str, f64)>,
) -> Result<(), Divergence> {
    match values.into_iter().find(|(_, value)| !value.is_finite()) {
        None => Ok(()),
        Some((term, value)) => Err(Divergence {
            step,
            term: term.into(),
            value,
            advice: None,
        }),
    }
}

#[cfg(test)]
mod tests {
    use super::decay;

    #[test]
    fn the_rate_falls_over_the_last_share_only() {
        assert_eq!(
            [0.0, 0.75, 0.875, 1.0].map(|done| decay(done, 0.25)),
            [1.0, 1.0, 0.5, 0.0]
        );
        assert_eq!(decay(1.0, 0.0), 1.0);
    }
}
