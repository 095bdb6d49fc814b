//! Variants of a sweep that another program trains: a Python function or a shell command.
//!
//! The program runs as a child process, and leaves a code for every sample. Those codes are stored
//! in the run's folder and scored as a run's own would be, so new metrics need no new training.

mod child;
mod inputs;
mod job;
mod template;
mod variant;

pub(crate) use job::Job;
pub use job::run_outside_job;
pub(crate) use variant::{OutsideVariant, Program, RECORD, Record, data_config, is_about_data};
