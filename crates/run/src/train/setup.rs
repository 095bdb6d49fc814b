//! Builds the trainer of a run, if the run can be trained.

use unbraid_core::{Error, Result};
use unbraid_data::Dataset;
use unbraid_learn::{Arrays, CUSTOM, CustomTerm, Isa, Loader, ModelConfig, Trainer};

use crate::config::Config;

/// A trainer at step 0, on the CPU. `weights` replace the initial ones.
pub fn new_trainer<'a>(
    config: &'a Config,
    custom: Option<CustomTerm>,
    weights: Option<Arrays>,
    data: &'a dyn Dataset,
    isa: Isa,
) -> Result<Trainer<'a>> {
    Ok(trainer_on(
        config,
        custom,
        weights,
        config.loader(data)?,
        isa,
    ))
}

/// Like [`new_trainer`], on the batches of `loader`.
pub(super) fn trainer_on<'a>(
    config: &'a Config,
    custom: Option<CustomTerm>,
    weights: Option<Arrays>,
    loader: Loader<'a>,
    isa: Isa,
) -> Trainer<'a> {
    let mut method = (config.method.build)(&ModelConfig {
        custom,
        ..ModelConfig::for_training(&config.settings, &loader, isa)
    });
    if let Some(weights) = weights {
        (method.load_weights(&weights)).expect("weights of the same model");
    }
    Trainer::new(method, loader, &config.settings)
}

/// Checks that a custom regulariser has its function, and that the model fits in memory, since a
/// failed allocation would abort the process. Returns the number of parameters, and the bytes that
/// training needs.
pub fn check_feasible(config: &Config, data: &dyn Dataset, isa: Isa) -> Result<(usize, f64)> {
    if config.regularisers().any(|info| info.name == CUSTOM.name) != config.custom.is_some() {
        return Err(Error::Setting(match config.custom {
            Some(_) => {
                "the run began without a custom regulariser; leave it out, or start a new run"
                    .into()
            }
            None => {
                "the regulariser 'custom' needs its function; give it from Rust or Python, or in a \
                 sweep's file as custom.function = \"losses.py:name\""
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
    // Without this, the compiler would remove the unused allocation.
    std::hint::black_box(&trial);
    reserved.map(|()| (size.parameters, bytes)).map_err(|_| {
        Error::Resources(format!(
            "training needs about {:.0} GB of memory, more than there is; \
             lower batch_size, image_size, width, hidden or latents",
            bytes / 1e9
        ))
    })
}
