//! Take a sensitive attribute out of an embedding, and measure a classifier across groups.
//!
//! - [`check`] measures anyone's predictions.
//! - [`fit`] trains the fair latent space and its baselines on one split, and says which won.
//! - A [`Model`] applies any of them to new rows, and makes counterfactuals.
//! - [`sample`] writes a biased task to try this on.
//!
//! A column is named as `NAME`, or turned into two classes as `NAME=A+B` or `NAME>=35`.
//!
//! ```
//! # #[cfg(feature = "train")] {
//! use unbraid::Context;
//! use unbraid::fair::{FitOptions, SampleOptions, Task, fit, sample};
//!
//! # let folder = tempfile::tempdir()?;
//! # let folder = folder.path();
//! let context = Context::default();
//! let files = sample(Task::Synthetic, folder.join("task"), &SampleOptions::default(), &context)?;
//! let [embeddings, labels] = files.train.map(|path| path.display().to_string());
//! let options = FitOptions::new(&embeddings, Some(&labels), "label", &["group"])
//!     .set("methods", "probe,reweighting")
//!     .out(folder.join("fit"));
//! assert_eq!(fit(&options, &context)?.winner, "reweighting");
//! # }
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod check;
mod columns;
mod fairness;
mod labels;
mod show;

pub use check::{Check, CheckOptions, check};
pub use fairness::{Cell, Fairness};

#[cfg(feature = "train")]
mod apply;
#[cfg(feature = "train")]
mod counterfactual;
#[cfg(feature = "train")]
mod fit;
#[cfg(feature = "train")]
mod model;
#[cfg(feature = "train")]
mod sample;

#[cfg(feature = "train")]
pub use {
    apply::{Applied, ApplyOptions},
    counterfactual::{CounterfactualOptions, Counterfactuals, Flips, Move},
    fit::{
        Fit, FitOptions, LatentSpace, Leakage, MethodResult, Rows, Trial, fit, resume,
        settings_help,
    },
    model::{Input, Model},
    sample::{SampleOptions, Sampled, Task, sample},
};
