//! The module `unbraid._native`. It converts arguments, calls the library and returns its records as
//! JSON; `python/unbraid` gives them their public form. `python/unbraid/_native.pyi` lists it.
//!
//! Results are passed to Python as the command's JSON, so the two cannot disagree. Data frames are
//! passed as typed columns with their indexes, and only Rust pairs rows. An array of codes is
//! borrowed, and an array of samples goes through a file, so that the same readers prepare all
//! data.

mod arrays;
mod call;
mod custom;
mod data;
mod errors;
mod fair;
mod frames;
mod gap;
mod record;
mod runs;
mod score;
mod study;
mod this_thread;

use std::ffi::OsString;
use std::path::PathBuf;

use pyo3::prelude::*;

/// Runs the command line, and returns its exit status.
#[pyfunction]
fn main(py: Python, arguments: Vec<OsString>, program: PathBuf) -> u8 {
    py.detach(|| unbraid_cli::main(arguments, Some(program)))
}

#[pymodule]
mod _native {
    #[pymodule_export]
    use super::{
        data::Dataset,
        fair::{FairModel, fair_check, fair_fit},
        gap::{distortion_loss, gap, gap_loss, hfs_loss},
        main,
        runs::{Run, is_run, resume, settings_help, train},
        score::{audit, metrics, score},
        study::{compare, sweep},
    };

    #[pymodule_export]
    const VERSION: &str = unbraid::VERSION;

    /// The module has its own copy of Rust's runtime, so its panic hook affects no other module.
    #[pymodule_init]
    fn init(_module: &pyo3::Bound<'_, pyo3::types::PyModule>) -> pyo3::PyResult<()> {
        unbraid_cli::hide_caught_panics();
        Ok(())
    }
}
