//! Reports the passes of a conversion to a monitor.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use unbraid_core::{Context, Result, Stage};

/// Shows each pass over the data as a stage of its own. Data that needs no conversion shows none.
#[derive(Clone, Default)]
pub struct Progress {
    context: Context,
    /// The latest `done` and `total` of the pass that is under way.
    pass: Arc<Mutex<Option<(u64, u64)>>>,
}

impl Progress {
    /// Reports to the monitor of `context`, which may also interrupt the conversion.
    pub fn new(context: &Context) -> Self {
        Self {
            context: context.clone(),
            pass: Arc::default(),
        }
    }

    fn pass(&self) -> MutexGuard<'_, Option<(u64, u64)>> {
        self.pass.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// `total` is 0 while it is unknown. Another total, or a smaller `done`, begins a new pass.
    pub(crate) fn report(&self, done: usize, total: usize) -> Result<()> {
        let (done, total, monitor) = (done as u64, total as u64, &self.context.monitor);
        match self.pass().replace((done, total)) {
            Some((before, same)) if same == total && before <= done => monitor.advance(done, &[]),
            earlier => {
                earlier.inspect(|_| monitor.end());
                monitor.begin(Stage::Converting, done, total);
            }
        }
        self.context.check_interrupt()
    }

    pub(crate) fn end(&self) {
        self.pass().take().inspect(|_| self.context.monitor.end());
    }
}
