//! How the kernels split their work among threads.

use std::cell::Cell;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::thread;
use std::time::{Duration, Instant};

use rayon::Yield;

/// The values in one task of an element-wise kernel. Fewer would not be worth waking a thread for.
pub(crate) const CHUNK: usize = 8192;

/// The number of tasks to aim for, where the split does not affect the result.
pub(crate) fn task_count() -> usize {
    4 * rayon::current_num_threads()
}

/// A thread that [`with_threads_awake`] keeps awake goes to sleep after this long without a task.
const PATIENCE: Duration = Duration::from_micros(500);

/// After a call of [`with_threads_awake`] that shared no task, this many leave the threads asleep.
const RESTS: u32 = 100;

thread_local! {
    /// Whether this thread is inside [`with_threads_awake`], or is looking for tasks already.
    static IS_BUSY: Cell<bool> = const { Cell::new(false) };
    /// How many more of its calls leave the threads asleep.
    static RESTS_LEFT: Cell<u32> = const { Cell::new(0) };
}

/// What [`with_threads_awake`] and the waiting threads tell each other.
#[derive(Default)]
struct Signals {
    is_over: AtomicBool,
    has_shared: AtomicBool,
}

/// Runs `work`, while the other threads of the pool keep looking for its tasks.
///
/// A training step alternates between short kernels and short serial stretches. Rayon's threads fall
/// asleep in each stretch, and waking one takes about as long as a small kernel.
pub fn with_threads_awake<T>(work: impl FnOnce() -> T) -> T {
    let signals = Arc::new(Signals::default());
    // If earlier tasks are still queued, no thread is idle.
    let wakes = RESTS_LEFT.get() == 0
        && rayon_core::current_thread_has_pending_tasks() == Some(false)
        && rayon::current_num_threads() > 1;
    if wakes {
        let signals = signals.clone();
        rayon::spawn_broadcast(move |_| take_tasks(&signals));
    }
    let was_busy = IS_BUSY.replace(true);
    let result = work();
    IS_BUSY.set(was_busy);
    signals.is_over.store(true, Relaxed);
    RESTS_LEFT.set(match wakes && !signals.has_shared.load(Relaxed) {
        true => RESTS,
        false => RESTS_LEFT.get().saturating_sub(1),
    });
    result
}

fn take_tasks(signals: &Signals) {
    if IS_BUSY.replace(true) {
        return;
    }
    let mut last_task = Instant::now();
    while !signals.is_over.load(Relaxed) && last_task.elapsed() < PATIENCE {
        match rayon::yield_now() {
            Some(Yield::Executed) => {
                last_task = Instant::now();
                signals.has_shared.store(true, Relaxed);
            }
            // This lets another program have the core.
            _ => thread::yield_now(),
        }
    }
    IS_BUSY.set(false);
}

#[cfg(test)]
mod tests {
    use rayon::prelude::*;

    use super::with_threads_awake;

    #[test]
    fn several_callers_in_one_pool_all_finish() {
        for threads in [1, 2, 3, 8] {
            let pool = rayon::ThreadPoolBuilder::new().num_threads(threads);
            let step = |_| with_threads_awake(|| (0..100_u64).into_par_iter().sum::<u64>());
            let run = |_| (0..200).map(step).sum::<u64>();
            let all = || (0..5).into_par_iter().map(run).sum::<u64>();
            assert_eq!(pool.build().unwrap().install(all), 5 * 200 * 4950);
        }
    }
}
