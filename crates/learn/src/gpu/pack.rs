//! Runs that take their steps together. They may be on one thread, or each on its own.

use std::sync::{Arc, Condvar, Mutex, MutexGuard, OnceLock, PoisonError};

use unbraid_core::Result;
use unbraid_core::panics::lock;
use unbraid_gpu::Failure;

use super::card::Gpu;
use super::resident::Resident;
use super::state::State;
use super::stepper::Stepper;
use crate::engine::{Inputs, Runs, Terms};
use crate::learner::Learner;

/// How far a run has come with the current round of steps.
enum Slot {
    /// The run is drawing its inputs, and the round waits for them.
    Preparing,
    Submitted(Vec<Inputs>),
    Launched(Vec<Inputs>),
    Finished(Vec<Terms>),
    /// The run takes no more steps.
    Left,
}

pub(super) struct Pack {
    pub gpu: &'static Gpu,
    pub runs: Runs,
    /// The data on the card, or `None` if batches are streamed. The first run to come decides for all.
    pub data: OnceLock<Option<Arc<Resident>>>,
    shared: Mutex<Shared>,
    changed: Condvar,
}

struct Shared {
    slots: Vec<Slot>,
    /// It is made when the first run joins.
    stepper: Option<Stepper>,
    /// A failure of the card, which ends all the runs.
    failure: Option<Failure>,
}

impl Pack {
    pub fn new(gpu: &'static Gpu, runs: usize) -> Arc<Self> {
        let slots = Vec::from_iter((0..runs).map(|_| Slot::Preparing));
        let shared = Mutex::new(Shared {
            slots,
            stepper: None,
            failure: None,
        });
        Arc::new(Self {
            gpu,
            runs: Runs(runs),
            data: OnceLock::new(),
            shared,
            changed: Condvar::new(),
        })
    }

    /// Runs `work` on the card, unless that has failed already.
    fn on_card<T>(
        &self,
        shared: &mut Shared,
        work: impl FnOnce(&mut Shared) -> Result<T, Failure>,
    ) -> Result<T> {
        let outcome = match shared.failure.clone() {
            Some(failure) => Err(failure),
            None => self.gpu.guard(|| work(shared)),
        };
        outcome.map_err(|failure| {
            self.changed.notify_all();
            self.gpu.error(shared.failure.insert(failure))
        })
    }

    /// Gives the slot `run` the parameters of `learner`. The first run to join also tries its `next`
    /// step and takes it back, so that a card which is too small fails before anything is saved.
    pub fn join(&self, run: usize, learner: &mut impl Learner, next: &Inputs) -> Result<()> {
        self.on_card(&mut lock(&self.shared), |shared| {
            if shared.stepper.is_none() {
                let stepper = shared.stepper.insert(Stepper::new(
                    self.gpu,
                    learner,
                    self.runs,
                    self.data.get().cloned().flatten(),
                ));
                stepper.state.upload(run, learner)?;
                stepper.launch(
                    learner,
                    &[(0..self.runs.0)
                        .map(|each| (each == run).then_some(next))
                        .collect()],
                )?;
                drop(stepper.read()?);
            }
            stepper(&mut shared.stepper).state.upload(run, learner)
        })
    }

    /// Runs `work` on the parameters of all runs, between two rounds.
    pub fn with_state(&self, work: impl FnOnce(&mut State) -> Result<(), Failure>) -> Result<()> {
        self.on_card(&mut lock(&self.shared), |shared| {
            work(&mut stepper(&mut shared.stepper).state)
        })
    }

    /// Hands in a run's inputs for the next round, and launches that if no other run is awaited.
    pub fn submit(&self, run: usize, learner: &mut impl Learner, round: Vec<Inputs>) {
        let mut shared = lock(&self.shared);
        shared.slots[run] = Slot::Submitted(round);
        // `collect` reports any failure.
        let _ = self.launch_if_ready(&mut shared, learner);
    }

    /// Waits for the other runs and for the card. Returns the loss terms of each step that `run` submitted.
    pub fn collect(&self, run: usize, learner: &mut impl Learner) -> Result<Vec<Terms>> {
        let mut shared = lock(&self.shared);
        loop {
            self.launch_if_ready(&mut shared, learner)?;
            match &mut shared.slots[run] {
                Slot::Finished(terms) => {
                    let terms = std::mem::take(terms);
                    shared.slots[run] = Slot::Preparing;
                    return Ok(terms);
                }
                Slot::Launched(_) => self.read(&mut shared)?,
                _ => shared = self.wait(shared),
            }
        }
    }

    fn wait<'a>(&self, shared: MutexGuard<'a, Shared>) -> MutexGuard<'a, Shared> {
        self.changed
            .wait(shared)
            .unwrap_or_else(PoisonError::into_inner)
    }

    fn launch_if_ready(&self, shared: &mut Shared, learner: &mut impl Learner) -> Result<()> {
        let is_ready =
            (shared.slots.iter()).all(|slot| matches!(slot, Slot::Submitted(_) | Slot::Left));
        if !is_ready && shared.failure.is_none() {
            return Ok(());
        }
        self.on_card(shared, |shared| {
            let rounds = Vec::from_iter(shared.slots.iter().map(|slot| match slot {
                Slot::Submitted(round) => &round[..],
                _ => &[],
            }));
            let longest = rounds.iter().map(|round| round.len()).max().unwrap_or(0);
            let steps =
                (0..longest).map(|step| rounds.iter().map(|round| round.get(step)).collect());
            stepper(&mut shared.stepper).launch(learner, &Vec::from_iter(steps))
        })?;
        for slot in &mut shared.slots {
            if let Slot::Submitted(round) = slot {
                *slot = Slot::Launched(std::mem::take(round));
            }
        }
        self.changed.notify_all();
        Ok(())
    }

    /// Waits for the card, and gives every run its loss terms.
    fn read(&self, shared: &mut Shared) -> Result<()> {
        self.on_card(shared, |shared| {
            let terms = stepper(&mut shared.stepper).read()?;
            for (run, slot) in shared.slots.iter_mut().enumerate() {
                if let Slot::Launched(round) = slot {
                    *slot = Slot::Finished(
                        round
                            .iter()
                            .enumerate()
                            .map(|(step, inputs)| terms(run, step, inputs))
                            .collect(),
                    );
                }
            }
            Ok(())
        })
    }

    /// Lets the other runs go on without `run`.
    pub fn leave(&self, run: usize) {
        lock(&self.shared).slots[run] = Slot::Left;
        self.changed.notify_all();
    }
}

impl Drop for Pack {
    fn drop(&mut self) {
        self.gpu.release(lock(&self.shared).stepper.take());
    }
}

fn stepper(stepper: &mut Option<Stepper>) -> &mut Stepper {
    stepper.as_mut().expect("a pack that a run has joined")
}
