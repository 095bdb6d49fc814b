//! Catches panics in other crates' code, such as a parser that meets a damaged file.
//!
//! The library installs no panic hook. A program that wants no message for these panics installs a
//! hook of its own that asks [`is_catching`].

use std::cell::Cell;
use std::panic::{self, AssertUnwindSafe};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::thread;

thread_local! {
    static CATCHING: Cell<bool> = const { Cell::new(false) };
}

/// Runs `work`, and returns the payload if it panics. The caller must discard what it left half done.
pub fn catch<T>(work: impl FnOnce() -> T) -> thread::Result<T> {
    let outer = CATCHING.replace(true);
    let outcome = panic::catch_unwind(AssertUnwindSafe(work));
    CATCHING.set(outer);
    outcome
}

/// Whether this thread is inside [`catch`], so that a panic now will be reported as an error.
pub fn is_catching() -> bool {
    CATCHING.get()
}

/// Locks `mutex`, ignoring poison: a poisoned lock means that a panic is already on its way to the
/// caller.
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
