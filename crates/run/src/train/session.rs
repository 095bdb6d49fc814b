//! Trains a run in its folder, from its start or its checkpoint, and then measures it.

use unbraid_core::run_files::{CHECKPOINT, CONFIG, MODEL, SKIPPED};
use unbraid_core::text::typed;
use unbraid_core::{Context, Error, FORMAT, Result, files};
use unbraid_data::Opened;
use unbraid_learn::{Seat, Trainer};
use unbraid_table::write::csv;

use super::setup::{check_feasible, new_trainer};
use super::{Summary, budget, recorder, save, starts};
use crate::config::Config;
use crate::data::open::{check_settings, open};
use crate::folder::model::Input;
use crate::folder::status::{self, State};
use crate::folder::{Folder, checkpoint};
use crate::hardware::Hardware;
use crate::{CustomRegulariser, Losses, ReportOptions, Run, linear};

/// The results to produce after training.
pub enum Results {
    /// Only the measures that the method's family always computes.
    Nothing,
    /// The point values of these metrics.
    Scores(Vec<String>),
    /// The scores, the traversals and the page.
    Report(ReportOptions),
    /// Like `Report`, but `scores.json` is left as it is.
    Page(ReportOptions),
}

impl Results {
    /// Chooses the results. Any `metrics` replace the `report`.
    pub fn new(report: bool, metrics: &[String], show_rows: bool) -> Self {
        match (metrics, report) {
            ([], true) => Self::Report(ReportOptions { show_rows }),
            ([], false) => Self::Nothing,
            _ => Self::Scores(metrics.to_vec()),
        }
    }
}

/// Trains in a new folder. If training fails before its first checkpoint, the folder is removed.
pub(super) fn start(
    folder: Folder,
    mut config: Config,
    results: &Results,
    seat: Option<Seat>,
    context: &Context,
) -> Result<Summary> {
    let expected = config.fingerprint.take();
    let result = crate::pool::install(context, || {
        let is_read = save::tables_in_memory(&folder, &mut config, context)?;
        // From here on a killed run can be resumed, however long its data takes to read.
        save_config(&folder, &config)?;
        let hardware = Hardware::new(&config, context)?;
        let listener = if is_read { &context.silent() } else { context };
        let data = open(config.data(), config.open_options()?, listener)?;
        check_settings(config.data(), &data.dataset.form(), &config.settings)?;
        if expected.is_some_and(|expected| expected != data.dataset.fingerprint()) {
            let warning = "the data differs from what the configuration was first run on";
            context.monitor.warning(warning);
        }
        proceed(&folder, config, data, hardware, results, seat, context)
    });
    if result.is_err() && !folder.file(CHECKPOINT).exists() {
        folder.discard();
    }
    result
}

/// Resumes training in `folder`. `config` is the stored configuration, with any changes that a
/// resume allows.
pub(super) fn carry_on(
    folder: &Folder,
    config: Config,
    results: &Results,
    seat: Option<Seat>,
    context: &Context,
) -> Result<Summary> {
    let path = folder.path();
    crate::pool::install(context, || {
        let hardware = Hardware::new(&config, context)?;
        let mut reading = config.open_options()?;
        // New factors must not change which of a table's columns are trained on.
        if let Ok(run) = Run::open(path) {
            reading.rows = run.columns_wanted();
        }
        let data = open(config.data(), reading, context).map_err(|error| match error {
            Error::Data(message) => config.moved(&message, path),
            other => other,
        })?;
        config.check_data(&*data.dataset, path)?;
        proceed(folder, config, data, hardware, results, seat, context)
    })
}

/// Trains from the folder's checkpoint, or from the start if it has none. Without a `seat`, a run on
/// a GPU gets a pack of its own.
fn proceed(
    folder: &Folder,
    mut config: Config,
    mut opened: Opened,
    hardware: Hardware,
    results: &Results,
    seat: Option<Seat>,
    context: &Context,
) -> Result<Summary> {
    hardware.check(&*opened.dataset)?;
    let starts_linear = config.method.family.starts_linear();
    if let Some(table) = opened.dataset.table() {
        // A linear model predicts a column's tails well, and clamping them would lose to PCA.
        let fitted = table.fitted_to(config.loader(table)?.training_rows(), starts_linear);
        opened.dataset = fitted.map_or(opened.dataset, |table| Box::new(table));
    }
    let opened = &opened;
    let (data, isa) = (&*opened.dataset, hardware.isa);
    let noun = data.form().noun();
    if starts_linear {
        linear::choose_size(&mut config, data, isa, context)?;
    }
    let (parameters, bytes) = check_feasible(&config, data, isa)?;
    let seat = seat.or_else(|| hardware.seat(bytes));
    config.fingerprint = Some(data.fingerprint());
    if let Some(budget) = config.budget() {
        config.set_steps(budget::steps_for(
            budget,
            &config,
            data,
            isa,
            seat.as_ref().and_then(|seat| seat.packs().open(1).pop()),
            context,
        )?)?;
    }

    let checkpoint = folder.file(CHECKPOINT);
    let has_begun = (checkpoint.try_exists()).map_err(Error::reading(&checkpoint))?;
    let weights = match has_begun {
        true => None,
        false if starts_linear => Some(linear::initial_weights(
            &config,
            data,
            &config.loader(data)?,
            isa,
            context,
        )?),
        false => starts::best(&config, data, isa, seat.as_ref().map(Seat::packs), context)?,
    };
    let (term, failure) = config.custom.as_ref().map(CustomRegulariser::term).unzip();
    let failure = || failure.as_ref().and_then(|ask| ask());
    let mut trainer = new_trainer(&config, term, weights, data, isa)?;
    let input = Input {
        form: data.form(),
        preparation: opened.preparation,
        flows: trainer.loader().flow_spec(),
    };
    if has_begun {
        checkpoint::restore(&checkpoint, &config, hardware, &mut trainer, context)?;
        failure().map_or(Ok(()), Err)?;
    }
    let (start, steps) = (trainer.step(), config.steps());
    if steps < start {
        return Err(Error::Setting(format!(
            "the run has already taken {start} steps, so it cannot end at {steps}; \
             --steps gives the new total, not the steps to add"
        )));
    }
    let place = folder.path().display();
    // An unreadable model is ignored, since it is written again from the checkpoint.
    if let Ok(model) = Run::open(folder.path()) {
        keep_model(folder, &model, &trainer, &config, context)?;
    }
    context.monitor.status(&match start {
        0 if !has_begun || steps > 0 => format!(
            "training {} on {} {noun} of {} in '{place}'",
            config.title(),
            data.len(),
            input.form
        ),
        _ if start == steps => {
            format!("'{place}' has taken all its {steps} steps; add more with --steps")
        }
        _ => format!("resuming '{place}' at step {start} of {steps}"),
    });
    for (name, schedule) in config.schedules() {
        if let Some(last) = schedule.last_step().filter(|&last| last > steps) {
            context.monitor.warning(&format!(
                "the schedule of {name} goes on to step {last}, but the run ends at {steps}; \
                 a time such as @10% follows the run's length"
            ));
        }
    }
    if starts_linear {
        linear::warn_of_unordered_labels(&config, data, context)?;
    }
    for note in trainer.loader().supervision() {
        context.monitor.note(&note);
    }
    if data.len() < config.settings.count(Trainer::BATCH_SIZE) && !starts_linear {
        context.monitor.warning(&format!(
            "there are fewer {noun} ({}) than a batch takes, which is too few to learn from",
            data.len()
        ));
    }
    save_config(folder, &config)?;
    list_skipped(folder, opened)?;
    seat.map_or(Ok(()), |seat| trainer.place(seat))?;
    if trainer.has_data_on_gpu() {
        (context.monitor).detail(&format!("the GPU holds all the {noun}"));
    }
    let steps_per_second = recorder::record(
        &mut trainer,
        folder,
        &config,
        &input,
        hardware,
        &failure,
        context,
    )?;
    let losses = Losses::new(&trainer.losses());
    drop(trainer);

    let run = Run::open(folder.path())?;
    let (findings, report) = match results {
        Results::Nothing => (run.measure(data, None, context)?, None),
        Results::Scores(metrics) => (run.measure(data, Some(metrics), context)?, None),
        Results::Report(options) | Results::Page(options) => {
            let stores_scores = matches!(results, Results::Report(_));
            let report = run.report_on(Ok(opened), stores_scores, options, context)?;
            (report.findings.clone(), Some(report))
        }
    };
    Ok(Summary {
        format: FORMAT,
        run: folder.path().to_owned(),
        method: config.method.name,
        regularisers: config.regularisers().map(|info| info.name).collect(),
        steps,
        steps_per_second,
        parameters,
        kernels: hardware.name(),
        threads: rayon::current_num_threads(),
        losses,
        report,
        scores: findings.scores.clone(),
        flows: findings.record(),
        generator: findings.record(),
        findings,
    })
}

/// Protects the folder's `model` before `trainer` overwrites it. Fails if the checkpoint is older
/// than the model or disagrees with it, and copies the model of a finished run to a subfolder.
fn keep_model(
    folder: &Folder,
    model: &Run,
    trainer: &Trainer,
    config: &Config,
    context: &Context,
) -> Result<()> {
    let (step, start) = (model.step(), trainer.step());
    let damaged = |detail| Error::Damaged {
        path: folder.file(CHECKPOINT),
        detail,
    };
    if step > start {
        return Err(damaged(format!(
            "it is missing or older than the model of step {step}, which resuming would replace; \
             restore it from a copy, or repeat the run with: unbraid train --config {}",
            typed(&folder.file(CONFIG))
        )));
    }
    // Files of format 1 have no checksum, so only this comparison detects their damage.
    if step == start && step > 0 && model.model.method.weights() != trainer.weights() {
        return Err(damaged(format!(
            "its weights are not those of {MODEL}, so one of the two is damaged; restore that one \
             from a copy, or if it is the model, remove it"
        )));
    }
    let was_done = status::read(folder.path()).is_some_and(|status| status.state == State::Done);
    if was_done && config.steps() > step {
        let mut then = config.clone();
        then.set_steps(step)?;
        let kept = folder.keep_model(step, |folder| then.to_toml_in(folder))?;
        context.monitor.note(&format!(
            "the model of step {step} and its results are kept in '{}'",
            kept.display()
        ));
    }
    Ok(())
}

/// Writes `config.toml`, unless it has the same settings already, so that a user's comments survive
/// a resume.
fn save_config(folder: &Folder, config: &Config) -> Result<()> {
    let path = folder.file(CONFIG);
    match Config::read(&path, &Context::default()) {
        Ok(stored) if stored.to_toml() == config.to_toml() => Ok(()),
        _ => files::write(&path, config.to_toml_in(folder.path()).as_bytes()),
    }
}

fn list_skipped(folder: &Folder, Opened { skipped, .. }: &Opened) -> Result<()> {
    if skipped.is_empty() {
        return Ok(());
    }
    files::write_with(&folder.file(SKIPPED), |file| {
        csv::write_line(file, None, ["path", "reason"])?;
        let mut lines = skipped.iter().map(|each| [&each.path, &each.reason]);
        lines.try_for_each(|line| csv::write_line(file, None, line))
    })
}
