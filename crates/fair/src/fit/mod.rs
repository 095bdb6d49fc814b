//! Fitting: from a table, or embeddings and labels, to a folder with every method and a report.

mod boosting;
mod choices;
mod classifiers;
mod config;
mod cut;
mod evaluate;
mod guide;
pub(super) mod input;
mod read;
mod rule;
mod select;
mod split;
mod tries;
mod verdict;

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::SeqCst;

use rayon::prelude::*;
use unbraid_core::run_files::{CHECKPOINT, CONFIG, LOG, MODEL, REPORT, SCORES};
use unbraid_core::text::typed;
use unbraid_core::{Context, Error, FORMAT, Result, Stage, files};
use unbraid_learn::{Arrays, Isa};
use unbraid_run::config::reading::encoding_setting;
use unbraid_run::folder::status::{self, State, Status};
use unbraid_run::folder::{self, Folder, tensors};
use unbraid_run::hardware;

use super::document;
use super::model::{ENCODER, Kind, Model, ModelHeader, arrays, copy_encoder};
use crate::record::{Fit, Rows};
use config::FitConfig;
pub use config::settings_help;
use input::Problem;
use select::Chosen;
use tries::{Attempt, TRIES_FOLDER};

/// What [`fit`] is to do.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct FitOptions {
    /// A TOML file of settings. Give a fit's own `config.toml` to repeat that fit.
    pub config: Option<PathBuf>,
    /// Settings by name, which override the file. [`settings_help`] lists them.
    pub settings: Vec<(String, String)>,
    /// The folder to make; by default `runs/fair`, or the next free name.
    pub out: Option<PathBuf>,
}

impl FitOptions {
    /// `embeddings` is a source or a run folder. Without `labels`, the target and the attributes are
    /// columns of the same table, or the run's factors.
    pub fn new(embeddings: &str, labels: Option<&str>, target: &str, sensitive: &[&str]) -> Self {
        let options = Self::default()
            .set(config::EMBEDDINGS.name, embeddings)
            .set(config::TARGET.name, target)
            .set(config::SENSITIVE.name, sensitive.join(","));
        (labels.into_iter()).fold(options, |options, labels| {
            options.set(config::LABELS.name, labels)
        })
    }

    /// Adds one setting.
    #[must_use]
    pub fn set(mut self, key: &str, value: impl ToString) -> Self {
        self.settings.push((key.into(), value.to_string()));
        self
    }

    /// Names the folder.
    #[must_use]
    pub fn out(self, folder: impl Into<PathBuf>) -> Self {
        let out = Some(folder.into());
        Self { out, ..self }
    }
}

/// Fits the fair latent space and its baselines on one split, in a new folder.
///
/// Every choice is made on the validation rows. On one instruction set, the results depend on
/// neither the number of threads nor where the fit was resumed.
///
/// # Errors
///
/// If a setting or the data is invalid. No folder is left behind then.
pub fn fit(options: &FitOptions, context: &Context) -> Result<Fit> {
    let settings = [options.settings.clone(), encoding_setting(context)].concat();
    let config = FitConfig::resolve(options.config.as_deref(), &settings)?;
    let folder = match &options.out {
        Some(path) => Folder::create(path, context)?,
        None => Folder::create_numbered("runs/fair", context)?,
    };
    let taken = [TRIES_FOLDER, ENCODER]
        .into_iter()
        .find(|name| folder.file(name).exists());
    let result = match taken {
        None => proceed(&folder, config, false, context),
        Some(name) => Err(Error::Setting(format!(
            "'{}' exists, and a fit would write to it; choose another folder with --out",
            folder.file(name).display()
        ))),
    };
    if result.is_err() && (taken.is_some() || !folder.file(TRIES_FOLDER).exists()) {
        folder.discard();
    }
    result
}

/// Finishes the fit in `path` from its checkpoints, as if it had never stopped.
pub fn resume(path: impl AsRef<Path>, context: &Context) -> Result<Fit> {
    let path = path.as_ref();
    let place = path.display();
    if !folder::is_fair_fit(path) {
        return Err(Error::Data(format!(
            "'{place}' holds no fair fit; give the folder that `unbraid fair fit` made"
        )));
    }
    let folder = Folder::lock(path, context)?;
    if status::read(path).is_some_and(|status| status.state == State::Done) {
        return Err(Error::Setting(format!(
            "the fit in '{place}' is finished; to repeat it or change it, run: \
             unbraid fair fit --config {} --out NEW",
            typed(&folder.file(CONFIG))
        )));
    }
    let config = FitConfig::resolve(Some(&folder.file(CONFIG)), &encoding_setting(context))?;
    proceed(&folder, config, true, context)
}

fn proceed(
    folder: &Folder,
    mut config: FitConfig,
    is_resumed: bool,
    context: &Context,
) -> Result<Fit> {
    let steps = config.steps();
    let result = unbraid_run::pool::install(context, || {
        let mut warnings = Vec::new();
        let problem = Problem::read(&config, &mut warnings, context)?;
        let fingerprint = problem.fingerprint();
        match config.fingerprint.replace(fingerprint.clone()) {
            Some(known) if known != fingerprint && is_resumed => {
                return Err(Error::Data(
                    "the embeddings, the labels or the split are not those that this fit began on; \
                     restore them and config.toml, or start a new fit. A fit must also start anew if \
                     the version that began it misread its files (see CHANGELOG.md)"
                        .into(),
                ));
            }
            Some(known) if known != fingerprint => {
                let note = "the rows or their split differ from the configuration's first run";
                context.monitor.note(note);
            }
            _ => {}
        }
        problem.narrow_methods(&mut config, context);
        context.warnings(&warnings);
        files::write(
            &folder.file(CONFIG),
            config.to_toml(folder.path()).as_bytes(),
        )?;
        Status::new(State::Running, 0, steps).write(folder)?;
        fit_all(folder, problem, &config, warnings, context)
    });
    result.map_err(|error| {
        if !folder.file(TRIES_FOLDER).exists() {
            return error;
        }
        let error = match error {
            Error::Interrupted { .. } => {
                let advice = format!(
                    "the networks are saved; go on with: unbraid fair fit --resume {}",
                    typed(folder.path())
                );
                context.monitor.warning(&advice);
                Error::Interrupted { saved: None }
            }
            error => error,
        };
        // On a full disk this fails too, and the first error is the one to report.
        let _ = Status::new(State::Interrupted, 0, steps)
            .because(&error)
            .write(folder);
        error
    })
}

fn fit_all(
    folder: &Folder,
    mut problem: Problem,
    config: &FitConfig,
    mut warnings: Vec<String>,
    context: &Context,
) -> Result<Fit> {
    let (table, problem) = (problem.table.take(), &problem);
    let (isa, known) = (hardware::isa()?, warnings.len());
    let [train, validation, test] = [&problem.train, &problem.validation, &problem.test];
    let rows = Rows {
        train: train.rows.nrows(),
        validation: validation.rows.nrows(),
        test: test.rows.nrows(),
    };
    context.monitor.status(&format!(
        "fitting on {} rows of {} dimensions, choosing on {} and testing on {}, in '{}'",
        rows.train,
        problem.standard.width(),
        rows.validation,
        rows.test,
        folder.path().display()
    ));
    let mut tries = tries::train(problem, config, folder.path(), isa, &mut warnings, context)?;
    context.warnings(&warnings[known..]);
    let (chosen, rule, embedder) =
        context.stage(Stage::Scoring, 0, config.methods.len() as u64, || {
            complete(&mut tries, problem, config, isa, context)?;
            let (chosen, rule) = select::settings(&mut tries, problem, config, isa);
            context.check_interrupt()?;
            let embedder = select::embedder(&chosen, problem, config, isa);
            Ok::<_, Error>((chosen, rule, embedder))
        })?;
    let best = select::winner(&chosen, rule).ok_or_else(|| {
        Error::Resources("every method diverged; start a new fit with a lower --set lr".into())
    })?;
    let name = |at: usize| chosen[at].result.name;
    let (winner, plain, embedder) = (
        name(best),
        select::plain(&chosen).map(name),
        embedder.map(name),
    );
    let shortfall = verdict::shortfall(&chosen[best].standing, rule, config.max_gap());
    let has_met_rule = shortfall.is_none();
    let guesswork = chosen[best]
        .result
        .test
        .guesswork("the winner's predictions");
    let test_rows = &chosen[best].result.test;
    let missed =
        shortfall.or_else(|| verdict::overshoot(test_rows, config.criterion(), config.max_gap()));
    for warning in missed.into_iter().chain(guesswork) {
        context.monitor.warning(&warning);
        warnings.push(warning);
    }

    let (mut methods, mut arrays) = (Vec::new(), Arrays::new());
    for Chosen {
        attempt, result, ..
    } in chosen
    {
        if attempt.method.kind == Kind::Latent {
            let log = attempt.folder.join(LOG);
            files::write(
                &folder.file(LOG),
                &fs::read(&log).map_err(Error::reading(&log))?,
            )?;
        }
        arrays.extend(arrays::prefixed(
            result.name,
            attempt.arrays.take().unwrap_or_default(),
        ));
        methods.push(result);
    }
    arrays.extend(problem.standard.store());
    if table.is_none() {
        arrays.extend(guide::fit(&arrays, problem, config.seed(), isa));
    }
    let record = ModelHeader {
        design: problem.design.clone(),
        methods: methods.iter().map(|method| method.name.into()).collect(),
        winner: winner.into(),
        embedder: embedder.map(String::from),
        table,
        columns: problem.columns.clone(),
        conversions: problem.standard.conversions.clone(),
        has_encoder: problem.run.is_some(),
    };
    (problem.run.iter()).try_for_each(|run| copy_encoder(run, folder.path()))?;
    let named = arrays.iter().map(|(name, array)| (name.clone(), array));
    tensors::write(&folder.file(MODEL), &record, named)?;

    // Reopen the model, so that the remaining results describe it exactly as it was stored.
    let model = Model::open(folder.path())?;
    let latent = model.fitted.iter().find_map(|(_, fitted)| fitted.latent());
    let mut fit = Fit {
        format: FORMAT,
        out: folder.path().to_owned(),
        report: folder.file(REPORT),
        target: problem.design.target.name.clone(),
        sensitive: problem.design.sensitive(),
        rows,
        width: model.width(),
        features: (model.features()).map(|all| all.into_iter().map(String::from).collect()),
        criterion: config.criterion().name(),
        max_gap: config.max_gap(),
        winner,
        plain,
        embedder,
        verdict: String::new(),
        latent: latent.map(|latent| evaluate::latent_space(latent, problem)),
        counterfactuals: model.judge_flips(test),
        methods,
        warnings,
    };
    fit.verdict = verdict::verdict(&fit, config.criterion(), has_met_rule);
    files::write_json(&folder.file(SCORES), &fit)?;
    files::write(&fit.report, document::page(&fit, &model, test)?.as_bytes())?;
    Status::new(State::Done, config.steps(), config.steps()).write(folder)?;
    // The checkpoints are no longer needed, and are several times the model's size. A failure to
    // remove one is harmless.
    (tries.iter()).for_each(|each| drop(fs::remove_file(each.folder.join(CHECKPOINT))));
    Ok(fit)
}

/// Fits the rest of every method, once the networks are trained.
fn complete(
    tries: &mut [Attempt],
    problem: &Problem,
    config: &FitConfig,
    isa: Isa,
    context: &Context,
) -> Result<()> {
    let done = AtomicU64::new(0);
    let methods = tries.par_chunk_by_mut(|a, b| a.method.name == b.method.name);
    methods.try_for_each(|tries| {
        classifiers::complete(tries, problem, config, isa, context)?;
        context.advance(done.fetch_add(1, SeqCst) + 1)
    })
}
