//! Learn, measure and use disentangled representations: codes in which each dimension stands for
//! one factor of the data.
//!
//! - [`score`] measures any codes against their factors, held in a [`Table`].
//! - [`audit`] finds where each metric, or one of the caller's, misleads.
//! - [`gap`] measures how much an [`Embedding`] distorts the geometry of its inputs.
//! - [`catalogue`] lists the published data sets, and [`download`] fetches one.
//! - [`train`] writes a run folder, and [`resume`] goes on with one. A [`sweep`] trains many.
//! - A [`Run`] encodes and decodes new data, writes its report, and exports its model as ONNX.
//!   One on sequences also measures and applies its [flows](Run::flows), and an adversarial one
//!   measures its [generator](Run::generator).
//! - A [`CustomRegulariser`] adds a term to our training. For a model trained elsewhere, a
//!   [`Dataset`] gives samples and scores its encoder, and [`loss`] has our regularisers.
//! - [`compare`] tests groups of runs against each other over their seeds, and ranks them.
//! - [`fair`] takes a sensitive attribute out of an embedding, and measures predictions across groups.
//!
//! Every long call takes a [`Context`], which sets its threads and hears of its progress. Training
//! and runs are the default feature `train`.
//!
//! ```
//! # #[cfg(feature = "train")] {
//! use unbraid::{Context, Run, TrainOptions, train};
//!
//! # let folder = tempfile::tempdir()?;
//! let options = TrainOptions::new("dsprites-lookalike")
//!     .set("image_size", 16)
//!     .set("method", "beta-vae")
//!     .set("steps", 20)
//!     .out(folder.path().join("run"));
//! let summary = train(&options, &Context::default())?;
//! assert!(summary.losses.get("reconstruction").is_some());
//! assert_eq!(Run::open(&summary.run)?.latents(), 10);
//! # }
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

// Some of the shared helpers serve only training.
#![cfg_attr(not(feature = "train"), allow(dead_code))]

mod audit;
mod context;
mod data;
mod error;
pub mod fair;
mod files;
mod frame;
mod gap;
pub mod loss;
mod matrix;
mod names;
mod outputs;
mod score;
mod table_format;

pub use audit::{
    Audit, AuditOptions, AuditedCase, AuditedFamily, AuditedMetric, CaseScore, Counterexample,
    CustomMetric, Definition, Property, audit,
};
pub use context::{Context, Device, Monitor, Stage};
pub use data::{
    Availability, Catalogue, DatasetEntry, Download, DownloadOptions, DownloadedFile, catalogue,
    download,
};
pub use error::{Error, Failure, Result};
pub use frame::{Column, Frame};
pub use gap::{Embedding, Gap, GapCost, GapOptions, GapSpread, GapStat, gap};
pub use matrix::Matrix;
#[doc(hidden)]
pub use outputs::check_page_name;
pub use score::{
    Accuracy, Carrier, Codes, Factor, FactorKind, FactorSummary, Finding, Metric, ReadOptions,
    Score, ScoreOptions, Scores, Similarity, Split, Table, Verdict, metrics, score, udr,
};
pub use table_format::TableFormat;

#[cfg(feature = "train")]
mod compare;
#[cfg(feature = "train")]
mod config;
#[cfg(feature = "train")]
mod export;
#[cfg(feature = "train")]
mod folder;
#[cfg(feature = "train")]
mod losses;
#[cfg(feature = "train")]
mod run;
#[cfg(feature = "train")]
mod sweep;
#[cfg(feature = "train")]
mod train;

#[cfg(feature = "train")]
pub use {
    compare::{
        CompareOptions, ComparedGroup, ComparedMetric, ComparedRun, ComparedState, Comparison,
        Conclusion, Difference, DifferenceTest, Estimate, RankCorrelation, RankedRun, Ranking,
        RunCounts, Spread, SummaryRow, TopScore, compare,
    },
    config::settings_help,
    data::{ColumnInfo, DataInfo, DataOptions, Dataset, SkippedFile, data_info, export_data},
    export::{ExportOptions, OnnxFile, OnnxValue},
    losses::Losses,
    run::{
        Composition, Decoded, DecodedColumn, Effects, EncodeOptions, Encoded, Equivariance,
        FlowScores, GeneratorAxis, GeneratorScores, GroupLoss, Reconstruction, Report,
        ReportOptions, Run, TraverseOptions,
    },
    sweep::{Engine, RunState, Sweep, SweepOptions, SweepRun, sweep},
    train::{Batch, CustomRegulariser, ResumeOptions, Summary, TrainOptions, resume, train},
};

/// The version of this library.
pub const VERSION: &str = env!("CARGO_PKG_VERSION");

/// The version of the JSON that this library writes, and the latest that it reads.
pub const FORMAT: u64 = 1;

/// The same for `config.toml`, models, checkpoints and fair models.
pub(crate) const STORED_FORMAT: u64 = 2;

#[cfg(all(doctest, feature = "train"))]
#[doc = include_str!("../../../docs/gap.md")]
#[doc = include_str!("../../../docs/scoring.md")]
#[doc = include_str!("../../../docs/training.md")]
struct ExamplesOfTheManual;
