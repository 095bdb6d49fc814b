//! Learn, measure and use disentangled representations: codes in which each dimension stands for
//! one factor of the data.
//!
//! - [`score`] measures any codes against their factors, held in a [`Table`].
//! - [`audit`] finds where each metric, or one of the caller's, misleads.
//! - [`gap`] measures how much an [`Embedding`] distorts the geometry of its inputs.
//! - [`catalogue`] lists the published data sets, and [`download`] fetches one.
//! - [`train`] writes a run folder, and [`resume`] goes on with one. A [`sweep`] trains many.
//! - A [`Run`] encodes, decodes and edits new data, writes its report, and exports its model as ONNX.
//!   One on sequences also measures and applies its [flows](Run::flows), and an adversarial one
//!   measures its [generator](Run::generator).
//! - A [`CustomRegulariser`] adds a term to our training. For a model trained elsewhere, a
//!   [`Dataset`] gives samples and scores its encoder, and [`loss`] has our regularisers.
//! - [`compare`] tests groups of runs against each other over their seeds, and ranks them.
//! - [`fair`] takes a sensitive attribute out of an embedding, and measures predictions across groups.
//!
//! Every long call takes a [`Context`], which sets its threads and receives its progress. Training
//! and runs need the default feature `train`.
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

pub mod fair;
pub mod loss;

pub use unbraid_core::{
    Context, Device, Error, FORMAT, Failure, Matrix, Monitor, Result, Stage, VERSION,
};
#[doc(hidden)]
pub use unbraid_core::{number::brief, outputs::check_page_name};
pub use unbraid_data::download::{
    Availability, Catalogue, DatasetEntry, Download, DownloadOptions, DownloadedFile, catalogue,
    download,
};
pub use unbraid_metrics::{
    Accuracy, Audit, AuditOptions, AuditedCase, AuditedFamily, AuditedMetric, Carrier, CaseScore,
    Codes, Counterexample, CustomMetric, Definition, Direction, DirectionVerdict, Embedding,
    Erasure, Factor, FactorKind, FactorSummary, Finding, Gap, GapOptions, GapSpread, Metric,
    ProbeFigure, ProbeMeasure, Property, Protocol, ReadOptions, Score, ScoreOptions, Scores,
    Similarity, Split, Table, Verdict, audit, gap, metrics, score, udr,
};
pub use unbraid_ot::{Cost as GapCost, Stat as GapStat};
pub use unbraid_report::{Document, TableFormat};
#[cfg(feature = "train")]
pub use unbraid_run::{
    Batch, ColumnInfo, Composition, CustomRegulariser, DataInfo, DataOptions, Dataset, Decoded,
    DecodedColumn, EditOptions, EditSummary, Edited, EditedColumn, Effects, EncodeOptions, Encoded,
    Equivariance, ExportOptions, FlowScores, GeneratorAxis, GeneratorScores, Gradients, GroupLoss,
    LatentMove, Losses, OnnxFile, OnnxValue, Reconstruction, Report, ReportOptions, ResumeOptions,
    Run, SkippedFile, Summary, TrainOptions, TraverseOptions, VarianceExplained, data_info,
    export_data, resume, settings_help, settings_help_on, train,
};
#[cfg(feature = "train")]
#[doc(hidden)]
pub use unbraid_study::run_outside_job;
#[cfg(feature = "train")]
pub use unbraid_study::{
    CompareOptions, ComparedGroup, ComparedMetric, ComparedRun, ComparedState, Comparison,
    Conclusion, Difference, DifferenceTest, Engine, Estimate, NamedScores, RankCorrelation,
    RankedRun, Ranking, RunCounts, RunState, Spread, Standing, SummaryRow, Sweep, SweepOptions,
    SweepRun, TopScore, compare, sweep,
};
#[doc(hidden)]
pub use unbraid_table::NumpyArray;
pub use unbraid_table::memory::{Column, Frame};

#[cfg(all(doctest, feature = "train"))]
#[doc = include_str!("../../../docs/gap.md")]
#[doc = include_str!("../../../docs/scoring.md")]
#[doc = include_str!("../../../docs/training.md")]
struct ExamplesOfTheManual;
