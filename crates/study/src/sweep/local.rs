//! Trains runs side by side on this machine.
//!
//! The runs are threads of this process, so none keeps training if the process is killed.

use std::collections::HashSet;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicU64, AtomicUsize};
use std::sync::{Arc, Mutex};
use std::thread;

use unbraid_core::panics::lock;
use unbraid_core::{Context, Error, Monitor, Result, Stage};
use unbraid_run::evaluation::diagnosis::Diagnosis;
use unbraid_run::train::{Results, finish, record_error};

use super::dry_run::steps_left;
use super::plan::{PlannedRun, SweepPlan};

/// The number of runs to train at once. Parallel runs scale better than threads within a run, so
/// each run gets one core until there are more cores than runs.
pub(super) fn width(pending: usize, jobs: Option<usize>, cores: usize) -> usize {
    jobs.unwrap_or(cores).min(pending).max(1)
}

/// Trains the `pending` runs, `width` at a time. A failure is recorded, and stops no other run.
pub(super) fn train(
    plan: &SweepPlan,
    pending: &[&PlannedRun],
    width: usize,
    cores: usize,
    context: &Context,
) -> Result<()> {
    let total = pending
        .iter()
        .map(|run| steps_left(run))
        .fold(0, u64::saturating_add);
    let (next, ended, steps) = (
        AtomicUsize::new(0),
        AtomicUsize::new(0),
        Arc::new(AtomicU64::new(0)),
    );
    let results = Results::new(true, &plan.metrics, false);
    // Each kind of diagnosis is explained only the first time.
    let told = Mutex::new(HashSet::new());
    let is_first = |name: &'static str| lock(&told).insert(name);
    let work = |worker: usize| {
        let threads = (cores / width + usize::from(worker < cores % width)).max(1);
        while let Some(run) = pending
            .get(next.fetch_add(1, SeqCst))
            .filter(|_| !context.monitor.interrupted())
        {
            let mut own = context.clone();
            own.threads = Some(threads);
            own.monitor = Arc::new(RunMonitor {
                whole: context.monitor.clone(),
                steps: steps.clone(),
                last: Mutex::default(),
            });
            let attempt =
                AssertUnwindSafe(|| finish(&run.path, run.config.clone(), &results, &own));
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
                Ok(summary) => match summary.diagnosis() {
                    Some(Diagnosis { name, text }) if is_first(name) => {
                        (context.monitor).warning(&format!("{} is done, but {text}", place()));
                    }
                    Some(Diagnosis { name, .. }) => {
                        (context.monitor).note(&format!("{} is done ({name})", place()));
                    }
                    None => context.monitor.note(&format!("{} is done", place())),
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
        }
    };
    context
        .stage(Stage::Sweeping, 0, total, || {
            thread::scope(|scope| {
                let work = &work;
                (0..width).try_for_each(|worker| {
                    thread::Builder::new()
                        .spawn_scoped(scope, move || work(worker))
                        .map(drop)
                })
            })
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
