//! How the kernels split their work among threads.

/// The values in one task of an element-wise kernel. Fewer would not be worth waking a thread for.
pub(crate) const CHUNK: usize = 8192;

/// The number of tasks to aim for, where the split does not affect the result.
pub(crate) fn task_count() -> usize {
    4 * rayon::current_num_threads()
}
