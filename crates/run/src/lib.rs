//! A run: its settings, its folder, training, evaluation and export to ONNX.
//!
//! This crate is internal: its interface may change in any release. Depend on `unbraid` instead.

pub mod config;
mod custom;
pub mod data;
mod dataset;
mod document;
pub mod edit;
pub mod evaluation;
pub mod folder;
pub mod hardware;
mod hfs;
mod linear;
mod losses;
pub mod model;
pub mod onnx;
pub mod pool;
mod report;
pub mod train;

pub use config::{settings_help, settings_help_on};
pub use custom::{Batch, CustomRegulariser, Gradients};
pub use data::{ColumnInfo, DataInfo, DataOptions, SkippedFile, data_info, export_data};
pub use dataset::Dataset;
pub use edit::{EditOptions, EditSummary, Edited, EditedColumn, LatentMove};
pub use evaluation::baseline::VarianceExplained;
pub use evaluation::flows::{Composition, Effects, Equivariance, FlowScores};
pub use evaluation::generator::{GeneratorAxis, GeneratorScores};
pub use evaluation::reconstruction::{GroupLoss, Reconstruction};
pub use hfs::hfs;
pub use losses::Losses;
pub use model::{Decoded, DecodedColumn, EncodeOptions, Encoded, Run, TraverseOptions};
pub use onnx::{ExportOptions, OnnxFile, OnnxValue};
pub use report::{Report, ReportOptions};
pub use train::{ResumeOptions, Summary, TrainOptions, resume, train};
