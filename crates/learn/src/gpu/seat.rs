//! Opens packs, and gives each run its place in one.

use std::sync::{Arc, Mutex};

use unbraid_core::Result;
use unbraid_core::panics::lock;
use unbraid_data::Dataset;

use super::card::Gpu;
use super::pack::Pack;
use super::resident::Resident;
use crate::engine::{Destination, Inputs, Terms};
use crate::learner::{Learner, StepInfo, inputs_of};

/// Opens packs on one GPU, which share one copy of the data. Their runs must have the same data, and
/// differ at most in their seeds, their lengths and their scheduled weights and rates.
#[derive(Clone)]
pub struct Packs(Arc<Shared>);

struct Shared {
    gpu: &'static Gpu,
    /// The number of runs that train at a time, and the memory that each needs.
    runs: usize,
    run_bytes: f64,
    /// The data on the card. `None` until a pack asks for it, and `Some(None)` if it does not fit.
    data: Mutex<Option<Option<Arc<Resident>>>>,
    /// Held while a run makes its tries.
    tries: Mutex<()>,
}

/// A place in a pack, which a [`Trainer`](crate::Trainer) takes. No run of the pack takes a step
/// until each seat is either taken or dropped.
pub struct Seat {
    pack: Arc<Pack>,
    run: usize,
    packs: Packs,
}

impl Packs {
    /// `runs` runs will train at a time, and each needs about `run_bytes` of memory.
    pub fn new(gpu: &'static Gpu, runs: usize, run_bytes: f64) -> Self {
        Self(Arc::new(Shared {
            gpu,
            runs,
            run_bytes,
            data: Mutex::default(),
            tries: Mutex::default(),
        }))
    }

    /// The seats of a new pack.
    pub fn open(&self, runs: usize) -> Vec<Seat> {
        let pack = Pack::new(self.0.gpu, runs);
        (0..runs)
            .map(|run| Seat {
                pack: pack.clone(),
                run,
                packs: self.clone(),
            })
            .collect()
    }

    /// Runs `work`, which opens temporary packs for one run's tries. It is told how many tries fit
    /// in a pack, up to `most`. Runs take turns at this, which bounds the memory.
    pub fn for_tries<T>(&self, most: usize, work: impl FnOnce(usize) -> T) -> T {
        let _turn = lock(&self.0.tries);
        work(self.0.gpu.runs_that_fit(self.0.run_bytes, most))
    }

    /// The copy of `data` on the card, for a pack of `runs` runs that will draw `draws` samples in all.
    /// It is made only if that is at least one pass over the data.
    fn data(&self, data: &dyn Dataset, runs: usize, draws: u64) -> Result<Option<Arc<Resident>>> {
        let (gpu, mut held) = (self.0.gpu, lock(&self.0.data));
        if held.is_none() && draws >= data.len() as u64 {
            // A pack of tries needs room beside the runs themselves.
            let reserve = Gpu::reserve(self.0.runs + runs, self.0.run_bytes);
            let copy = Resident::new(gpu, data, reserve).map_err(|failure| gpu.error(&failure))?;
            *held = Some(copy.map(Arc::new));
        }
        Ok(held.clone().flatten())
    }
}

impl Drop for Shared {
    fn drop(&mut self) {
        self.gpu.release(lock(&self.data).take());
    }
}

impl Seat {
    /// What opened its pack.
    pub fn packs(&self) -> &Packs {
        &self.packs
    }

    /// Copies `learner` to the card, to go on with the step `next`. If its step cannot serve several
    /// runs, it moves to a pack of its own.
    pub(crate) fn take(mut self, learner: &mut impl Learner, next: StepInfo) -> Result<Member> {
        let inputs = inputs_of(learner, next, Destination::Gpu);
        if !inputs.stacks && self.pack.runs.0 > 1 {
            self = self.packs.open(1).remove(0);
        }
        // The other runs of a pack may have all their steps before them.
        let runs = self.pack.runs.0;
        let steps = next.progress.steps - if runs == 1 { next.progress.step } else { 0 };
        let draws = steps.saturating_mul((runs * inputs.batch()) as u64);
        let resident = learner
            .fixed_data()
            .map_or(Ok(None), |data| self.packs.data(data, runs, draws))?;
        let resident = self.pack.data.get_or_init(|| resident);
        let destination = resident
            .as_ref()
            .map_or(Destination::Gpu, |_| Destination::GpuWithData);
        let inputs = inputs_of(learner, next, destination);
        self.pack.join(self.run, learner, &inputs)?;
        Ok(Member {
            seat: self,
            destination,
        })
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
