//! Aligned buffers that are recycled.
//!
//! A training step writes tens of megabytes of activations. The system allocator would hand those
//! pages back and fault them in again at every step, and a library cannot replace the allocator
//! of its host, so the buffers are kept here. A thread gets back the buffers that it used last,
//! since moving them between cores can cost a fifth of a step.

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
    /// The thread that dropped it.
    user: Option<usize>,
}

/// Locks the pool. Returns `None` if it is locked in a forked child process, where the thread that
/// holds the lock may not exist.
fn pool() -> Option<MutexGuard<'static, Vec<Idle>>> {
    static POOL: Mutex<Vec<Idle>> = Mutex::new(Vec::new());
    static OWNER: AtomicU32 = AtomicU32::new(0);
    if OWNER.load(Ordering::Relaxed) == 0 {
        OWNER.store(process::id(), Ordering::Relaxed);
    }
    POOL.try_lock().ok().or_else(|| {
        let is_owner = OWNER.load(Ordering::Relaxed) == process::id();
        is_owner.then(|| POOL.lock().unwrap_or_else(PoisonError::into_inner))
    })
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
        let recycled = pool().and_then(|mut idle| {
            // The last buffer that this thread used is the likeliest to be in its own core's cache.
            let fits = |buffer: &Idle| buffer.lines.len() == count;
            let user = rayon::current_thread_index();
            let own = idle
                .iter()
                .rposition(|each| fits(each) && each.user == user);
            let found = own.or_else(|| idle.iter().rposition(fits));
            if found.is_none() {
                idle.retain(|buffer| buffer.since.elapsed() < STALE);
            }
            Some(idle.remove(found?).lines)
        });
        let lines = recycled.unwrap_or_else(|| vec![CacheLine::zeroed(); count]);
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
        if let Some(mut idle) = pool() {
            idle.clear();
        }
    }
}

impl Drop for Buffer {
    fn drop(&mut self) {
        let lines = std::mem::take(&mut self.lines);
        let (since, user) = (Instant::now(), rayon::current_thread_index());
        if let Some(mut idle) = pool() {
            idle.push(Idle { lines, since, user });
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
