//! Trains runs side by side on this machine.
//!
//! Our runs are threads of this process, and other programs end with it. So nothing keeps training
//! if the process is killed.

use std::collections::HashSet;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicU64, AtomicUsize};
use std::sync::{Arc, Mutex};
use std::{io, thread};

use unbraid_core::panics::lock;
use unbraid_core::{Context, Error, Monitor, Result, Stage};
use unbraid_learn::{Gpu, Packs, Seat};
use unbraid_run::evaluation::diagnosis::Diagnosis;
use unbraid_run::train::{Results, finish, record_error};

use super::dry_run::{Memory, steps_left};
use super::packs::packs;
use super::plan::{PlannedRun, SweepPlan};

/// The number of runs to train at once. Parallel runs scale better than threads within a run, so
/// each run gets one core until there are more cores than runs.
pub(super) fn width(pending: usize, jobs: Option<usize>, cores: usize) -> usize {
    jobs.unwrap_or(cores).min(pending).max(1)
}

/// Where the runs train.
pub(super) enum Places {
    /// On the CPU, `width` runs at a time.
    Cores { width: usize },
    /// In packs of at most `jobs` runs. Each GPU trains one pack at a time.
    Gpus {
        gpus: Vec<&'static Gpu>,
        jobs: Option<usize>,
        memory: Memory,
    },
}

/// Trains the `pending` runs. A failure is recorded, and stops no other run.
pub(super) fn train(
    plan: &SweepPlan,
    pending: &[&PlannedRun],
    places: &Places,
    cores: usize,
    context: &Context,
) -> Result<()> {
    let total = pending
        .iter()
        .map(|run| steps_left(run))
        .fold(0, u64::saturating_add);
    let (ended, steps) = (AtomicUsize::new(0), Arc::new(AtomicU64::new(0)));
    let results = Results::new(true, &plan.metrics, false);
    // Each kind of diagnosis is explained only the first time.
    let told = Mutex::new(HashSet::new());
    let is_first = |name: &'static str| lock(&told).insert(name);
    let train_one = |run: &PlannedRun, threads: usize, seat: Option<Seat>| {
        let mut own = context.clone();
        own.threads = Some(threads);
        own.monitor = Arc::new(RunMonitor {
            whole: context.monitor.clone(),
            steps: steps.clone(),
            last: Mutex::default(),
        });
        let attempt = AssertUnwindSafe(|| match plan.job(run)? {
            Some(job) => job.finish(&run.path, &own).map(|()| None),
            None => finish(&run.path, run.config.clone(), &results, seat, &own)
                .map(|summary| summary.diagnosis().cloned()),
        });
        let outcome = catch_unwind(attempt).unwrap_or_else(|_| {
            let error = Error::Resources("it crashed, which is a bug in unbraid".into());
            record_error(&run.path, &error);
            Err(error)
        });
        let (name, seed) = (&run.entry.name, run.entry.seed);
        let place = || {
            format!(
                "[{}/{}] {name}, seed {seed}",
                ended.fetch_add(1, SeqCst) + 1,
                pending.len()
            )
        };
        match outcome {
            Ok(diagnosis) => match diagnosis {
                Some(Diagnosis { name, text }) if is_first(name) => {
                    (context.monitor).warning(&format!("{} is done, but {text}", place()));
                }
                Some(Diagnosis { name, .. }) => {
                    (context.monitor).status(&format!("{} is done ({name})", place()));
                }
                None => context.monitor.status(&format!("{} is done", place())),
            },
            Err(Error::Interrupted { .. }) => {}
            Err(Error::Diverged { step, term, .. }) => {
                context
                    .monitor
                    .warning(&format!("{} diverged in '{term}' at step {step}", place()));
            }
            Err(error) => context
                .monitor
                .warning(&format!("{} failed: {error}", place())),
        }
    };
    let is_going = || !context.monitor.interrupted();
    let on_cores = |pending: &[&PlannedRun], width: usize| {
        let next = AtomicUsize::new(0);
        side_by_side(0..width, |worker| {
            let threads = (cores / width + usize::from(worker < cores % width)).max(1);
            while let Some(run) = pending
                .get(next.fetch_add(1, SeqCst))
                .filter(|_| is_going())
            {
                train_one(run, threads, None);
            }
            Ok(())
        })
    };
    let on_gpus = |pending: &[&PlannedRun], gpus: &[&'static Gpu], jobs, memory: &Memory| {
        let next = AtomicUsize::new(0);
        let (packs, threads) = (packs(pending, gpus.len(), jobs), cores.div_ceil(gpus.len()));
        side_by_side(gpus, |&gpu| {
            // The card keeps the data for as long as its packs have the same shape.
            let mut latest: Option<(String, Packs, usize)> = None;
            while let Some(pack) = packs.get(next.fetch_add(1, SeqCst)) {
                let shape = pack[0].shape();
                latest.take_if(|latest| latest.0 != shape);
                let (_, opener, size) = latest.get_or_insert_with(|| {
                    // Half of the memory is left for the packs of the runs' tries.
                    let bytes = memory[&shape];
                    let size = gpu.runs_that_fit(2.0 * bytes, pack.len());
                    (shape, Packs::new(gpu, size, bytes), size)
                });
                for runs in pack.chunks(*size).take_while(|_| is_going()) {
                    side_by_side(runs.iter().zip(opener.open(runs.len())), |(run, seat)| {
                        train_one(run, threads, Some(seat));
                        Ok(())
                    })?;
                }
            }
            Ok(())
        })
    };
    context
        .stage(Stage::Sweeping, 0, total, || match places {
            Places::Cores { width } => on_cores(pending, *width),
            Places::Gpus { gpus, jobs, memory } => {
                let (ours, others): (Vec<_>, Vec<_>) =
                    pending.iter().copied().partition(|run| !run.has_child());
                on_gpus(&ours, gpus, *jobs, memory)?;
                // Another program chooses its own card, so by default only one runs at a time.
                on_cores(&others, width(others.len(), *jobs, 1))
            }
        })
        .map_err(|cause| {
            Error::Resources(format!("cannot start threads: {cause}; try fewer --jobs"))
        })?;
    if context.monitor.interrupted() {
        context
            .monitor
            .warning("every run is saved, and the same command resumes the sweep");
        return Err(Error::Interrupted { saved: None });
    }
    Ok(())
}

/// Runs `work` on each of the `items`, each on a thread of its own.
fn side_by_side<T: Send>(
    items: impl IntoIterator<Item = T>,
    work: impl Fn(T) -> io::Result<()> + Sync,
) -> io::Result<()> {
    thread::scope(|scope| {
        let spawn = |item| thread::Builder::new().spawn_scoped(scope, || work(item));
        let threads: Vec<_> = items.into_iter().map(spawn).collect::<io::Result<_>>()?;
        threads
            .into_iter()
            .try_for_each(|thread| thread.join().unwrap_or_else(|panic| resume_unwind(panic)))
    })
}

/// One run's monitor, which adds the run's steps to the progress of the whole sweep.
struct RunMonitor {
    whole: Arc<dyn Monitor>,
    steps: Arc<AtomicU64>,
    /// The run's latest step, while it trains.
    last: Mutex<Option<u64>>,
}

impl Monitor for RunMonitor {
    fn begin(&self, stage: Stage, done: u64, _: u64) {
        *lock(&self.last) = matches!(stage, Stage::Starting | Stage::Training).then_some(done);
    }

    fn advance(&self, done: u64, _: &[(&str, f64)]) {
        if let Some(last) = &mut *lock(&self.last) {
            let taken = done.saturating_sub(std::mem::replace(last, done));
            self.whole
                .advance(self.steps.fetch_add(taken, SeqCst) + taken, &[]);
        }
    }

    fn interrupted(&self) -> bool {
        self.whole.interrupted()
    }
}
