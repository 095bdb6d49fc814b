//! `unbraid sweep`: its arguments, and its call of the library.

use std::path::PathBuf;

use unbraid::{Context, Engine, Result, SweepOptions};

use crate::flags::{DeviceFlag, key_and_value};
use crate::output::Output;

#[derive(clap::Args)]
pub struct Args {
    /// A TOML file with seeds, a [base], and any [variants.NAME], [grid] and [slurm]. A variant may be
    /// your own model, as python = "vae.py:train" or command = "./train {data} {seed} {codes}"
    file: PathBuf,

    /// Train on this machine, submit a Slurm job array, or print a command for each unfinished run
    #[arg(long, value_name = "local|slurm|print", default_value = "local")]
    on: Engine,

    /// The sweep's folder; runs that it already holds are not done again [default: runs/FILE]
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,

    /// Runs to train at once; fewer need less memory [default: one for each thread, or 1 on a GPU]
    #[arg(long, value_name = "N")]
    jobs: Option<usize>,

    /// Override one setting in every run, such as steps=200 for a trial; may be repeated
    #[arg(long, value_name = "KEY=VALUE", value_parser = key_and_value)]
    set: Vec<(String, String)>,

    /// Take only the first N seeds of each variant
    #[arg(long, value_name = "N")]
    max_seeds: Option<usize>,

    #[command(flatten)]
    device: DeviceFlag,

    /// Check every run, report the sweep's state and estimate the remaining time, without training
    #[arg(long)]
    dry_run: bool,
}

pub fn run(args: Args, program: Option<PathBuf>, context: &Context) -> Result<Output> {
    let mut options = SweepOptions::default();
    options.on = args.on;
    options.out = args.out;
    options.jobs = args.jobs;
    options.settings = args.set;
    options.max_seeds = args.max_seeds;
    options.dry_run = args.dry_run;
    options.program = program;
    let sweep = unbraid::sweep(&args.file, &options, &args.device.context(context))?;
    let due = sweep.runs.iter().filter(|run| run.state.is_due());
    let mut output = match args.on {
        Engine::Print => Output::new(
            Vec::from_iter(due.clone().map(|run| &*run.command)).join("\n"),
            &sweep,
        ),
        _ => Output::new(sweep.document(), &sweep),
    };
    output.is_incomplete = args.on == Engine::Local && !args.dry_run && due.count() > 0;
    Ok(output)
}

/// The arguments of `unbraid sweep-job`, which only a sweep writes.
#[derive(clap::Args)]
pub struct Job {
    /// The run, as the JSON that `unbraid sweep --on print` gives
    job: String,

    /// The run's folder
    #[arg(long, value_name = "DIR")]
    out: PathBuf,
}

pub fn job(args: Job, context: &Context) -> Result<Output> {
    unbraid::run_outside_job(&args.job, &args.out, context)?;
    let run = args.out.to_string_lossy();
    let record = serde_json::json!({"run": run});
    Ok(Output::of_keys(format!("'{run}' is done"), [record]))
}
