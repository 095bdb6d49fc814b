//! Sweeps: many runs from one file, which can be stopped, extended and run again.
//!
//! A run's state is read from its own folder. Nothing else records what is finished.

mod document;
mod dry_run;
mod estimate;
mod file;
mod local;
mod packs;
mod plan;
mod record;
mod shell;
mod slurm;

use std::collections::HashSet;
use std::fs;
use std::path::Path;

use unbraid_core::run_files::{CONFIG, ERROR};
use unbraid_core::{Context, Device, Error, FORMAT, Lock, Result};
use unbraid_run::folder::status::{self, State};
use unbraid_run::{Run, hardware};

use estimate::estimate;
use file::SweepFile;
use local::Places;
use plan::{PlannedRun, SweepPlan};
pub use record::{Engine, RunState, Sweep, SweepOptions, SweepRun};
use shell::command_line;

/// Checks every run of the sweep that `file` describes, and starts those that are not finished.
///
/// A run that fails or diverges is no error: the result has each run's state.
pub fn sweep(file: impl AsRef<Path>, options: &SweepOptions, context: &Context) -> Result<Sweep> {
    let (path, on) = (file.as_ref(), options.on);
    let mut file = SweepFile::read(path)?;
    file.overrule(options)?;
    if let Some(name) = &context.encoding {
        let advice =
            format!("in place of --encoding, give its runs the setting encoding = \"{name}\"");
        return Err(Error::Setting(format!(
            "a sweep takes its settings from its file; {advice}"
        )));
    }
    if options
        .jobs
        .is_some_and(|jobs| jobs == 0 || on != Engine::Local)
    {
        let message =
            "--jobs must be 1 or more, and is for --on local; under [slurm], set max_running";
        return Err(Error::Setting(message.into()));
    }
    let mut out = options
        .out
        .clone()
        .unwrap_or_else(|| Path::new("runs").join(path.file_stem().unwrap_or_default()));
    if on == Engine::Slurm {
        out = std::path::absolute(&out).map_err(Error::reading(&out))?;
    }
    if out.is_file() || out.join(CONFIG).exists() {
        let out = out.display();
        return Err(Error::Setting(format!(
            "'{out}' is a file or a run; choose another folder with --out"
        )));
    }
    let device = context.device;
    let gpus = match on {
        Engine::Local => hardware::gpus(context, usize::MAX)?,
        _ => Vec::new(),
    };
    let plan = SweepPlan::new(path, &file, &out, options, device)?;
    let _lock = (!options.dry_run)
        .then(|| Lock::new(&out, context))
        .transpose()?;
    // Read the queue before the folders. In the other order, a task that ended in between would
    // look neither queued nor done.
    let mut queued = match slurm::queued(&out) {
        Err(error @ Error::Scheduler(_)) if on != Engine::Slurm => {
            context.monitor.warning(&format!(
                "runs that Slurm still holds are not known: {error}"
            ));
            HashSet::new()
        }
        queued => queued?,
    };
    let due = due(&plan, &queued);
    let cores = unbraid_run::pool::install(context, || Ok(rayon::current_num_threads()))?;
    let width = local::width(due.len(), options.jobs, cores);
    let pending = Vec::from_iter(due.iter().map(|&run| &plan.runs[run]));
    let named = HashSet::<_>::from_iter(plan.runs.iter().map(|run| &run.entry.folder));
    let stray = queued.iter().filter(|folder| !named.contains(folder)).min();
    if let Some(folder) = stray.filter(|_| !due.is_empty()) {
        return Err(Error::Setting(format!(
            "Slurm still holds the run '{folder}', which the file no longer names and which may \
             be a new run under its old name; wait for it, or cancel it with scancel"
        )));
    }
    if on == Engine::Print {
        plan.runs
            .iter()
            .try_for_each(|run| run.config.check_recipe())?;
    }
    let (work, memory) = (on != Engine::Print)
        .then(|| dry_run::dry_run(&plan, &pending, context))
        .transpose()?
        .unzip();
    // A cluster's jobs may set up another Python, and a run that has begun may need none.
    if on == Engine::Local {
        let new = (pending.iter()).filter(|run| !run.path.exists());
        let mut jobs = new.filter_map(|run| plan.job(run).ok().flatten());
        jobs.find_map(|job| job.check_python()).transpose()?;
    }
    let work = work.filter(|_| !due.is_empty() && device == Device::Cpu);
    let parallel = if on == Engine::Local {
        width.min(cores)
    } else {
        1
    };
    context
        .monitor
        .status(&estimate(&plan, &pending, work, parallel));
    let too_long = work.filter(|_| on == Engine::Slurm);
    let too_long = too_long.and_then(|work| estimate::too_long(work, &file.slurm));
    for warning in estimate::warnings(&plan).chain(too_long) {
        context.monitor.warning(&warning);
    }

    let mut jobs = Vec::new();
    if !options.dry_run {
        plan.save()?;
        match on {
            Engine::Local if !due.is_empty() => {
                let places = match gpus[..] {
                    [] => Places::Cores { width },
                    _ => Places::Gpus {
                        gpus,
                        jobs: options.jobs,
                        memory: memory.unwrap_or_default(),
                    },
                };
                local::train(&plan, &pending, &places, cores, context)?
            }
            Engine::Slurm if !due.is_empty() => {
                let program = options.program.as_deref().unwrap_or(Path::new("unbraid"));
                jobs.push(slurm::submit(
                    &plan,
                    &pending,
                    &file.slurm,
                    program,
                    context,
                )?);
                queued.extend(pending.iter().map(|run| run.entry.folder.clone()));
            }
            _ => {}
        }
    }
    let run = |run: &PlannedRun| {
        let (state, error) = state(&plan, run, &queued);
        Ok(SweepRun {
            name: run.entry.name.clone(),
            seed: run.entry.seed,
            run: run.path.clone(),
            state,
            error,
            command: format!("unbraid {}", command_line(&plan.arguments(run)?)?),
        })
    };
    Ok(Sweep {
        format: FORMAT,
        estimated_core_seconds: work.map(|work| work.total),
        jobs,
        runs: plan.runs.iter().map(run).collect::<Result<_>>()?,
        out,
    })
}

/// The indices of the runs to start. They are ordered by seed first, so that a partly finished
/// sweep can already be compared.
fn due(plan: &SweepPlan, queued: &HashSet<String>) -> Vec<usize> {
    let mut turns = Vec::new();
    for group in plan.groups() {
        turns.extend(0..group.len());
    }
    let mut due = Vec::from_iter(
        (0..plan.runs.len()).filter(|&run| state(plan, &plan.runs[run], queued).0.is_due()),
    );
    due.sort_by_key(|&run| turns[run]);
    due
}

/// The run's state, with the error if it failed or diverged.
fn state(
    plan: &SweepPlan,
    run: &PlannedRun,
    queued: &HashSet<String>,
) -> (RunState, Option<String>) {
    match status::read(&run.path).map(|status| (status.state, status.error)) {
        Some((State::Done, _)) if Run::has_results(&run.path, &plan.metrics) => {
            (RunState::Done, None)
        }
        Some((State::Diverged, error)) => (RunState::Diverged, error),
        _ if queued.contains(&run.entry.folder) => (RunState::Queued, None),
        _ => match fs::read_to_string(run.path.join(ERROR)) {
            Ok(error) => (RunState::Failed, Some(error.trim().to_owned())),
            Err(_) => (RunState::Pending, None),
        },
    }
}
