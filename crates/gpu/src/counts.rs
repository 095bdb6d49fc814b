//! Counts of what a thread asks of the cards. They can be taken without a real card.

use std::cell::Cell;
use std::ops::Sub;
use std::sync::{Arc, Once};

use cubecl::logging::{LaunchObservation, LaunchObserver};

thread_local! {
    static COUNTS: Cell<Counts> = const { Cell::new(Counts { launches: 0, waits: 0 }) };
}

/// What was asked of the cards.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Counts {
    /// Kernels that were launched, singly or by a replay. They include burn's own.
    pub launches: u64,
    /// The times that the host waited for a result.
    pub waits: u64,
}

impl Counts {
    /// All that this thread has asked so far.
    pub fn so_far() -> Self {
        COUNTS.get()
    }

    pub(crate) fn change(change: impl FnOnce(&mut Self)) {
        let mut counts = COUNTS.get();
        change(&mut counts);
        COUNTS.set(counts);
    }

    /// Has CubeCL report each launch from now on.
    pub(crate) fn begin() {
        static BEGUN: Once = Once::new();
        BEGUN.call_once(|| std::mem::forget(LaunchObservation::new(Arc::new(Observer))));
    }
}

struct Observer;

impl LaunchObserver for Observer {
    fn launched(&self, _kernel: &'static str) {
        Counts::change(|counts| counts.launches += 1);
    }
}

impl Sub for Counts {
    type Output = Self;

    fn sub(self, earlier: Self) -> Self {
        Self {
            launches: self.launches - earlier.launches,
            waits: self.waits - earlier.waits,
        }
    }
}
