//! The thread pool of a call that runs networks.

use unbraid_core::{Context, Result};
use unbraid_learn::Buffer;

/// Runs `work` in the context's thread pool, then gives the kernels' idle buffers back to the system.
///
/// A caller that wants one thread, and is the only thread of a pool already, keeps that thread and
/// the buffers. Making them anew would take longer than encoding one sample.
pub fn install<T: Send>(context: &Context, work: impl FnOnce() -> Result<T> + Send) -> Result<T> {
    let is_alone = rayon::current_thread_index().is_some() && rayon::current_num_threads() == 1;
    if is_alone && context.threads == Some(1) {
        return work();
    }
    let result = context.install(work);
    Buffer::release_idle();
    result
}
