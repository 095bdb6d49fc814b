//! Training: from settings to a run folder.

mod budget;
mod early_stopping;
mod finish;
mod options;
pub mod recorder;
mod resume;
mod save;
mod session;
mod setup;
pub mod starts;

use unbraid_core::{Context, Error, Result};
use unbraid_learn::CUSTOM;
use unbraid_metrics::ScoreOptions;

use crate::config::keys::REG;
use crate::config::reading::encoding_setting;
use crate::config::{Config, layers};
use crate::folder::Folder;
pub use budget::step_time;
pub use finish::{finish, record_error};
pub use options::{ResumeOptions, Summary, TrainOptions};
pub use resume::resume;
pub use session::Results;
use session::start;
pub use setup::{check_feasible, new_trainer};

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
    layers.extend(options.preset.as_deref().map(layers::preset).transpose()?);
    layers.extend(options.config.as_deref().map(layers::file).transpose()?);
    layers.push(layers::given(
        &[options.settings.clone(), encoding_setting(context)].concat(),
    )?);
    if options.custom.is_some() {
        layers.push(layers::given(&[(REG.name.into(), CUSTOM.name.into())])?);
    }
    let mut config = Config::resolve(&layers, context)?;
    config.custom = options.custom.clone();
    ScoreOptions::of(&options.metrics).check()?;
    let results = Results::new(options.report, &options.metrics, options.show_rows);
    let folder = match (&options.out, options.or_resume) {
        (Some(path), true) => return finish(path, config, &results, None, context),
        (Some(path), false) => Folder::create(path, context)?,
        (None, false) => Folder::create_numbered(&default_folder(options, &config), context)?,
        (None, true) => {
            return Err(Error::Setting(
                "--or-resume needs the run's folder as --out".into(),
            ));
        }
    };
    start(folder, config, &results, None, context)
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
    let title = config.short_title();
    format!("runs/{stem}-{title}-seed{}", config.seed())
}
