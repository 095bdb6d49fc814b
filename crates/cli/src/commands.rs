//! The list of commands, and the flags that all of them take.

use std::path::PathBuf;

use clap::{CommandFactory, Parser, Subcommand};
use serde_json::json;
use unbraid::{Context, Result};

use crate::output::Output;
use crate::{audit, compare, data, edit, fair, gap, lists, model, score, sweep, train};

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

    /// Show every note, and more of the result
    #[arg(long, short, global = true, help_heading = "General")]
    pub verbose: bool,

    /// Threads to use; results do not depend on it [default: all cores]
    #[arg(long, global = true, value_name = "N", help_heading = "General")]
    pub threads: Option<usize>,

    /// The encoding of text files, such as windows-1252 [default: UTF-8]
    #[arg(long, global = true, value_name = "NAME", help_heading = "General")]
    pub encoding: Option<String>,
}

#[derive(Subcommand)]
pub enum Command {
    /// Train a small model offline and without labels, and write its report
    Demo(train::Demo),
    /// Measure how well some codes, or a run's, separate their factors
    Score(score::Score),
    /// Show when each metric misleads, on codes whose truth is known
    Audit(audit::Args),
    /// Measure how much an embedding Y distorts the geometry of its inputs X
    Gap(gap::Args),
    /// Train a model on images or a table, or resume a run
    Train(train::Train),
    /// Train every variant, grid point and seed of a TOML file, here or on Slurm
    Sweep(sweep::Args),
    /// Do one run of a sweep's variant that is a Python function or a command
    #[command(hide = true)]
    SweepJob(sweep::Job),
    /// Write the codes of a data set
    Encode(model::Encode),
    /// Turn codes back into images or rows
    Decode(model::Decode),
    /// Change real images or rows by moving a latent or a factor, and keep all else
    Edit(edit::Args),
    /// Write the encoder and the decoder as ONNX, with the preprocessing
    Export(model::Export),
    /// Draw what each latent or learned flow does, to the run's pictures or to yours
    Traverse(model::Traverse),
    /// Name the flows that a run learned without labels
    NameFlows(model::NameFlows),
    /// Write a run's scores, traversals and report.html again
    Report(model::Report),
    /// Compare runs and other models' scores over their seeds, or rank them without labels
    Compare(compare::Args),
    /// Take a sensitive attribute out of embeddings, and measure fairness
    #[command(subcommand)]
    Fair(fair::Command),
    /// List, download, describe and convert data sets
    #[command(subcommand)]
    Data(data::Command),
    /// List the methods, regularisers and presets, or the settings of one
    Settings(lists::Settings),
    /// List the metrics
    Metrics,
    /// Print a shell's completion script
    Completions {
        /// The shell
        shell: clap_complete::Shell,
    },
}

pub fn run(
    command: Command,
    program: Option<PathBuf>,
    verbose: bool,
    context: &Context,
) -> Result<Output> {
    match command {
        Command::Demo(args) => train::demo(args, verbose, context),
        Command::Score(args) => score::run(args, context),
        Command::Audit(args) => audit::run(args, context),
        Command::Gap(args) => gap::run(args, context),
        Command::Train(args) => train::train(args, verbose, context),
        Command::Sweep(args) => sweep::run(args, program, context),
        Command::SweepJob(args) => sweep::job(args, context),
        Command::Encode(args) => model::encode(args, context),
        Command::Decode(args) => model::decode(args, context),
        Command::Edit(args) => edit::run(args, context),
        Command::Export(args) => model::export(args, context),
        Command::Traverse(args) => model::traverse(args, context),
        Command::NameFlows(args) => model::name_flows(args),
        Command::Report(args) => model::report(args, context),
        Command::Compare(args) => compare::run(args, verbose, context),
        Command::Fair(command) => fair::run(command, context),
        Command::Data(command) => data::run(command, context),
        Command::Settings(args) => lists::settings(args),
        Command::Metrics => Ok(lists::metrics()),
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Args::command(), "unbraid", &mut script);
            let script = String::from_utf8_lossy(&script);
            Ok(Output::of_keys(
                script.trim_end(),
                [json!({"script": script})],
            ))
        }
    }
}
