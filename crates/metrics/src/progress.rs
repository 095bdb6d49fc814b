//! Progress and stopping.

use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering};

use unbraid_core::panics::lock;
use unbraid_core::{Error, Monitor};

/// The units of progress in one scoring.
pub(crate) const TICKS: u64 = 1000;

/// Tells the monitor how far the work has come, and remembers why it must stop.
pub(crate) struct Tracker<'a> {
    monitor: Option<&'a dyn Monitor>,
    total_work: f64,
    stage: Mutex<Stage>,
    stopped: AtomicBool,
    error: Mutex<Option<Error>>,
}

#[derive(Default)]
struct Stage {
    earlier_work: f64,
    work: f64,
    share_done: f64,
}

impl<'a> Tracker<'a> {
    pub fn new(monitor: Option<&'a dyn Monitor>, total_work: f64) -> Self {
        Self {
            monitor,
            total_work: total_work.max(1.0),
            stage: Mutex::default(),
            stopped: AtomicBool::new(false),
            error: Mutex::default(),
        }
    }

    /// Ends the current stage and starts another.
    pub fn begin(&self, work: f64) -> Result<(), Error> {
        {
            let mut stage = lock(&self.stage);
            *stage = Stage {
                earlier_work: stage.earlier_work + stage.work,
                work,
                share_done: 0.0,
            };
        }
        self.advance(0.0);
        self.check()
    }

    /// Cancels all work. The returned message only ends the current metric; [`check`](Self::check)
    /// then gives `error` to the caller.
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
        let Some(monitor) = self.monitor else { return };
        // The lock is held through the call, so that the monitor never sees progress go back.
        let mut stage = lock(&self.stage);
        stage.share_done = (stage.share_done + share).min(1.0);
        let done = stage.earlier_work + stage.share_done * stage.work;
        let fraction = (done / self.total_work).min(1.0);
        monitor.advance((fraction * TICKS as f64) as u64, &[]);
        if monitor.interrupted() {
            self.abort(Error::Interrupted { saved: None });
        }
    }
}

/// The progress of one table within the current stage.
pub(crate) struct Progress<'a> {
    pub tracker: &'a Tracker<'a>,
    weight: f64,
    share_done: Mutex<f64>,
}

impl<'a> Progress<'a> {
    pub fn new(tracker: &'a Tracker<'a>, weight: f64) -> Self {
        Self {
            tracker,
            weight,
            share_done: Mutex::default(),
        }
    }

    /// Reports that `share` more of this table's work is done. Fails if scoring must stop.
    pub fn step(&self, share: f64) -> Result<(), String> {
        *lock(&self.share_done) += share;
        self.tracker.advance(share * self.weight);
        if self.tracker.is_stopped() {
            return Err("scoring was interrupted".into());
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
        self.tracker.advance(rest * self.weight);
    }
}
