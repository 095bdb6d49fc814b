//! Turns a panic inside another crate's parser into an error.

use std::fmt::Display;

use unbraid_core::panics;

use crate::{Error, Result};

/// Runs `parse`, and reports its error or panic as damage to the file at `place`.
pub fn guarded<T, E: Display>(place: &str, parse: impl FnOnce() -> Result<T, E>) -> Result<T> {
    match panics::catch(parse) {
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
        assert!(!panics::is_catching());
    }

    #[test]
    fn the_panic_hook_is_left_alone() {
        let mut test = std::process::Command::new(std::env::current_exe().unwrap());
        let output = test
            .args(["--nocapture", "a_panic_becomes_an_error"])
            .output()
            .unwrap();
        assert!(String::from_utf8_lossy(&output.stdout).contains("1 passed"));
        assert!(String::from_utf8_lossy(&output.stderr).contains("out of bounds"));
    }
}
