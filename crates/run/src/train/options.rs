//! The options of training and resuming, and the summary of a finished run.

use std::path::PathBuf;

use serde::Serialize;
use unbraid_metrics::Scores;

use crate::evaluation::diagnosis::Diagnosis;
use crate::report::Findings;
use crate::{CustomRegulariser, Losses, Report};

/// What [`train`](crate::train) is to do.
///
/// Settings are layered: defaults, then the preset, then the file, then those given here.
/// [`settings_help`](crate::settings_help) lists them all.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct TrainOptions {
    /// The name of a preset.
    pub preset: Option<String>,
    /// A TOML file of settings, such as a run's `config.toml`.
    pub config: Option<PathBuf>,
    /// Settings by name, with values written as on a command line. The later of two wins, but
    /// each `reg` adds a regulariser.
    pub settings: Vec<(String, String)>,
    /// The run folder; by default a new one under `runs`.
    pub out: Option<PathBuf>,
    /// Whether to end with scores, traversals and the report.
    pub report: bool,
    /// As in [`ReportOptions`](crate::ReportOptions).
    pub show_rows: bool,
    /// Metrics to write to `scores.json`, without intervals. If there are any, no report is
    /// written.
    pub metrics: Vec<String>,
    /// Whether to resume the run in `out`, if there is one with the same settings.
    pub or_resume: bool,
    /// A custom regulariser.
    pub custom: Option<CustomRegulariser>,
}

impl Default for TrainOptions {
    fn default() -> Self {
        Self {
            preset: None,
            config: None,
            settings: Vec::new(),
            out: None,
            report: true,
            show_rows: false,
            metrics: Vec::new(),
            or_resume: false,
            custom: None,
        }
    }
}

impl TrainOptions {
    /// The default settings on `data`: a folder of pictures, `FILE`, `FILE:PART` or a name.
    pub fn new(data: impl ToString) -> Self {
        Self::default().set("data", data)
    }

    /// Adds a setting.
    pub fn set(mut self, key: &str, value: impl ToString) -> Self {
        self.settings.push((key.to_owned(), value.to_string()));
        self
    }

    /// Adds a regulariser, written `NAME` or `NAME:KEY=VALUE,...`.
    pub fn reg(self, regulariser: &str) -> Self {
        self.set("reg", regulariser)
    }

    /// Adds a custom regulariser.
    pub fn custom(mut self, regulariser: CustomRegulariser) -> Self {
        self.custom = Some(regulariser);
        self
    }

    /// Chooses a preset.
    pub fn preset(mut self, name: &str) -> Self {
        self.preset = Some(name.to_owned());
        self
    }

    /// Chooses the run folder.
    pub fn out(mut self, folder: impl Into<PathBuf>) -> Self {
        self.out = Some(folder.into());
        self
    }
}

/// What [`resume`](crate::resume) may change.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct ResumeOptions {
    /// A new total of steps.
    pub steps: Option<u64>,
    /// Where the training data is now, if it has moved.
    pub data: Option<String>,
    /// Where its factors are now.
    pub factors: Option<String>,
    /// How to read them: `discrete`, `continuous`, `id` and `unmatched`, as in training.
    pub settings: Vec<(String, String)>,
    /// Whether to end with scores, traversals and the report.
    pub report: bool,
    /// As in [`ReportOptions`](crate::ReportOptions).
    pub show_rows: bool,
    /// The custom regulariser, if the run was started with one.
    pub custom: Option<CustomRegulariser>,
}

impl Default for ResumeOptions {
    fn default() -> Self {
        Self {
            steps: None,
            data: None,
            factors: None,
            settings: Vec::new(),
            custom: None,
            report: true,
            show_rows: false,
        }
    }
}

/// A finished run. It serialises as the output of `unbraid train --json`.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Summary {
    pub(super) format: u64,
    /// The run folder.
    #[serde(serialize_with = "unbraid_core::files::lossy")]
    pub run: PathBuf,
    /// The method's name.
    pub method: &'static str,
    /// The names of its regularisers.
    pub regularisers: Vec<&'static str>,
    /// Steps taken in all.
    pub steps: u64,
    /// The speed of this call's steps, checkpoints included; `None` if it took none.
    pub steps_per_second: Option<f64>,
    /// The number of parameters in the model.
    pub parameters: usize,
    /// The instruction set of the kernels, or `gpu`.
    pub kernels: &'static str,
    /// The threads that were used.
    pub threads: usize,
    /// The means of the loss terms over the last 100 steps.
    pub losses: Losses,
    /// The scores and pictures, unless they were turned off.
    #[serde(skip)]
    pub report: Option<Report>,
    /// The scores of the report, or of the metrics that were requested instead.
    #[serde(skip)]
    pub scores: Option<Scores>,
    /// How well the flows predict, if the run was on sequences.
    #[serde(skip)]
    pub flows: Option<crate::FlowScores>,
    /// How well the generator matches the data, if there is one and it was scored.
    #[serde(skip)]
    pub generator: Option<crate::GeneratorScores>,
    #[serde(flatten)]
    pub(crate) findings: Findings,
}

impl Summary {
    /// What went wrong in training and how to fix it, if the run was scored and a problem was
    /// found.
    #[doc(hidden)]
    pub fn diagnosis(&self) -> Option<&Diagnosis> {
        self.findings.diagnosis.first()
    }
}
