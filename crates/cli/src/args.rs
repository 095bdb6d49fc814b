//! The command line.

use std::path::PathBuf;

use clap::{Parser, Subcommand};
use unbraid::{Context, Device};

use crate::condition::Condition;

/// Learn, measure and use disentangled representations.
#[derive(Parser)]
#[command(name = "unbraid", version, after_help = "New here? Run: unbraid demo")]
pub struct Args {
    #[command(subcommand)]
    pub command: Command,

    /// Print the result as one JSON object
    #[arg(long, global = true, help_heading = "General")]
    pub json: bool,

    /// Show no progress or notes, only warnings and errors
    #[arg(long, short, global = true, help_heading = "General")]
    pub quiet: bool,

    /// Threads to use; results do not depend on it [default: all cores]
    #[arg(long, global = true, value_name = "N", help_heading = "General")]
    pub threads: Option<usize>,

    /// The encoding of text files, such as windows-1252 [default: UTF-8]
    #[arg(long, global = true, value_name = "NAME", help_heading = "General")]
    pub encoding: Option<String>,
}

/// For the commands that train.
#[derive(clap::Args)]
pub struct Place {
    /// Where to take the steps; a run can be resumed on either
    #[arg(long, value_name = "cpu|gpu", default_value = "cpu")]
    device: Device,
}

impl Place {
    pub fn context(&self, context: &Context) -> Context {
        let mut context = context.clone();
        context.device = self.device;
        context
    }
}

/// For the commands that write a run's report.
#[derive(clap::Args)]
pub struct Privacy {
    /// Let the report show single rows of a table, and the ids or file names of samples
    #[arg(long)]
    pub show_rows: bool,
}

#[derive(Subcommand)]
pub enum Command {
    /// Train a small model on rendered rooms, offline and without labels, and write its report
    Demo(Demo),
    /// Measure how well some codes, or a run's, separate their factors
    #[command(after_long_help = metrics_help())]
    Score(Score),
    /// Show when each metric misleads, on codes whose truth is known
    Audit(crate::audit::Args),
    /// Measure how much an embedding Y distorts the geometry of its inputs X
    Gap(crate::gap::Args),
    /// Train a model on images or a table, or go on with a run
    #[command(after_long_help = unbraid::settings_help())]
    Train(Train),
    /// Train every variant, grid point and seed of a TOML file, here or on Slurm
    Sweep(crate::sweep::Args),
    /// Write the codes of a data set
    Encode(crate::model::Encode),
    /// Turn codes back into images or rows
    Decode(crate::model::Decode),
    /// Write the encoder and the decoder as ONNX, with the preprocessing
    Export(crate::model::Export),
    /// Draw what each latent or learned flow does, to the run's pictures or to yours
    Traverse(Traverse),
    /// Write a run's scores, traversals and report.html again
    Report {
        /// The run folder
        run: PathBuf,

        #[command(flatten)]
        privacy: Privacy,
    },
    /// Compare runs over their seeds, or rank them without labels
    Compare(crate::compare::Args),
    /// Take a sensitive attribute out of embeddings, and measure fairness
    #[command(subcommand)]
    Fair(crate::fair::Command),
    /// List, download, describe and convert data sets
    #[command(subcommand)]
    Data(crate::data::Command),
    /// Print a shell's completion script
    Completions {
        /// The shell
        shell: clap_complete::Shell,
    },
}

#[derive(clap::Args)]
pub struct Demo {
    /// The run folder [default: runs/demo]
    #[arg(long, value_name = "DIR")]
    pub out: Option<PathBuf>,

    /// The seed of every random choice [default: 0]
    #[arg(long, value_name = "N")]
    pub seed: Option<u64>,

    #[command(flatten)]
    pub place: Place,
}

#[derive(clap::Args)]
pub struct Score {
    /// A table with a row for each sample, as FILE or FILE:PART; or a run folder
    #[arg(value_name = "CODES|RUN")]
    pub codes: String,

    /// A table of their factors, such as labels.csv, labels.csv:shape,size or labels.csv:-notes
    pub factors: Option<String>,

    /// Keys or families, with commas between; or all. --help lists them [default: default]
    #[arg(long, value_name = "LIST", value_delimiter = ',')]
    pub metrics: Vec<String>,

    /// Resamples behind each interval; 0 gives point values only [default: by the table's size]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(..=10_000))]
    pub resamples: Option<u32>,

    /// Which two thirds of the rows train the classifiers
    #[arg(long, value_name = "shuffled|ordered", default_value = "shuffled")]
    pub split: unbraid::Split,

    /// Use every row and latent, however long it takes
    #[arg(long)]
    pub exact: bool,

    /// The seed of every random choice [default: 0, or the run's]
    #[arg(long, value_name = "N")]
    pub seed: Option<u64>,

    /// The codes are quantised: InfoMEC counts their exact values
    #[arg(long)]
    pub discrete_latents: bool,

    /// Also write the results as one HTML page
    #[arg(long, value_name = "FILE")]
    pub report: Option<PathBuf>,

    /// Exit with status 3 if this holds, such as 'mig<0.3'; may be repeated
    #[arg(long, value_name = "CONDITION", value_delimiter = ',')]
    pub fail_if: Vec<Condition>,

    /// Score a run on this data instead of its training data
    #[arg(long, value_name = "DATA")]
    pub data: Option<String>,

    #[command(flatten, next_help_heading = "Reading tables")]
    pub reading: Reading,
}

#[derive(clap::Args)]
pub struct Reading {
    #[command(flatten)]
    pub labelling: Labelling,

    /// Keep rows with the same value here, such as a patient's, on one side of every split
    #[arg(long, value_name = "COLUMN")]
    pub group: Option<String>,

    /// Samples are in columns
    #[arg(long)]
    pub transpose: bool,
}

/// How a table of factors is read, by any command.
#[derive(clap::Args)]
pub struct Labelling {
    #[command(flatten)]
    pub join: Join,

    /// Read these factors as classes
    #[arg(long, value_name = "COLUMNS", value_delimiter = ',')]
    pub discrete: Vec<String>,

    /// Read these factors as measurements
    #[arg(long, value_name = "COLUMNS", value_delimiter = ',')]
    pub continuous: Vec<String>,
}

impl Labelling {
    pub fn settings(&self) -> Vec<(String, String)> {
        let kinds = [
            ("discrete", &self.discrete),
            ("continuous", &self.continuous),
        ];
        let kinds = kinds.into_iter().filter(|(_, names)| !names.is_empty());
        let kinds = kinds.map(|(key, names)| (key.to_owned(), names.join(",")));
        kinds.chain(self.join.settings()).collect()
    }
}

/// How the rows of two tables are paired.
#[derive(clap::Args)]
pub struct Join {
    /// Join the two tables on these columns; none pairs rows by position
    #[arg(long, value_name = "COLUMNS")]
    pub id: Option<String>,

    /// If they share only some ids, allow uses the rows that both have [default: refuse]
    #[arg(long, value_name = "refuse|allow", value_parser = ["refuse", "allow"], hide_possible_values = true)]
    unmatched: Option<String>,
}

impl Join {
    pub fn allows_unmatched(&self) -> bool {
        self.unmatched.as_deref() == Some("allow")
    }

    pub fn settings(&self) -> impl Iterator<Item = (String, String)> {
        let flags = [("id", &self.id), ("unmatched", &self.unmatched)].into_iter();
        flags.filter_map(|(key, value)| Some((key.to_owned(), value.clone()?)))
    }
}

#[derive(clap::Args)]
pub struct Train {
    /// A folder or archive of pictures, an array, a table, a publisher's files, or a name from `unbraid data list`
    #[arg(required_unless_present_any = ["resume", "config", "preset", "set"])]
    pub data: Option<String>,

    /// Labels to score the result by: a table, a table's own columns, or none. --reg labels and ada-gvae train on them
    #[arg(long, value_name = "SOURCE")]
    pub factors: Option<String>,

    /// What to train; --help lists the methods, presets and settings
    #[arg(long, value_name = "NAME")]
    pub method: Option<String>,

    /// Add a regulariser to the loss, such as hfs or gmg:weight=100; may be repeated
    #[arg(long, value_name = "NAME[:KEY=VALUE,...]")]
    pub reg: Vec<String>,

    /// A named group of settings
    #[arg(long, value_name = "NAME")]
    pub preset: Option<String>,

    /// A TOML file of settings; a run's config.toml repeats that run
    #[arg(long, value_name = "FILE")]
    pub config: Option<PathBuf>,

    /// Change one setting, such as beta=6; may be repeated
    #[arg(long, value_name = "KEY=VALUE", value_parser = key_and_value)]
    pub set: Vec<(String, String)>,

    /// Steps to train for, in all
    #[arg(long, value_name = "N", value_parser = steps)]
    pub steps: Option<u64>,

    /// Train for about this long, such as 20m, by fixing the steps; auto goes by the data's size
    #[arg(long, value_name = "TIME", conflicts_with = "steps")]
    pub budget: Option<String>,

    /// The seed of every random choice [default: 0]
    #[arg(long, value_name = "N")]
    pub seed: Option<u64>,

    /// Resize the images to N×N, or to HxW
    #[arg(long, value_name = "N")]
    pub image_size: Option<String>,

    /// f32, or bf16 for faster products where the processor has them [default: f32]
    #[arg(long, value_name = "TYPE")]
    pub precision: Option<String>,

    #[command(flatten)]
    pub place: Place,

    /// The run folder [default: runs/DATA-METHOD-seedN]
    #[arg(long, value_name = "DIR")]
    pub out: Option<PathBuf>,

    /// Skip the scores, pictures and report
    #[arg(long)]
    pub no_report: bool,

    #[command(flatten)]
    pub privacy: Privacy,

    /// In place of the report, write the point values of these metrics to scores.json
    #[arg(long, value_name = "LIST", value_delimiter = ',')]
    pub metrics: Vec<String>,

    /// If --out holds a run of these settings, finish that; for schedulers that restart a job
    #[arg(long, requires = "out")]
    pub or_resume: bool,

    /// Go on with this run from its checkpoint; name DATA only if it has moved
    #[arg(
        long,
        value_name = "RUN",
        conflicts_with_all = ["method", "reg", "preset", "config", "set", "budget", "seed", "image_size", "precision", "out", "metrics", "or_resume"],
    )]
    pub resume: Option<PathBuf>,

    #[command(flatten, next_help_heading = "Reading the factors")]
    pub labelling: Labelling,
}

#[derive(clap::Args)]
pub struct Traverse {
    /// The run folder
    pub run: PathBuf,

    /// Follow flows: 'scale', 'scale:4,rotation:4' to switch, 'scale+hue' to add; may be repeated
    #[arg(long, value_name = "FLOWS")]
    pub flow: Vec<String>,

    /// The picture, folder or array to start from [default: the run's own images]
    #[arg(long, value_name = "SOURCE")]
    pub image: Option<String>,

    /// How to read that, such as fit=stretch; may be repeated
    #[arg(long, value_name = "KEY=VALUE", value_parser = key_and_value, requires = "image")]
    pub set: Vec<(String, String)>,

    /// A .png, or a .gif for images and a .csv for a table [default: both, in the run folder]
    #[arg(long, value_name = "FILE")]
    pub out: Option<PathBuf>,
}

fn metrics_help() -> String {
    let row = |metric: unbraid::Metric| {
        let mark = if metric.default { '*' } else { ' ' };
        let family = if metric.family == metric.key {
            ""
        } else {
            metric.family
        };
        format!("  {mark} {:<39}{family:<14}{}", metric.key, metric.title)
    };
    let rows: Vec<_> = unbraid::metrics().into_iter().map(row).collect();
    format!(
        "Metrics, by key and family (* marks the default set):\n{}",
        rows.join("\n")
    )
}

pub fn key_and_value(text: &str) -> Result<(String, String), &'static str> {
    let (key, value) = text
        .split_once('=')
        .ok_or("write it as KEY=VALUE, such as beta=6")?;
    Ok((key.trim().to_owned(), value.to_owned()))
}

/// Long runs are often written `300_000` or `3e5`.
pub fn steps(text: &str) -> Result<u64, &'static str> {
    let number = text.replace('_', "").parse::<f64>().ok();
    let whole = number.filter(|n| n.fract() == 0.0 && (1.0..1e15).contains(n));
    whole
        .map(|n| n as u64)
        .ok_or("give a whole number, 1 or more")
}
