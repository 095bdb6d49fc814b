//! `checkpoint.safetensors`: all that an exact resume needs.

use std::hash::Hasher;
use std::path::Path;

use serde::{Deserialize, Serialize};
use toml::{Table, Value};
use unbraid_core::settings::{Key, Settings};
use unbraid_core::{Context, Error, Result};
use unbraid_learn::{Arrays, Checkpoint, Learner, Trainer};

use super::tensors;
use crate::config::Config;
use crate::config::keys::{BUDGET, DATA, FACTORS, PRECISION};
use crate::config::migrate::value_in_format_1;
use crate::config::reading::{ENCODING, FACTOR_KEYS};
use crate::hardware::Hardware;

const REMEDY: &str = "restore it from a copy, or repeat the run in a new folder with --config";
const WEIGHTS: &str = "model.";
const STATE: &str = "optimiser.";

/// Settings that may change between a checkpoint and its resume.
const FREE: [Key; 9] = [
    DATA,
    FACTORS,
    ENCODING,
    BUDGET,
    PRECISION,
    Trainer::STEPS,
    Trainer::LR,
    Trainer::LR_DECAY,
    Trainer::CHECKPOINT_EVERY,
];

/// The settings and data that a checkpoint was trained with. They keep it from being restored into
/// another run with the same shapes.
#[derive(Clone, Serialize, Deserialize)]
pub struct CheckpointMetadata {
    /// The settings that must not change on resume.
    settings: Table,
    fingerprint: Option<String>,
    /// A checksum of the factors, if training uses them.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    factors: Option<u64>,
    lr: Value,
    /// The method's settings that may change on resume.
    #[serde(default, skip_serializing_if = "Table::is_empty")]
    tuning: Table,
    kernels: String,
}

impl CheckpointMetadata {
    /// The metadata of a run of `config`.
    pub fn new(config: &Config, trainer: &Trainer, hardware: Hardware) -> Self {
        let mut hasher = crc32c::Crc32cHasher::default();
        let uses_factors = trainer.loader().hash_factors(&mut hasher);
        Self {
            factors: uses_factors.then(|| hasher.finish()),
            ..Self::of(
                &config.settings,
                &config.keys(),
                config.fingerprint.clone(),
                hardware,
            )
        }
    }

    /// Like [`Self::new`], but without a checksum of the factors, for a fingerprint that covers
    /// them already.
    pub fn of(
        settings: &Settings,
        keys: &[Key],
        fingerprint: Option<String>,
        hardware: Hardware,
    ) -> Self {
        let mut settings = settings.table().clone();
        let lr = settings[Trainer::LR.name].clone();
        let mut tuning = settings.clone();
        tuning.retain(|name, _| {
            keys.iter()
                .any(|key| key.is_adjustable_on_resume && key.name == name)
        });
        settings.retain(|name, _| {
            (FREE.iter().chain(FACTOR_KEYS)).all(|key| key.name != name)
                && !tuning.contains_key(name)
        });
        Self {
            settings,
            fingerprint,
            factors: None,
            lr,
            tuning,
            kernels: hardware.name().into(),
        }
    }
}

#[derive(Serialize, Deserialize)]
struct Record {
    #[serde(flatten)]
    metadata: CheckpointMetadata,
    step: u64,
    recent: Vec<Vec<f64>>,
}

pub(crate) fn write(
    path: &Path,
    metadata: &CheckpointMetadata,
    checkpoint: &Checkpoint,
) -> Result<()> {
    let record = Record {
        metadata: metadata.clone(),
        step: checkpoint.step,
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
    hardware: Hardware,
    trainer: &mut Trainer,
    context: &Context,
) -> Result<()> {
    let now = CheckpointMetadata::new(config, trainer, hardware);
    let (then, checkpoint) = read(path, &now)?;
    let mismatched = |detail: String| mismatched(path, &detail);
    // A setting that is newer than the checkpoint must have the value that gives the old behaviour.
    let is_added = |key: &&Key| {
        let mut own = config.method.where_not_stored.iter();
        let own = own
            .find(|(name, _)| *name == key.name)
            .and_then(|&(_, text)| key.accept(&text.into()).ok());
        let former = own.or(value_in_format_1(**key)).or(key.default());
        let value = now.settings.get(key.name);
        value.is_some() && value != former.as_ref() && !then.settings.contains_key(key.name)
    };
    if let Some(key) = config.keys().iter().find(is_added) {
        return Err(mismatched(format!("it was trained without '{}'", key.name)));
    }
    if then.factors != now.factors {
        return Err(Error::Data(
            "this run trains on its factors, and these are not the ones that it began on; \
             to score it on others, run: unbraid score RUN FACTORS"
                .into(),
        ));
    }
    let tuned = (then.tuning.iter())
        .filter_map(|(name, before)| Some((name.as_str(), before, now.tuning.get(name)?)));
    for (name, before, after) in tuned.chain([(Trainer::LR.name, &then.lr, &now.lr)]) {
        if before != after {
            context.monitor.warning(&format!(
                "{name} changes from {before} to {after} at step {}, so config.toml alone will not repeat this run",
                checkpoint.step
            ));
        }
    }
    if then.kernels != now.kernels && checkpoint.step < config.steps() {
        match &*then.kernels {
            "gpu" => (context.monitor)
                .warning("the run leaves the GPU for the CPU; add --device gpu to keep it there"),
            last => context.monitor.note(&format!(
                "the run was last on {last} kernels and goes on with {}, which round differently",
                now.kernels
            )),
        }
    }
    trainer
        .restore(&checkpoint)
        .map_err(|error| mismatched(error.to_string()))
}

/// Like [`restore`], for any learner. `now` is the metadata that the checkpoint must match.
pub fn restore_same(
    path: &Path,
    now: &CheckpointMetadata,
    trainer: &mut Trainer<impl Learner>,
) -> Result<()> {
    let restored = trainer.restore(&read(path, now)?.1);
    restored.map_err(|error| mismatched(path, &error.to_string()))
}

/// Refuses a checkpoint whose settings or data differ from those of `now`.
fn read(path: &Path, now: &CheckpointMetadata) -> Result<(CheckpointMetadata, Checkpoint)> {
    let (record, arrays): (Record, _) = tensors::read(path, REMEDY)?;
    let then = record.metadata;
    let differs = |&(name, value): &(&String, &Value)| now.settings.get(name) != Some(value);
    if let Some((name, value)) = then.settings.iter().find(differs) {
        return Err(mismatched(
            path,
            &format!("it was trained with {name} = {value}"),
        ));
    }
    if then.fingerprint != now.fingerprint {
        return Err(mismatched(path, "it was trained on other data"));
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
    Ok((then, checkpoint))
}

fn mismatched(path: &Path, detail: &str) -> Error {
    Error::Damaged {
        path: path.to_owned(),
        detail: format!(
            "{detail}, so it belongs to another run or config.toml was changed; undo that change, or {REMEDY}"
        ),
    }
}
