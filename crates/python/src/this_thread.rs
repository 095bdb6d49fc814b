//! Runs parallel code on the calling thread alone.
//!
//! Outside any pool, rayon would start its global one, which does not survive a fork. So the calling
//! thread becomes the only worker of a pool that lasts for one call.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::mpsc;

/// The result of `work`, or `None` if it panicked.
pub fn run<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> Option<T> {
    let mut worker = None;
    let builder = rayon::ThreadPoolBuilder::new().num_threads(1);
    let builder = builder.spawn_handler(|unstarted| {
        worker = Some(unstarted);
        Ok(())
    });
    let pool = builder.build().ok()?;
    let (sender, result) = mpsc::sync_channel(1);
    pool.spawn(move || drop(sender.send(catch_unwind(AssertUnwindSafe(work)))));
    // The worker of a dropped pool returns once it has done the work that was spawned.
    drop(pool);
    worker?.run();
    result.try_recv().ok()?.ok()
}
