//! Turns a panic inside another crate's parser into an error.

use std::cell::Cell;
use std::fmt::Display;
use std::panic::{self, AssertUnwindSafe};
use std::sync::Once;

use crate::Error;

thread_local! {
    static GUARDED: Cell<bool> = const { Cell::new(false) };
}

/// Runs `parse`, and reports its error or panic as damage to the file at `place`.
///
/// The first call wraps the process's panic hook, which goes on printing every other panic.
pub fn guarded<T, E: Display>(
    place: &str,
    parse: impl FnOnce() -> Result<T, E>,
) -> Result<T, Error> {
    static HOOK: Once = Once::new();
    HOOK.call_once(|| {
        let previous = panic::take_hook();
        panic::set_hook(Box::new(move |info| {
            if !GUARDED.get() {
                previous(info);
            }
        }));
    });
    let outer = GUARDED.replace(true);
    // Whatever `parse` leaves half done is dropped with the error.
    let outcome = panic::catch_unwind(AssertUnwindSafe(parse));
    GUARDED.set(outer);
    match outcome {
        Ok(result) => result.map_err(|cause| Error::damaged(place, cause)),
        Err(_) => Err(Error::damaged(place, "its contents contradict its format")),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_panic_becomes_an_error_that_names_the_file() {
        let outcome = guarded("x.h5", || -> Result<(), String> { panic!("out of bounds") });
        assert!(matches!(outcome, Err(Error::Damaged { place, .. }) if place == "x.h5"));
        assert!(!GUARDED.get());
    }

    #[test]
    fn a_caught_panic_prints_nothing() {
        let mut test = std::process::Command::new(std::env::current_exe().unwrap());
        let output = test
            .args(["--nocapture", "a_panic_becomes_an_error"])
            .output()
            .unwrap();
        assert!(String::from_utf8_lossy(&output.stdout).contains("1 passed"));
        assert_eq!(String::from_utf8_lossy(&output.stderr), "");
    }
}
