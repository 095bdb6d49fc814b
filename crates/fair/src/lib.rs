//! Fairness: measures across groups, and models that take a sensitive attribute out.
//!
//! This crate is internal: its interface may change in any release. Depend on `unbraid` instead.

mod check;
mod columns;
mod document;
mod fairness;
mod labels;
pub mod measure;

pub use check::{Check, CheckOptions, check};
pub use fairness::{Cell, Fairness};

#[cfg(feature = "train")]
mod apply;
#[cfg(feature = "train")]
mod counterfactual;
#[cfg(feature = "train")]
mod export;
#[cfg(feature = "train")]
mod fit;
#[cfg(feature = "train")]
mod model;
#[cfg(feature = "train")]
mod record;
#[cfg(feature = "train")]
mod sample;
#[cfg(feature = "train")]
mod subset;

#[cfg(feature = "train")]
pub use {
    apply::{Applied, ApplyOptions},
    counterfactual::{Change, CounterfactualOptions, Counterfactuals, Flips, Reversals},
    fit::{FitOptions, fit, resume, settings_help},
    model::{Input, Model, Move},
    record::{Fit, LatentSpace, Leakage, MethodResult, Rows, Trial},
    sample::{SampleOptions, Sampled, Task, sample},
};
