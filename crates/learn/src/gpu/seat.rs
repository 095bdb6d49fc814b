//! One run's place in a pack.

use std::sync::{Arc, Mutex};

use unbraid_core::Result;
use unbraid_core::panics::lock;

use super::card::Gpu;
use super::pack::Pack;
use super::resident::Resident;
use crate::engine::{Destination, Inputs, Terms};
use crate::learner::{Learner, StepInfo, inputs_of};

/// A place in a pack, which a [`Trainer`](crate::Trainer) takes. No run of the pack takes a step
/// until each seat is either taken or dropped.
///
/// The runs of a pack must have the same data, and differ at most in their seeds, their lengths and
/// their scheduled weights and rates.
pub struct Seat {
    // This is dropped first, so that the pack can give the data's memory back to the driver.
    family: Arc<Family>,
    pack: Arc<Pack>,
    run: usize,
}

/// What a pack shares with the packs that its runs open on the side.
struct Family {
    /// The memory that one run needs, and the number of runs in the first pack.
    run_bytes: f64,
    runs: usize,
    /// The data on the card. `None` until the first run joins, and `Some(None)` if batches are streamed.
    data: Mutex<Option<Option<Arc<Resident>>>>,
    /// Only one pack on the side is open at a time, which bounds their memory.
    side: Mutex<()>,
}

impl Seat {
    /// The seats of a new pack of so many `runs`, which each need about `run_bytes` of memory.
    pub fn in_new_pack(gpu: &'static Gpu, runs: usize, run_bytes: f64) -> Vec<Self> {
        let family = Family { run_bytes, runs, data: Mutex::default(), side: Mutex::default() };
        Self::in_family(&Arc::new(family), gpu, runs)
    }

    fn in_family(family: &Arc<Family>, gpu: &'static Gpu, runs: usize) -> Vec<Self> {
        let pack = Pack::new(gpu, runs);
        (0..runs).map(|run| Self { family: family.clone(), pack: pack.clone(), run }).collect()
    }

    /// Runs `work`, which may open packs on the side for runs like this one, such as its tries. It gets
    /// a function that opens one, and how many runs such a pack may have, up to `most`.
    pub fn with_others<T>(&self, most: usize, work: impl FnOnce(&dyn Fn(usize) -> Vec<Self>, usize) -> T) -> T {
        let (_turn, gpu) = (lock(&self.family.side), self.pack.gpu);
        work(&|runs| Self::in_family(&self.family, gpu, runs), gpu.runs_that_fit(self.family.run_bytes, most))
    }

    /// Copies `learner` to the card, to go on with the step `next`. If its step cannot serve several
    /// runs, it moves to a pack of its own.
    pub(crate) fn take(mut self, learner: &mut impl Learner, next: StepInfo) -> Result<Member> {
        let (gpu, inputs) = (self.pack.gpu, inputs_of(learner, next, Destination::Gpu));
        if !inputs.stacks && self.pack.runs.0 > 1 {
            self = Self::in_family(&self.family, gpu, 1).remove(0);
        }
        let Family { run_bytes, runs, data, .. } = &*self.family;
        let mut data = lock(data);
        if data.is_none() {
            // Copying all the data is worthwhile if training would draw at least as many samples.
            let draws = (next.progress.steps - next.progress.step).saturating_mul((runs * inputs.batch()) as u64);
            let worthwhile = learner.fixed_data().filter(|data| draws >= data.len() as u64);
            // There must be room for a pack on the side as well.
            let copy = |data| Resident::new(gpu, data, Gpu::reserve(2 * runs, *run_bytes));
            let copied = worthwhile.map(copy).transpose().map_err(|failure| gpu.error(&failure))?;
            *data = Some(copied.flatten().map(Arc::new));
        }
        let resident = data.clone().flatten();
        drop(data);
        let destination = resident.as_ref().map_or(Destination::Gpu, |_| Destination::GpuWithData);
        let inputs = inputs_of(learner, next, destination);
        self.pack.join(self.run, learner, &inputs, resident)?;
        Ok(Member { seat: self, destination })
    }
}

impl Drop for Seat {
    fn drop(&mut self) {
        self.pack.leave(self.run);
    }
}

/// A run that has taken its seat.
pub(crate) struct Member {
    seat: Seat,
    destination: Destination,
}

impl Member {
    pub fn destination(&self) -> Destination {
        self.destination
    }

    /// Hands in the inputs of its next steps. [`Self::collect`] must follow.
    pub fn submit(&mut self, learner: &mut impl Learner, round: Vec<Inputs>) {
        self.seat.pack.submit(self.seat.run, learner, round);
    }

    /// Waits for those steps, and returns their loss terms.
    pub fn collect(&mut self, learner: &mut impl Learner) -> Result<Vec<Terms>> {
        self.seat.pack.collect(self.seat.run, learner)
    }

    /// Brings `learner`'s parameters and moments up to date with the card's.
    pub fn download(&mut self, learner: &mut impl Learner) -> Result<()> {
        (self.seat.pack).with_state(|state| state.download(self.seat.run, learner))
    }

    /// Replaces the card's parameters and moments with `learner`'s.
    pub fn upload(&mut self, learner: &impl Learner) -> Result<()> {
        (self.seat.pack).with_state(|state| state.upload(self.seat.run, learner))
    }
}
