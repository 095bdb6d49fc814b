//! How the kernels split their work among threads.

use std::cell::Cell;
use std::sync::Arc;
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

thread_local! {
    /// Whether this thread is inside [`with_threads_awake`], and so has work of its own.
    static IS_LEADING: Cell<bool> = const { Cell::new(false) };
}

/// Runs `work`, while the other threads of the pool keep looking for its tasks.
///
/// A training step alternates between short kernels and short serial stretches. Rayon's threads fall
/// asleep in each stretch, and waking one takes about as long as a small kernel.
pub fn with_threads_awake<T>(work: impl FnOnce() -> T) -> T {
    // Each waiting thread holds a weak reference, and stops when this one is dropped.
    let running = Arc::new(());
    // If earlier tasks are still queued, no thread is idle.
    if rayon_core::current_thread_has_pending_tasks() == Some(false) {
        for _ in 1..rayon::current_num_threads() {
            let running = Arc::downgrade(&running);
            rayon::spawn(move || take_tasks(|| running.strong_count() > 0));
        }
    }
    let was_leading = IS_LEADING.replace(true);
    let result = work();
    IS_LEADING.set(was_leading);
    result
}

fn take_tasks(is_wanted: impl Fn() -> bool) {
    let mut last_task = Instant::now();
    while !IS_LEADING.get() && is_wanted() && last_task.elapsed() < PATIENCE {
        match rayon::yield_now() {
            Some(Yield::Executed) => last_task = Instant::now(),
            // This lets another program have the core.
            _ => thread::yield_now(),
        }
    }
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
