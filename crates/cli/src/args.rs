//! The command line.

use std::path::PathBuf;

use clap::{Parser, Subcommand};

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
}

#[derive(Subcommand)]
pub enum Command {
    /// Train a small model on rendered rooms, offline, and write its report
    Demo(Demo),
    /// Train a model on images, or go on with a run
    #[command(after_long_help = unbraid::settings_help())]
    Train(Train),
    /// Write the codes of a data set
    Encode(Encode),
    /// Draw what each latent does
    Traverse(Traverse),
    /// Write a run's scores, traversals and report.html again
    Report {
        /// The run folder
        run: PathBuf,
    },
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
}

#[derive(clap::Args)]
pub struct Train {
    /// The images: a .npy or .npz file, FILE:MEMBER, dsprites-lookalike or shapes3d-lookalike
    #[arg(required_unless_present_any = ["resume", "config", "preset", "set"])]
    pub data: Option<String>,

    /// Factors of the images, a row for each; used only to score the result
    #[arg(long, value_name = "SOURCE")]
    pub factors: Option<String>,

    /// What to train; --help lists the methods, presets and settings
    #[arg(long, value_name = "NAME")]
    pub method: Option<String>,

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

    /// Train for about this long, such as 20m: measures the speed and fixes the steps
    #[arg(long, value_name = "TIME", conflicts_with = "steps")]
    pub budget: Option<String>,

    /// The seed of every random choice [default: 0]
    #[arg(long, value_name = "N")]
    pub seed: Option<u64>,

    /// Resize the images to N×N
    #[arg(long, value_name = "N")]
    pub image_size: Option<u64>,

    /// The run folder [default: runs/DATA-METHOD-seedN]
    #[arg(long, value_name = "DIR")]
    pub out: Option<PathBuf>,

    /// Skip the scores, pictures and report
    #[arg(long)]
    pub no_report: bool,

    /// Go on with this run from its checkpoint; name DATA only if it has moved
    #[arg(
        long,
        value_name = "RUN",
        conflicts_with_all = ["method", "preset", "config", "set", "budget", "seed", "image_size", "out"],
    )]
    pub resume: Option<PathBuf>,
}

#[derive(clap::Args)]
pub struct Encode {
    /// The run folder
    pub run: PathBuf,

    /// The images, which are resized to the model's size [default: the training data]
    pub data: Option<String>,

    /// Factors of the images, to store beside the codes in a .npz
    #[arg(long, value_name = "SOURCE")]
    pub factors: Option<String>,

    /// A .npy or .csv for the means, or a .npz for mean, log_variance and factors
    #[arg(long, value_name = "FILE")]
    pub out: PathBuf,
}

#[derive(clap::Args)]
pub struct Traverse {
    /// The run folder
    pub run: PathBuf,

    /// A .png or .gif [default: both, in the run folder]
    #[arg(long, value_name = "FILE")]
    pub out: Option<PathBuf>,
}

fn key_and_value(text: &str) -> Result<(String, String), &'static str> {
    let (key, value) = text
        .split_once('=')
        .ok_or("write it as KEY=VALUE, such as beta=6")?;
    Ok((key.trim().to_owned(), value.to_owned()))
}

/// Long runs are often written `300_000` or `3e5`.
fn steps(text: &str) -> Result<u64, &'static str> {
    let number = text.replace('_', "").parse::<f64>().ok();
    let whole = number.filter(|n| n.fract() == 0.0 && (1.0..1e15).contains(n));
    whole
        .map(|n| n as u64)
        .ok_or("give a whole number, 1 or more")
}
