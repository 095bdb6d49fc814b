//! Measures of codes: disentanglement scores with their calibration, the audit of those scores, and
//! the Gromov-Monge gap.
//!
//! This crate is internal: its interface may change in any release. Depend on `unbraid` instead.
//!
//! [`score()`] is the public call. It wraps [`score_arrays`], which runs on the current thread pool.
//! Results do not depend on the number of threads.
//!
//! ```
//! use ndarray::Array2;
//! use unbraid_metrics::{Factor, Options, score_arrays};
//!
//! let codes = Array2::from_shape_fn((600, 2), |(row, latent)| (row % (3 + latent)) as f32);
//! let factors = [("shape", 0), ("size", 1)]
//!     .map(|(name, latent)| Factor::discrete(name, codes.column(latent).to_vec()));
//! let options = Options { metrics: "mig,3charm".parse()?, ..Options::default() };
//! let scores = score_arrays(codes.view(), &factors, &options)?;
//! assert!(scores.value("mig").unwrap() > 0.99);
//! # Ok::<(), unbraid_core::Error>(())
//! ```

mod advice;
pub mod audit;
mod calibration;
mod codes;
mod compute;
mod copies;
mod definition;
mod directions;
pub mod document;
mod effects;
mod fit;
mod gap;
mod input;
pub mod linear;
pub mod loss;
mod maps;
mod metric;
mod options;
mod prepared;
mod progress;
mod protocol;
pub mod random;
mod record;
mod score;
pub mod seeds;
mod selection;
mod shared;
pub mod stats;
mod symmetric;
mod table;
mod udr;
mod workspace;

pub use audit::{
    Audit, AuditOptions, AuditedCase, AuditedFamily, AuditedMetric, CaseScore, Counterexample,
    CustomMetric, Property, audit,
};
pub use codes::Codes;
pub use compute::{ScoringCost, score_arrays};
pub use copies::{RowKey, copies, groups_with_copies};
pub use definition::{Definition, Metric};
pub use directions::{Direction, DirectionVerdict, Erasure, ProbeFigure, ProbeMeasure};
pub use effects::EffectScores;
pub use gap::{Embedding, Gap, GapOptions, GapSpread, gap};
pub use input::{Interventions, Limits, Split};
pub use maps::Maps;
pub use metric::mcc::best_matching;
pub use metric::{METRICS, metrics, predictability, purity};
pub use options::{Options, ScoreOptions};
pub use protocol::Protocol;
pub use record::{Accuracy, Carrier, FactorSummary, Finding, Score, Scores, Verdict, by_key};
pub use score::{score, score_with, scoring_cost};
pub use selection::Selection;
pub use table::Table;
pub use udr::{Similarity, udr};
pub use unbraid_core::FactorKind;
pub use unbraid_table::{Factor, ReadOptions};
