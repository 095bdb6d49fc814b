//! Predict fairly from a table or an embedding, take a sensitive attribute out, and measure a classifier across groups.
//!
//! - [`check`] measures anyone's predictions.
//! - [`fit`] trains several fair methods on one split, and says which won.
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

#[cfg(feature = "train")]
pub use unbraid_fair::{
    Applied, ApplyOptions, Change, CounterfactualOptions, Counterfactuals, Fit, FitOptions, Flips,
    Input, LatentSpace, Leakage, MethodResult, Model, Move, Reversals, Rows, SampleOptions,
    Sampled, Task, Trial, fit, resume, sample, settings_help,
};
pub use unbraid_fair::{Cell, Check, CheckOptions, Fairness, check};
