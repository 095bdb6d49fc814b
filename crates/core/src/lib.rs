//! What all of unbraid's crates share: errors, progress and cancellation, matrices, settings and
//! atomic files.
//!
//! This crate is internal: its interface may change in any release. Depend on `unbraid` instead.

mod context;
mod error;
mod factor;
pub mod files;
mod lock;
mod matrix;
mod monitor;
pub mod number;
pub mod outputs;
pub mod panics;
mod routine;
pub mod run_files;
pub mod schedule;
pub mod settings;
pub mod suggest;
pub mod text;

pub use context::{Context, Device, MemoryTable};
pub use error::{Error, Failure, Result};
pub use factor::FactorKind;
pub use lock::Lock;
pub use matrix::Matrix;
pub use monitor::{Monitor, Silent, Stage};

/// The version of this library.
pub const VERSION: &str = env!("CARGO_PKG_VERSION");

/// The version of the JSON that this library writes, and the latest that it reads.
pub const FORMAT: u64 = 1;

/// The version of `config.toml`, models, checkpoints and fair models that this library writes.
pub const STORED_FORMAT: u64 = 2;
