//! `checkpoint.safetensors`: all that an exact resume needs.

use std::path::Path;

use serde::{Deserialize, Serialize};
use unbraid_learn::{Arrays, Checkpoint, Isa, Trainer};

use super::tensors;
use crate::config::Config;
use crate::{Context, Error, Result};

const REMEDY: &str = "restore it from a copy, or remove it to train again from step 0";
const WEIGHTS: &str = "model.";
const STATE: &str = "optimiser.";

#[derive(Serialize, Deserialize)]
struct Record {
    run: Identity,
    step: u64,
    kernels: String,
    recent: Vec<Vec<f64>>,
}

/// Tells this run's checkpoint from another's whose arrays have the same shapes.
#[derive(Serialize, Deserialize, PartialEq)]
struct Identity {
    method: String,
    seed: u64,
    fingerprint: Option<String>,
}

impl Identity {
    fn of(config: &Config) -> Self {
        Self {
            method: config.method.name.into(),
            seed: config.seed(),
            fingerprint: config.fingerprint.clone(),
        }
    }
}

pub(crate) fn write(path: &Path, config: &Config, isa: Isa, checkpoint: &Checkpoint) -> Result<()> {
    let record = Record {
        run: Identity::of(config),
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
    if record.run != Identity::of(config) {
        return Err(mismatched(
            "its method, seed or data is not that of config.toml".into(),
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
