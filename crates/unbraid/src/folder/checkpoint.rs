//! `checkpoint.safetensors`: all that an exact resume needs.

use std::path::Path;

use serde::{Deserialize, Serialize};
use toml::Table;
use unbraid_learn::settings::Key;
use unbraid_learn::{Arrays, Checkpoint, Isa, Trainer};

use super::tensors;
use crate::config::Config;
use crate::config::keys::{BUDGET, DATA, FACTORS};
use crate::{Context, Error, Result};

const REMEDY: &str = "restore it from a copy, or repeat the run in a new folder with --config";
const WEIGHTS: &str = "model.";
const STATE: &str = "optimiser.";

/// Settings that may change between a checkpoint and its resume.
const FREE: [Key; 7] = [
    DATA,
    FACTORS,
    BUDGET,
    Trainer::STEPS,
    Trainer::LR,
    Trainer::LR_DECAY,
    Trainer::CHECKPOINT_EVERY,
];

#[derive(Serialize, Deserialize)]
struct Record {
    /// All but the free ones. They tell this run's checkpoint from another's of the same shapes.
    settings: Table,
    fingerprint: Option<String>,
    lr: f64,
    step: u64,
    kernels: String,
    recent: Vec<Vec<f64>>,
}

fn fixed_settings(config: &Config) -> Table {
    let mut settings = config.settings.table().clone();
    settings.retain(|name, _| FREE.iter().all(|key| key.name != name));
    settings
}

pub(crate) fn write(path: &Path, config: &Config, isa: Isa, checkpoint: &Checkpoint) -> Result<()> {
    let record = Record {
        settings: fixed_settings(config),
        fingerprint: config.fingerprint.clone(),
        lr: config.settings.number(Trainer::LR),
        step: checkpoint.step,
        kernels: isa.name().into(),
        recent: checkpoint.recent.clone(),
    };
    let parts = [(WEIGHTS, &checkpoint.weights), (STATE, &checkpoint.state)];
    let arrays = parts.into_iter().flat_map(|(prefix, arrays)| {
        arrays
            .iter()
            .map(move |(name, array)| (format!("{prefix}{name}"), array))
    });
    tensors::write(path, &record, arrays)
}

/// Puts `trainer` where the checkpoint at `path` left off.
pub(crate) fn restore(
    path: &Path,
    config: &Config,
    isa: Isa,
    trainer: &mut Trainer,
    context: &Context,
) -> Result<()> {
    let (record, arrays): (Record, _) = tensors::read(path, REMEDY)?;
    let mismatched = |detail: String| Error::Damaged {
        path: path.to_owned(),
        detail: format!(
            "{detail}, so it belongs to another run or config.toml was changed; {REMEDY}"
        ),
    };
    let settings = config.settings.table();
    if let Some((name, value)) = record
        .settings
        .iter()
        .find(|&(name, value)| settings.get(name) != Some(value))
    {
        return Err(mismatched(format!("it was trained with {name} = {value}")));
    }
    if record.fingerprint != config.fingerprint {
        return Err(mismatched("it was trained on other images".into()));
    }
    let lr = config.settings.number(Trainer::LR);
    if record.lr != lr {
        context.monitor.warning(&format!(
            "lr changes from {} to {lr} at step {}, so config.toml alone will not repeat this run",
            record.lr, record.step
        ));
    }
    if record.kernels != isa.name() && record.step < config.steps() {
        context.monitor.note(&format!(
            "the run began on {} kernels and goes on with {}, which round differently",
            record.kernels,
            isa.name()
        ));
    }
    let part = |prefix| -> Arrays {
        let own = arrays.iter().filter_map(|(name, array)| {
            Some((name.strip_prefix(prefix)?.to_owned(), array.clone()))
        });
        own.collect()
    };
    let checkpoint = Checkpoint {
        step: record.step,
        weights: part(WEIGHTS),
        state: part(STATE),
        recent: record.recent,
    };
    trainer
        .restore(&checkpoint)
        .map_err(|error| mismatched(error.to_string()))
}
