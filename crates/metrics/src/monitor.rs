//! Progress and stopping.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, MutexGuard, PoisonError};

use crate::{Error, Progress, Watcher};

/// Tells the watcher how far the work has come, and remembers why it must stop.
pub(crate) struct Monitor<'a> {
    watcher: Option<&'a Watcher<'a>>,
    total_work: f64,
    stage: Mutex<Stage>,
    stopped: AtomicBool,
    error: Mutex<Option<Error>>,
}

#[derive(Default)]
struct Stage {
    name: &'static str,
    earlier_work: f64,
    work: f64,
    share_done: f64,
}

impl<'a> Monitor<'a> {
    pub fn new(watcher: Option<&'a Watcher<'a>>, total_work: f64) -> Self {
        Self {
            watcher,
            total_work: total_work.max(1.0),
            stage: Mutex::default(),
            stopped: AtomicBool::new(false),
            error: Mutex::default(),
        }
    }

    /// Ends the current stage and starts another.
    pub fn begin(&self, name: &'static str, work: f64) -> Result<(), Error> {
        {
            let mut stage = lock(&self.stage);
            *stage = Stage {
                name,
                earlier_work: stage.earlier_work + stage.work,
                work,
                share_done: 0.0,
            };
        }
        self.advance(0.0);
        self.check()
    }

    /// Stops all work. The returned reason only unwinds the metric: [`check`](Self::check) then
    /// gives `error` to the caller.
    pub fn abort(&self, error: Error) -> String {
        let reason = error.to_string();
        lock(&self.error).get_or_insert(error);
        self.stopped.store(true, Ordering::Relaxed);
        reason
    }

    pub fn check(&self) -> Result<(), Error> {
        lock(&self.error).take().map_or(Ok(()), Err)
    }

    pub fn is_stopped(&self) -> bool {
        self.stopped.load(Ordering::Relaxed)
    }

    fn advance(&self, share: f64) {
        let Some(watcher) = self.watcher else { return };
        // The lock is held through the call, so that the watcher never sees progress go back.
        let mut stage = lock(&self.stage);
        stage.share_done = (stage.share_done + share).min(1.0);
        let done = stage.earlier_work + stage.share_done * stage.work;
        let progress = Progress {
            stage: stage.name,
            fraction: (done / self.total_work).min(1.0),
        };
        if watcher(progress).is_break() {
            self.abort(Error::Interrupted);
        }
    }
}

/// One table's part in the current stage.
pub(crate) struct Pace<'a> {
    pub monitor: &'a Monitor<'a>,
    weight: f64,
    share_done: Mutex<f64>,
}

impl<'a> Pace<'a> {
    pub fn new(monitor: &'a Monitor<'a>, weight: f64) -> Self {
        Self {
            monitor,
            weight,
            share_done: Mutex::default(),
        }
    }

    /// Reports that `share` more of this table's work is done. Fails if scoring must stop.
    pub fn step(&self, share: f64) -> Result<(), String> {
        *lock(&self.share_done) += share;
        self.monitor.advance(share * self.weight);
        if self.monitor.is_stopped() {
            return Err(Error::Interrupted.to_string());
        }
        Ok(())
    }

    /// Fails if scoring must stop.
    pub fn poll(&self) -> Result<(), String> {
        self.step(0.0)
    }

    /// Reports whatever part of the work has not been reported.
    pub fn finish(&self) {
        let rest = (1.0 - *lock(&self.share_done)).max(0.0);
        self.monitor.advance(rest * self.weight);
    }
}

/// A lock is poisoned only while a panic is already on its way to the caller.
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
