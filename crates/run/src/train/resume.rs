//! Resuming a run from its checkpoint.

use std::path::Path;

use unbraid_core::run_files::CONFIG;
use unbraid_core::schedule::Progress;
use unbraid_core::settings::{Key, Kind};
use unbraid_core::text::typed;
use unbraid_core::{Context, Error, Result};
use unbraid_data::{absolute_factors, absolute_source};
use unbraid_learn::{EQUALISE, Trainer};

use super::session::carry_on;
use super::{Results, ResumeOptions, Summary};
use crate::Run;
use crate::config::Config;
use crate::config::keys::{BUDGET, DATA, FACTORS};
use crate::config::reading::{self, ENCODING, FACTOR_KEYS};
use crate::data::open::check_settings;
use crate::folder::{self, Folder};

/// Resumes the run in `path` from its checkpoint, as if it had never stopped.
///
/// A run that is already done only has its results made again.
pub fn resume(
    path: impl AsRef<Path>,
    options: &ResumeOptions,
    context: &Context,
) -> Result<Summary> {
    let path = path.as_ref();
    let config_path = folder::require(path, CONFIG)?;
    let folder = Folder::lock(path, context)?;
    let mut config = Config::read(&config_path, context)?;
    config.custom = options.custom.clone();
    if let Some(encoding) = &context.encoding {
        config.set(ENCODING, &**encoding)?;
    }
    let before = config.identity();
    if let Some(data) = &options.data {
        config.set(DATA, absolute_source(data))?;
    }
    if let Some(factors) = &options.factors {
        config.set(FACTORS, absolute_factors(factors))?;
    }
    if config.identity().get(FACTORS.name) != before.get(FACTORS.name) {
        config.unset_factor_keys();
    }
    config.set_factor_keys(&options.settings)?;
    if let Ok(run) = Run::open(path) {
        let given = reading::given(FACTOR_KEYS, &options.settings)?;
        check_settings(config.data(), run.form(), &given)?;
    }
    let is_changed =
        config.identity() != before || options.steps.is_some_and(|steps| steps != config.steps());
    if let Some(sweep) = folder::manifest::sweep_of(path).filter(|_| is_changed) {
        return Err(Error::Setting(format!(
            "the sweep in '{}' would refuse a run with other steps or factors; copy the run out \
             of it and resume the copy, or change the sweep's file and give it another --out",
            sweep.display()
        )));
    }
    // The old total comes from the status, because the user may have edited `config.toml` already.
    let status = folder::status::read(path);
    let then = status.map_or(
        Progress {
            step: 0,
            steps: config.steps(),
        },
        |status| Progress {
            step: status.step,
            steps: status.steps,
        },
    );
    if let Some(steps) = options.steps {
        // The length is now the user's choice, and no longer that of held-out rows.
        if config.method.family.starts_linear() && steps != config.steps() {
            config.settings.unset(BUDGET);
        }
        config.set_steps(steps)?;
    }
    if config.steps() != then.steps {
        check_stretch(path, &config, then)?;
        tell_of_new_total(&config, context);
    }
    let results = match Results::new(options.report, &[], options.show_rows) {
        Results::Report(page) if Run::has_sweep_scores(path) => Results::Page(page),
        results => results,
    };
    carry_on(&folder, config, &results, None, context)
}

/// Refuses a new total of steps that would stretch a schedule so far that its weight jumps back to
/// a much higher, earlier value.
fn check_stretch(path: &Path, config: &Config, then: Progress) -> Result<()> {
    const LEAP: f64 = 3.0;
    let leap = |steps| {
        let is_weight = |name: &str| !name.ends_with("lr") && name != EQUALISE.name;
        let mut weights = config.schedules().filter(|(name, _)| is_weight(name));
        weights.find_map(|(name, schedule)| {
            let [before, after] = [then, Progress { steps, ..then }].map(|at| schedule.at(at));
            (after > LEAP * before && before > 0.0).then_some((name, before, after))
        })
    };
    let steps = config.steps();
    let Some((name, before, after)) = leap(steps) else {
        return Ok(());
    };
    let (mut allowed, mut refused) = (then.steps, steps);
    while allowed.abs_diff(refused) > 1 {
        let middle = allowed.midpoint(refused);
        match leap(middle) {
            Some(_) => refused = middle,
            None => allowed = middle,
        }
    }
    Err(Error::Setting(format!(
        "the schedule of {name} follows the run's length, so it would leap from {before:.3} back to \
         {after:.3} and undo what was learned; go no further than {allowed} steps, or train anew with: \
         unbraid train --config {} --steps {steps}",
        typed(&path.join(CONFIG))
    )))
}

/// Notes which schedules change with the new total of steps.
fn tell_of_new_total(config: &Config, context: &Context) {
    let note = |text: &str| context.monitor.note(text);
    if config.settings.number(Trainer::LR_DECAY) > 0.0 {
        note("the learning rate's decay moves to the new end, so the rate may rise again");
    }
    config.method.new_total_note.into_iter().for_each(note);
    let is_relative = |key: &Key| match key.kind {
        Kind::Weight { .. } => config.settings.schedule(*key).is_relative(),
        Kind::Times => config.settings.times(*key).is_relative(),
        _ => false,
    };
    let names = Vec::from_iter(
        config
            .keys()
            .into_iter()
            .filter(is_relative)
            .map(|key| key.name),
    );
    if !names.is_empty() {
        note(&format!(
            "these schedules stretch to the new end: {}",
            names.join(", ")
        ));
    }
}
