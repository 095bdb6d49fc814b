//! Submits runs to Slurm as a job array, and finds those that it still holds.
//!
//! An array is recorded under its job name before it is submitted. So a sweep that is killed at any
//! point can still tell which runs are in the queue, and never needs the accounting database.

mod client;
mod queue;
mod resources;
mod script;
mod submit;

pub(super) use queue::queued;
pub(super) use resources::Resources;
pub(super) use submit::submit;
