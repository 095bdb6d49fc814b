//! A run: its settings, its folder, training, evaluation and export to ONNX.
//!
//! This crate is internal: its interface may change in any release. Depend on `unbraid` instead.

#![allow(missing_docs)]

pub mod config;
mod custom;
pub mod data;
mod document;
pub mod folder;
pub mod hardware;
mod hfs;
mod losses;
mod onnx;
pub mod pool;
pub mod run;
pub mod train;

pub use config::settings_help;
pub use custom::{Batch, CustomRegulariser};
pub use data::{ColumnInfo, DataInfo, DataOptions, Dataset, SkippedFile, data_info, export_data};
pub use hfs::hfs;
pub use losses::Losses;
pub use onnx::{ExportOptions, OnnxFile, OnnxValue};
pub use run::{
    Composition, Decoded, DecodedColumn, Effects, EncodeOptions, Encoded, Equivariance, FlowScores,
    GeneratorAxis, GeneratorScores, GroupLoss, Reconstruction, Report, ReportOptions, Run,
    TraverseOptions,
};
pub use train::{ResumeOptions, Summary, TrainOptions, resume, train};
pub use unbraid_learn::claims_gpu_panic;
