//! Networks, methods and the trainer: the only crate that sees burn.
//!
//! This crate is internal to unbraid and has no stable interface; use the `unbraid` crate.
//!
//! A [`Method`] owns its networks and takes one training step. Regularisers add terms to any
//! autoencoder's loss. The [`Trainer`] gives a method the batches of a [`Loader`], watches for
//! divergence, and tells a [`Recorder`] what to log and when to save. It drives any [`Learner`],
//! which includes the networks of [`fair`]. Nothing here touches a file.

mod adjustments;
mod autoencoder;
mod edges;
mod engine;
pub mod fair;
mod flows;
mod generative;
#[cfg_attr(not(feature = "gpu"), path = "no_gpu.rs")]
mod gpu;
mod learner;
mod likelihoods;
mod loader;
mod losses;
mod method;
mod methods;
mod model_config;
mod networks;
pub mod onnx;
pub mod random;
mod regressor;
mod regularisers;
mod samples;
mod statistics;
#[cfg(test)]
mod testing;
mod trainer;

pub use autoencoder::unused_keys;
pub use engine::{Array, Arrays, MismatchedArray, Module, Terms};
pub use flows::{FlowSpec, Flows, Prior, VolumeChange};
pub use generative::Generative;
pub use gpu::{Gpu, Packs, Seat};
pub use learner::{Bound, Learner};
pub use likelihoods::{COLUMN_WEIGHT, EQUALISE};
pub use loader::{BatchSpec, LOADER_IN_FORMAT_1, Loader};
pub use method::Method;
pub use methods::{
    DataKind, Family, ICA_STARTS, LinearStart, METHODS, MOST_LATENTS, MethodInfo, SOURCES,
    STABILITY, SettingHint,
};
pub use model_config::{ModelConfig, ModelSize};
pub use networks::{COMPONENTS, LATENTS, LinearMaps, network_without_bf16};
pub use regressor::FactorRegressor;
pub use regularisers::{
    CUSTOM, CUSTOM_FUNCTION, CustomBatch, CustomTerm, Gradients, LABELS, REGULARISERS,
    RegulariserInfo, hfs,
};
pub use samples::{Codes, Samples};
pub use trainer::{Checkpoint, Divergence, Ending, Recorder, TRAINER_KEYS, Trainer};
#[cfg(feature = "gpu")]
pub use unbraid_gpu::Counts as GpuCounts;
pub use unbraid_kernels::{Buffer, Isa, UnknownIsa};
