//! Aligned buffers that are recycled.
//!
//! A training step writes tens of megabytes of activations. The system allocator would hand those
//! pages back and fault them in again at every step, and a library cannot replace the allocator
//! of its host, so the buffers are kept here. A thread gets back the buffers that it used last,
//! since moving them between cores can cost a fifth of a step. Each thread has a shelf of its own, so
//! that threads do not wait for one lock.

use std::ops::{Deref, DerefMut};
use std::process;
use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use bytemuck::{Pod, Zeroable};

const LINE: usize = 16;

/// A buffer unused for this long belongs to work that has ended.
const STALE: Duration = Duration::from_secs(10);

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C, align(64))]
struct CacheLine([f32; LINE]);

struct Idle {
    lines: Vec<CacheLine>,
    since: Instant,
}

/// Some idle buffers, the latest last. Each shelf has its own cache lines.
#[repr(align(128))]
struct Shelf(Mutex<Vec<Idle>>);

/// Threads beyond this number share shelves.
const SHELVES: usize = 32;

/// Locks this thread's shelf, or the one so many `places` after it. Returns `None` if that is
/// locked in a forked child process, where the thread that holds the lock may not exist.
fn shelf(places: usize) -> Option<MutexGuard<'static, Vec<Idle>>> {
    static POOL: [Shelf; SHELVES] = [const { Shelf(Mutex::new(Vec::new())) }; SHELVES];
    static OWNER: AtomicU32 = AtomicU32::new(0);
    if OWNER.load(Ordering::Relaxed) == 0 {
        OWNER.store(process::id(), Ordering::Relaxed);
    }
    let Shelf(idle) = &POOL[(rayon::current_thread_index().unwrap_or(0) + places) % SHELVES];
    idle.try_lock().ok().or_else(|| {
        let is_owner = OWNER.load(Ordering::Relaxed) == process::id();
        is_owner.then(|| idle.lock().unwrap_or_else(PoisonError::into_inner))
    })
}

/// Locks each shelf in turn, from this thread's on.
fn shelves() -> impl Iterator<Item = MutexGuard<'static, Vec<Idle>>> {
    (0..SHELVES).filter_map(shelf)
}

/// Rounds a size up to one of four sizes for each doubling. Otherwise every batch size would leave
/// its own buffers in the pool.
fn size_class(lines: usize) -> usize {
    lines.next_multiple_of((lines.next_power_of_two() / 8).max(1))
}

/// `f32` storage aligned to a cache line, which returns to a shared pool when dropped.
pub struct Buffer {
    lines: Vec<CacheLine>,
    len: usize,
}

impl Buffer {
    /// A buffer of `len` arbitrary values, for a caller that overwrites them all.
    pub fn scratch(len: usize) -> Self {
        let count = size_class(len.div_ceil(LINE));
        // The last buffer that this thread used is the likeliest to be in its own core's cache.
        let recycled = shelves().find_map(|mut idle| {
            let found = idle.iter().rposition(|each| each.lines.len() == count)?;
            Some(idle.remove(found).lines)
        });
        let lines = recycled.unwrap_or_else(|| {
            shelves().for_each(|mut idle| idle.retain(|each| each.since.elapsed() < STALE));
            vec![CacheLine::zeroed(); count]
        });
        Self { lines, len }
    }

    /// A buffer of `len` zeros.
    pub fn zeros(len: usize) -> Self {
        let mut buffer = Self::scratch(len);
        buffer.fill(0.0);
        buffer
    }

    /// Returns the memory of all idle buffers to the system.
    pub fn release_idle() {
        shelves().for_each(|mut idle| idle.clear());
    }
}

impl Drop for Buffer {
    fn drop(&mut self) {
        let lines = std::mem::take(&mut self.lines);
        let since = Instant::now();
        if let Some(mut idle) = shelf(0) {
            idle.push(Idle { lines, since });
        }
    }
}

impl Deref for Buffer {
    type Target = [f32];

    fn deref(&self) -> &[f32] {
        &bytemuck::cast_slice(&self.lines)[..self.len]
    }
}

impl DerefMut for Buffer {
    fn deref_mut(&mut self) -> &mut [f32] {
        &mut bytemuck::cast_slice_mut(&mut self.lines)[..self.len]
    }
}

impl AsRef<[u8]> for Buffer {
    fn as_ref(&self) -> &[u8] {
        bytemuck::cast_slice(self)
    }
}
