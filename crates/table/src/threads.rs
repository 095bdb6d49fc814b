//! Shares work among the threads of the caller's pool.
//!
//! Outside a pool, all work stays on the calling thread. Rayon would otherwise start its global
//! pool, which does not survive a fork.

use rayon::prelude::*;

use crate::{Result, limits};

/// Work on fewer cells than this takes less time than waking a thread.
const LEAST_CELLS: usize = 1 << 14;

/// The number of threads that may be used.
pub(crate) fn count() -> usize {
    rayon::current_thread_index().map_or(1, |_| rayon::current_num_threads())
}

/// Whether work on this many `cells` is to be shared among threads.
pub(crate) fn are_useful(cells: usize) -> bool {
    cells >= LEAST_CELLS && count() > 1
}

/// The result of `work` for each of the `jobs`, in order. Together the jobs cover `cells` cells.
pub fn map<J: Send, T: Send>(
    cells: usize,
    jobs: impl IntoIterator<Item = J>,
    work: impl Fn(J) -> T + Sync + Send,
) -> Vec<T> {
    match are_useful(cells) {
        true => Vec::from_iter(jobs).into_par_iter().map(work).collect(),
        false => jobs.into_iter().map(work).collect(),
    }
}

/// The `item` for each number below `len`.
pub(crate) fn tabulate<T: Send>(len: usize, item: impl Fn(usize) -> T + Sync + Send) -> Vec<T> {
    match are_useful(len) {
        true => (0..len).into_par_iter().map(item).collect(),
        false => (0..len).map(item).collect(),
    }
}

/// Like [`limits::zeroed`]. The first write to each page of memory is slow, so threads share them.
pub(crate) fn zeroed<T: Clone + Default + Send>(place: &str, len: usize) -> Result<Vec<T>> {
    /// Zeroing this many items takes about as long as reading one cell.
    const ITEMS_PER_CELL: usize = 64;
    if !are_useful(len / ITEMS_PER_CELL) {
        return limits::zeroed(place, len);
    }
    let mut items = limits::reserve(place, len)?;
    items.par_extend(rayon::iter::repeat_n(T::default(), len));
    Ok(items)
}

/// Sorts `items`.
pub(crate) fn sort<T: Ord + Send>(items: &mut [T]) {
    match are_useful(items.len()) {
        true => items.par_sort_unstable(),
        false => items.sort_unstable(),
    }
}

/// Runs both functions, which together cover `cells` cells. `here` stays on the calling thread.
pub(crate) fn join<A, B: Send>(
    cells: usize,
    here: impl FnOnce() -> A,
    anywhere: impl FnOnce() -> B + Send,
) -> (A, B) {
    if !are_useful(cells) {
        return (here(), anywhere());
    }
    let mut second = None;
    let first = rayon::in_place_scope(|scope| {
        scope.spawn(|_| second = Some(anywhere()));
        here()
    });
    (first, second.expect("a scope waits for its jobs"))
}
