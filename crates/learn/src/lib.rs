//! Networks, methods and the trainer: the only crate that sees burn.
//!
//! This crate is internal to unbraid and has no stable interface; use the `unbraid` crate.
//!
//! A [`Method`] owns its networks and optimisers and takes one step. Regularisers add terms to
//! any autoencoder. The [`Trainer`] gives a method the batches of a [`Feed`],
//! watches for divergence, and tells a [`Recorder`] what to log and when to save.
//! It drives any [`Learner`], and so the networks of [`fair`] too. Nothing here touches a file.

mod adam;
pub mod fair;
mod feed;
mod flows;
mod generative;
mod gpu;
mod learner;
mod losses;
mod methods;
mod networks;
mod ops;
mod parameter;
pub mod random;
mod reader;
mod reading;
mod regularisers;
mod samples;
mod statistics;
mod trainer;

pub use feed::{FEED_IN_FORMAT_1, Feed};
pub use flows::{Flows, Prior, Repertoire, Stretch};
pub use generative::Generative;
pub use gpu::{Gpu, GpuFailure, NoGpu};
pub use learner::{Fed, Learner, Pace};
pub use losses::LOG_VARIANCE_RANGE;
pub use methods::{
    Blueprint, Bound, Codes, Family, METHODS, Method, MethodInfo, Size, Step, Terms,
};
pub use networks::{Plan, PlannedLayer, unheeded_keys};
pub use parameter::{Array, Arrays, MismatchedArray};
pub use reader::Reader;
pub use reading::{Reading, Readings};
pub use regularisers::custom::{CUSTOM, CustomTerm};
pub use regularisers::hfs::hfs;
pub use regularisers::{REGULARISERS, RegulariserInfo};
pub use samples::Samples;
pub use statistics::Measured;
pub use trainer::{Checkpoint, Divergence, Ending, Recorder, TRAINER_KEYS, Trainer};
pub use unbraid_kernels::{Buffer, Isa, Linear, Link, UnknownIsa};
