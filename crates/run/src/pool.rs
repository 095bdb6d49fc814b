//! The thread pool of a call that runs networks.

use unbraid_core::{Context, Result};
use unbraid_learn::Buffer;

/// Runs `work` in the context's thread pool, then gives the kernels' idle buffers back to the system.
pub fn install<T: Send>(context: &Context, work: impl FnOnce() -> Result<T> + Send) -> Result<T> {
    let result = context.install(work);
    Buffer::release_idle();
    result
}
