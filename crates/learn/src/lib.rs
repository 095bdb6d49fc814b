//! Networks, methods and the trainer: the only crate that sees burn.
//!
//! This crate is internal to unbraid and has no stable interface; use the `unbraid` crate.
//!
//! A [`Method`] owns its networks and optimisers and takes one step. Regularisers add terms to
//! any autoencoder. The [`Trainer`] gives a method the batches of a [`Loader`],
//! watches for divergence, and tells a [`Recorder`] what to log and when to save.
//! It drives any [`Learner`], and so the networks of [`fair`] too. Nothing here touches a file.

mod adam;
pub mod fair;
mod flows;
mod generative;
mod gpu;
mod learner;
mod loader;
mod losses;
mod methods;
mod networks;
mod ops;
mod parameter;
pub mod random;
mod reading;
mod regressor;
mod regularisers;
mod samples;
mod statistics;
mod trainer;

pub use flows::{FlowSpec, Flows, Prior, VolumeChange};
pub use generative::Generative;
pub use gpu::{Gpu, GpuFailure, NoGpu};
pub use learner::{Fed, Learner, Pace};
pub use loader::{LOADER_IN_FORMAT_1, Loader};
pub use losses::LOG_VARIANCE_RANGE;
pub use methods::{
    Bound, Codes, Family, METHODS, Method, MethodInfo, ModelConfig, ModelSize, Step, Terms,
};
pub use networks::{Plan, PlannedLayer, unused_keys};
pub use parameter::{Array, Arrays, MismatchedArray};
pub use reading::{Reading, Readings};
pub use regressor::FactorRegressor;
pub use regularisers::custom::{CUSTOM, CustomTerm};
pub use regularisers::hfs::hfs;
pub use regularisers::{REGULARISERS, RegulariserInfo};
pub use samples::Samples;
pub use statistics::TrainingSamples;
pub use trainer::{Checkpoint, Divergence, Ending, Recorder, TRAINER_KEYS, Trainer};
pub use unbraid_kernels::{Buffer, Isa, Linear, Link, UnknownIsa};
