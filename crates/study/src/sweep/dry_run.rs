//! Tries each run's settings on its data, and times a few of its steps.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::time::Duration;

use unbraid_core::settings::Key;
use unbraid_core::{Context, Error, Result};
use unbraid_data::Opened;
use unbraid_learn::{LATENTS, Trainer};
use unbraid_run::config::keys::{DATA, FACTORS};
use unbraid_run::config::reading::{FACTOR_KEYS, IMAGE_KEYS, TABLE_KEYS};
use unbraid_run::data::open::{check_settings, open};
use unbraid_run::evaluation::ScoringWork;
use unbraid_run::folder::status;
use unbraid_run::hardware::Hardware;
use unbraid_run::train::{check_feasible, starts, step_time};

use super::plan::{PlannedRun, SweepPlan};

/// How long each distinct network is timed for.
const TRIAL: Duration = Duration::from_millis(150);

/// The share of a training step's time that encoding its batch takes. The step also runs the decoder,
/// and each backward pass costs about two forward ones.
const ENCODING_SHARE: f64 = 1.0 / 6.0;

/// The latents that scoring is estimated for, if the settings do not give their number.
const USUAL_LATENTS: u64 = 10;

/// Seconds of work on one core.
#[derive(Clone, Copy, Default)]
pub(super) struct Work {
    pub total: f64,
    /// The part of the total that is scoring.
    pub scoring: f64,
    /// The time of the longest run.
    pub longest: f64,
}

/// The bytes that a run needs, by its [`PlannedRun::shape`].
pub(super) type Memory = HashMap<String, f64>;

/// Checks the `pending` runs, and estimates their remaining time on one core and their
/// memory. Opening their data also fills the cache.
///
/// Fails if the data of any run of the `plan` has changed since that run began.
pub(super) fn dry_run(
    plan: &SweepPlan,
    pending: &[&PlannedRun],
    context: &Context,
) -> Result<(Work, Memory)> {
    let all = &plan.runs;
    let reading = [&[DATA, FACTORS], FACTOR_KEYS, IMAGE_KEYS, TABLE_KEYS].concat();
    let values = |run: &PlannedRun, keys: &[Key]| {
        let values = keys
            .iter()
            .map(|key| run.config.settings.table().get(key.name));
        format!("{:?}", Vec::from_iter(values))
    };
    // Data whose runs are all done is still looked at, in case it has changed.
    let begun = all.iter().filter(|run| run.config.fingerprint.is_some());
    let mut by_data = indexmap::IndexMap::<String, (&PlannedRun, Vec<&PlannedRun>)>::new();
    for run in pending.iter().copied().chain(begun) {
        by_data
            .entry(values(run, &reading))
            .or_insert((run, Vec::new()));
    }
    for &run in pending {
        by_data[&values(run, &reading)].1.push(run);
    }
    for run in pending {
        check_program(plan, run)?;
    }
    let mut one_core = Context::default();
    one_core.threads = Some(1);
    let (mut work, mut memory) = (Work::default(), Memory::new());
    for (source, (first, runs)) in by_data {
        let config = &first.config;
        let opened = unbraid_run::pool::install(context, || {
            open(config.data(), config.open_options()?, context)
        });
        let opened = match opened {
            Err(Error::Data(_)) if runs.is_empty() => continue,
            opened => opened.map_err(|error| in_runs(first, error))?,
        };
        check_unchanged(
            all.iter().filter(|run| values(run, &reading) == source),
            &opened,
        )?;
        if opened.dataset.factors().is_empty() && !runs.is_empty() {
            context.monitor.warning(&format!(
                "'{}' has no factors, so only the unsupervised scores will be defined; \
                 if it has labels, set `factors`",
                config.data()
            ));
        }
        let (mut measured, mut scorings) = (HashMap::new(), HashMap::new());
        for run in runs {
            context.advance(0)?;
            let (config, data) = (&run.config, &*opened.dataset);
            let measure = || {
                check_settings(config.data(), &data.form(), &config.settings)?;
                if run.outside.is_some() {
                    return config.loader(data).map(|_| (Duration::ZERO, 0.0));
                }
                let isa = Hardware::new(config, &one_core)?.isa;
                let (_, bytes) = check_feasible(config, data, isa)?;
                Ok((step_time(TRIAL, config, data, isa, None, &one_core)?, bytes))
            };
            let (step, bytes) = match measured.get(&run.shape()) {
                Some(&known) => known,
                None => one_core
                    .install(measure)
                    .map_err(|error| in_runs(run, error))?,
            };
            measured.insert(run.shape(), (step, bytes));
            memory.insert(run.shape(), bytes);
            let metrics = match scorings.entry(latents(run)) {
                Entry::Occupied(known) => known.into_mut(),
                Entry::Vacant(new) => {
                    let found = ScoringWork::of(data, *new.key(), &plan.metrics)?;
                    new.insert(found)
                }
            };
            let batches =
                metrics.encoded as f64 / config.settings.count(Trainer::BATCH_SIZE) as f64;
            let scoring = metrics.seconds + step.as_secs_f64() * ENCODING_SHARE * batches;
            let seconds = step.as_secs_f64() * steps_left(run) as f64 + scoring;
            work.scoring += scoring;
            work.total += seconds;
            work.longest = work.longest.max(seconds);
        }
    }
    Ok((work, memory))
}

fn latents(run: &PlannedRun) -> usize {
    let given = match &run.outside {
        Some(variant) => variant
            .settings
            .get(LATENTS.name)
            .and_then(|value| value.as_u64()),
        None => (run.config.settings.table().get(LATENTS.name))
            .and_then(|value| value.as_integer()?.try_into().ok()),
    };
    // The metrics screen a wider code down, so more latents would only fill memory here.
    given.unwrap_or(USUAL_LATENTS).clamp(1, 1024) as usize
}

/// The steps that the run has left. If it has not begun, they include those of its trial starts.
/// Another program's steps are not known.
pub(super) fn steps_left(run: &PlannedRun) -> u64 {
    if run.outside.is_some() {
        return 0;
    }
    let steps = run.config.steps();
    match status::read(&run.path).map_or(0, |status| status.step) {
        0 => steps.saturating_add(starts::cost(&run.config, steps)),
        taken => steps.saturating_sub(taken),
    }
}

/// Refuses a Python function that is misspelt, or whose file does not exist.
fn check_program(plan: &SweepPlan, run: &PlannedRun) -> Result<()> {
    let Some(function) = run.function() else {
        return Ok(());
    };
    let parts = function.rsplit_once(':');
    let message = match parts.filter(|(source, name)| !source.is_empty() && !name.is_empty()) {
        None => format!(
            "you must name a function, as in \"vae.py:train\" or \"package.module:train\", not '{function}'"
        ),
        Some((file, _)) if file.ends_with(".py") && !plan.directory.join(file).is_file() => {
            format!("there is no file '{file}'; give its path from the folder of the sweep's file")
        }
        Some(_) => return Ok(()),
    };
    Err(in_runs(run, Error::Setting(message)))
}

fn check_unchanged<'a>(
    mut runs: impl Iterator<Item = &'a PlannedRun>,
    opened: &Opened,
) -> Result<()> {
    let now = opened.dataset.fingerprint();
    match runs.find(|run| {
        run.config
            .fingerprint
            .as_ref()
            .is_some_and(|then| *then != now)
    }) {
        Some(run) => Err(Error::Data(format!(
            "'{}' has changed since '{}' began on it; restore it, or choose another --out",
            run.config.data(),
            run.path.display()
        ))),
        None => Ok(()),
    }
}

fn in_runs(run: &PlannedRun, error: Error) -> Error {
    let named = |message| format!("the runs '{}': {message}", run.entry.name);
    match error {
        Error::Setting(message) => Error::Setting(named(message)),
        Error::Data(message) => Error::Data(named(message)),
        Error::Resources(message) => Error::Resources(named(message)),
        other => other,
    }
}
