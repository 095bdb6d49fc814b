//! Training: from settings to a run folder.

mod budget;
mod finish;
mod options;
pub mod recorder;
mod resume;
mod save;
pub mod starts;

use unbraid_core::run_files::{CHECKPOINT, CONFIG, MODEL, SKIPPED};
use unbraid_core::text::typed;
use unbraid_core::{Context, Error, FORMAT, Result, files};
use unbraid_data::{Dataset, Opened};
use unbraid_learn::{Arrays, CUSTOM, CustomTerm, Isa, ModelConfig, Trainer};
use unbraid_metrics::ScoreOptions;
use unbraid_table::write::csv;

use crate::config::keys::REG;
use crate::config::reading::encoding_setting;
use crate::config::{Config, Layer};
use crate::data::open::{check_settings, open};
use crate::folder::model::Input;
use crate::folder::status::{self, State};
use crate::folder::{Folder, checkpoint};
use crate::hardware::Hardware;
use crate::run::Findings;
use crate::{CustomRegulariser, Losses, ReportOptions, Run};
pub use budget::step_time;
pub use finish::{finish, record_error};
pub use options::{ResumeOptions, Summary, TrainOptions};
pub use resume::resume;

/// What is made of a model once it is trained.
pub enum Results {
    Nothing,
    Scores(Vec<String>),
    Report(ReportOptions),
    /// The report, but for `scores.json`.
    Page(ReportOptions),
}

impl Results {
    pub fn new(report: bool, metrics: &[String], show_rows: bool) -> Self {
        match (metrics, report) {
            ([], true) => Self::Report(ReportOptions { show_rows }),
            ([], false) => Self::Nothing,
            _ => Self::Scores(metrics.to_vec()),
        }
    }
}

/// Trains a model in a new run folder.
///
/// On one of the CPU's instruction sets, the same settings give the same weights whatever the number
/// of threads and wherever the run was resumed.
///
/// # Errors
///
/// If a setting or the data is unfit, nothing is left behind. Once training has begun, the folder
/// keeps its last good checkpoint whatever goes wrong.
pub fn train(options: &TrainOptions, context: &Context) -> Result<Summary> {
    let mut layers = Vec::new();
    layers.extend(options.preset.as_deref().map(Layer::preset).transpose()?);
    layers.extend(options.config.as_deref().map(Layer::file).transpose()?);
    layers.push(Layer::given(
        &[options.settings.clone(), encoding_setting(context)].concat(),
    )?);
    if options.custom.is_some() {
        layers.push(Layer::given(&[(REG.name.into(), CUSTOM.name.into())])?);
    }
    let mut config = Config::resolve(&layers, context)?;
    config.custom = options.custom.clone();
    ScoreOptions::of(&options.metrics).check()?;
    let results = Results::new(options.report, &options.metrics, options.show_rows);
    let folder = match (&options.out, options.or_resume) {
        (Some(path), true) => return finish(path, config, &results, context),
        (Some(path), false) => Folder::create(path, context)?,
        (None, false) => Folder::create_numbered(&default_folder(options, &config), context)?,
        (None, true) => {
            return Err(Error::Setting(
                "--or-resume needs the run's folder as --out".into(),
            ));
        }
    };
    start(folder, config, &results, context)
}

/// Trains in a folder that was just made, and unmakes it if no step can be taken.
fn start(
    folder: Folder,
    mut config: Config,
    results: &Results,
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
        proceed(&folder, config, data, hardware, results, context)
    });
    if result.is_err() && !folder.file(CHECKPOINT).exists() {
        folder.discard();
    }
    result
}

/// Trains from the folder's checkpoint, or from the start if it has none.
fn proceed(
    folder: &Folder,
    mut config: Config,
    mut opened: Opened,
    hardware: Hardware,
    results: &Results,
    context: &Context,
) -> Result<Summary> {
    if let Some(table) = opened.dataset.table() {
        let fitted = table.fitted_to(config.loader(table)?.training_rows());
        opened.dataset = fitted.map_or(opened.dataset, |table| Box::new(table));
    }
    let opened = &opened;
    let (data, isa) = (&*opened.dataset, hardware.isa);
    let noun = data.form().noun();
    let parameters = check_feasible(&config, data, isa)?;
    config.fingerprint = Some(data.fingerprint());
    if let Some(budget) = config.budget() {
        config.set_steps(budget::steps_for(budget, &config, data, hardware, context)?)?;
    }

    let checkpoint = folder.file(CHECKPOINT);
    let has_begun = (checkpoint.try_exists()).map_err(Error::reading(&checkpoint))?;
    let weights = match has_begun {
        true => None,
        false => starts::best(&config, data, hardware, context)?,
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
    // A model that cannot be read is no loss, and is written again from the checkpoint.
    if let Ok(model) = Run::open(folder.path()) {
        keep_model(folder, &model, &trainer, &config, context)?;
    }
    context.monitor.note(&match start {
        0 => format!(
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
    for note in trainer.loader().supervision() {
        context.monitor.note(&note);
    }
    if data.len() < config.settings.count(Trainer::BATCH_SIZE) {
        context.monitor.warning(&format!(
            "there are fewer {noun} ({}) than a batch takes, which is too few to learn from",
            data.len()
        ));
    }
    save_config(folder, &config)?;
    list_skipped(folder, opened)?;
    hardware.take(&mut trainer, steps - start)?;
    if trainer.loader().is_resident() {
        (context.monitor).note(&format!("the GPU holds all the {noun}"));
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

    let run = || Run::open(folder.path());
    let (findings, report) = match results {
        Results::Nothing if data.sequences().is_none() => (Findings::default(), None),
        Results::Nothing => {
            let flows = run()?.write_flows(data, None, context)?;
            (
                Findings {
                    flows,
                    ..Findings::default()
                },
                None,
            )
        }
        Results::Scores(metrics) => (run()?.write_scores(opened, metrics, context)?, None),
        Results::Report(options) | Results::Page(options) => {
            let stores_scores = matches!(results, Results::Report(_));
            let report = run()?.report_on(Ok(opened), stores_scores, options, context)?;
            (Findings::of(&report), Some(report))
        }
    };
    let results = serde_json::to_value(findings.json(report.as_ref()));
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
        scores: findings.scores,
        flows: findings.flows,
        generator: findings.generator,
        diagnosis: findings.diagnosis,
        results: results.expect("results are plain data"),
    })
}

/// Keeps the folder's `model` from being lost when `trainer` goes on: refuses a checkpoint that does
/// not lead on from it, and copies it aside if it is that of a finished run.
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
            "it is missing or older than the model of step {step}, which going on would replace; \
             restore it from a copy, or repeat the run with: unbraid train --config {}",
            typed(&folder.file(CONFIG))
        )));
    }
    // Files of format 1 have no checksum, so only this shows their damage.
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

fn new_trainer<'a>(
    config: &'a Config,
    custom: Option<CustomTerm>,
    weights: Option<Arrays>,
    data: &'a dyn Dataset,
    isa: Isa,
) -> Result<Trainer<'a>> {
    let loader = config.loader(data)?;
    let mut method = (config.method.build)(&ModelConfig {
        custom,
        ..ModelConfig::for_training(&config.settings, &loader, isa)
    });
    if let Some(weights) = weights {
        (method.load_weights(&weights)).expect("weights of the same model");
    }
    Ok(Trainer::new(method, loader, &config.settings))
}

/// Leaves the file alone if it says the same, so that a user's comments survive a resume.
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

/// Refuses a custom term that is missing, and sizes at which an allocation would abort the process.
/// Returns the parameter count.
pub fn check_feasible(config: &Config, data: &dyn Dataset, isa: Isa) -> Result<usize> {
    if config.regularisers().any(|info| info.name == CUSTOM.name) != config.custom.is_some() {
        return Err(Error::Setting(match config.custom {
            Some(_) => {
                "the run began without a custom regulariser; leave it out, or start a new run"
                    .into()
            }
            None => {
                "the regulariser 'custom' needs its function, which only Rust or Python can give"
                    .into()
            }
        }));
    }
    let loader = config.loader(data)?;
    let mut size = (config.method.size)(&ModelConfig::for_training(&config.settings, &loader, isa));
    size.per_pair += config
        .regularisers()
        .map(|info| info.per_pair)
        .sum::<usize>();
    let bytes = size.bytes(config.settings.count(Trainer::BATCH_SIZE));
    let mut trial = Vec::<u8>::new();
    let reserved = trial.try_reserve_exact(bytes as usize);
    // Or the compiler would drop an allocation that nothing uses.
    std::hint::black_box(&trial);
    reserved.map(|()| size.parameters).map_err(|_| {
        Error::Resources(format!(
            "training needs about {:.0} GB of memory, more than there is; \
             lower batch_size, image_size, width, hidden or latents",
            bytes / 1e9
        ))
    })
}

fn default_folder(options: &TrainOptions, config: &Config) -> String {
    if options.preset.as_deref() == Some("demo") {
        return "runs/demo".into();
    }
    let stem = config
        .data_name()
        .split(['.', ':'])
        .find(|part| !part.is_empty());
    let plain = |c: char| {
        if c.is_alphanumeric() || c == '_' {
            c
        } else {
            '-'
        }
    };
    let stem: String = stem.unwrap_or("data").chars().take(40).map(plain).collect();
    let title = config.title().replace(" + ", "-");
    format!("runs/{stem}-{title}-seed{}", config.seed())
}
