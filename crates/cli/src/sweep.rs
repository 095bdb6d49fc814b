//! `unbraid sweep`: its arguments, and its result as text.

use std::path::PathBuf;

use unbraid::{Context, Engine, Result, RunState, Sweep, SweepOptions};

use crate::args::{Place, key_and_value};
use crate::output::{Output, row};

const STATES: [(RunState, &str); 5] = [
    (RunState::Done, "done"),
    (RunState::Diverged, "diverged"),
    (RunState::Failed, "failed"),
    (RunState::Queued, "queued"),
    (RunState::Pending, "pending"),
];

#[derive(clap::Args)]
pub struct Args {
    /// A TOML file with seeds, a [base], and any [variants.NAME], [grid] and [slurm]
    file: PathBuf,

    /// Train here, submit job arrays, or list a command for each run that is left
    #[arg(long, value_name = "local|slurm|print", default_value = "local")]
    on: Engine,

    /// The sweep's folder; runs that it already holds are not done again [default: runs/FILE]
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,

    /// Runs to train at once; fewer need less memory [default: one for each thread, or 1 on a GPU]
    #[arg(long, value_name = "N")]
    jobs: Option<usize>,

    /// Overrule one setting in every run, such as steps=200 for a trial; may be repeated
    #[arg(long, value_name = "KEY=VALUE", value_parser = key_and_value)]
    set: Vec<(String, String)>,

    /// Take only the first N seeds of each variant
    #[arg(long, value_name = "N")]
    max_seeds: Option<usize>,

    #[command(flatten)]
    place: Place,

    /// Check every run, say how the sweep stands and how long the rest would take, and stop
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
    let sweep = unbraid::sweep(&args.file, &options, &args.place.context(context))?;
    let due = sweep.runs.iter().filter(|run| run.state.is_due());
    let mut output = match args.on {
        Engine::Print => Output::record(
            Vec::from_iter(due.clone().map(|run| &*run.command)).join("\n"),
            &sweep,
        ),
        _ => Output::record(text(&sweep), &sweep),
    };
    output.is_incomplete = args.on == Engine::Local && !args.dry_run && due.count() > 0;
    Ok(output)
}

/// How a sweep stands, as the command prints it.
pub fn text(sweep: &Sweep) -> String {
    let mut rows = vec![row("sweep", sweep.out.display())];
    for (state, name) in STATES {
        if let count @ 1.. = sweep.runs.iter().filter(|run| run.state == state).count() {
            rows.push(row(name, format!("{count} of {} runs", sweep.runs.len())));
        }
    }
    if !sweep.jobs.is_empty() {
        rows.push(row("job arrays", sweep.jobs.join(", ")));
    }
    for run in &sweep.runs {
        match (run.state, &run.error) {
            (RunState::Failed, Some(error)) => rows.push(format!("{}: {error}", run.run.display())),
            (RunState::Diverged, _) => rows.push(format!("{}: diverged", run.run.display())),
            _ => {}
        }
    }
    if sweep.runs.iter().any(|run| run.state == RunState::Done) {
        rows.push(row(
            "next",
            format!("unbraid compare {}", sweep.out.display()),
        ));
    }
    rows.join("\n")
}
