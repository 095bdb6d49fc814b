//! Disentanglement scores, each with its interval, chance level and ideal level.
//!
//! This crate is internal: its interface may change in any release. Depend on `unbraid` instead.
//!
//! [`score`] takes codes (rows are samples), their [`Factor`]s and [`Options`], and returns
//! [`Scores`]. [`METRICS`] lists what it can compute, and a [`Selection`] picks from that list.
//! [`udr`] ranks several models without factors, and [`seeds`] has the statistics over runs.
//! [`fairness`] measures classifiers across sensitive groups, and [`audit`] makes codes to test the metrics on.
//! Work runs on the current rayon pool, and results do not depend on its size.
//!
//! ```
//! use ndarray::Array2;
//! use unbraid_metrics::{Factor, FactorKind, Options, score};
//!
//! let codes = Array2::from_shape_fn((600, 2), |(row, latent)| (row % (3 + latent)) as f32);
//! let factors = [("shape", 0), ("size", 1)].map(|(name, latent)| Factor {
//!     name: name.to_owned(),
//!     kind: FactorKind::Discrete,
//!     values: codes.column(latent).iter().map(|&z| f64::from(z)).collect(),
//! });
//! let options = Options { metrics: "mig,3charm".parse()?, ..Options::default() };
//! let scores = score(codes.view(), &factors, &options)?;
//! assert!(scores.value("mig").unwrap() > 0.99);
//! # Ok::<(), unbraid_metrics::Error>(())
//! ```

mod advice;
pub mod audit;
mod calibration;
mod context;
mod copies;
mod effects;
mod error;
pub mod fairness;
mod fit;
mod input;
mod metric;
mod monitor;
mod options;
pub mod public;
mod random;
mod record;
mod score;
pub mod seeds;
mod selection;
mod shared;
mod stats;
mod table;
mod udr;

pub use copies::{RowKey, copies, groups_with_copies};
pub use effects::EffectScores;
pub use error::Error;
pub use input::{Codes, Interventions};
pub use metric::mcc::best_matching;
pub use metric::{METRICS, Metric, predictability, purity};
pub use options::{Limits, Options, Progress, Split, Watcher};
pub use record::{
    Accuracy, Carrier, FactorSummary, Finding, Score, Scores, Verdict, Warning, WarningKind,
};
pub use score::score;
pub use selection::Selection;
pub use udr::{Similarity, UdrModel, udr};
pub use unbraid_core::FactorKind;
pub use unbraid_table::Factor;
