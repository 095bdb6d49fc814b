//! Reads one run's settings, status and scores, without opening its model.

use std::collections::BTreeMap;

use unbraid_core::files::read_json;
use unbraid_core::run_files::{CONFIG, ERROR, LOG, SCORES, STATUS};
use unbraid_core::{Context, Error, Result};
use unbraid_learn::Trainer;
use unbraid_run::config::Config;
use unbraid_run::config::keys::{DATA, FACTORS, REG};
use unbraid_run::evaluation::EVALUATIONS;
use unbraid_run::folder;
use unbraid_run::folder::log::final_losses;
use unbraid_run::folder::scores::StoredScores;
use unbraid_run::folder::status::{State, Status};

use super::find::Location;
use super::{ComparedRun, ComparedState};

/// Larger values would overflow when squared.
const LARGEST: f64 = 1e100;

/// A run, and what is needed to put it in a group.
pub(super) struct FoundRun {
    pub place: Location,
    pub run: ComparedRun,
    /// Its data's name without the folder.
    pub data: String,
    /// Why it is damaged.
    pub damage: Option<Error>,
}

pub(super) fn run(place: Location) -> FoundRun {
    let mut run = ComparedRun {
        path: place.path.clone(),
        seed: place.listed.as_ref().map_or(0, |(_, entry)| entry.seed),
        state: ComparedState::Damaged,
        fingerprint: None,
        values: BTreeMap::new(),
        diagnosis: Vec::new(),
        settings: BTreeMap::new(),
        factors: None,
    };
    let mut data = String::new();
    let damage = fill(&mut run, &mut data).err();
    FoundRun {
        place,
        run,
        data,
        damage,
    }
}

/// The state is set last, so that an error leaves the run damaged and without values.
fn fill(run: &mut ComparedRun, data: &mut String) -> Result<()> {
    let path = &run.path;
    let has_begun = [CONFIG, STATUS].iter().any(|name| path.join(name).exists());
    if has_begun {
        let config = Config::read(&folder::require(path, CONFIG)?, &Context::default())?;
        *data = config.data_name().to_owned();
        run.seed = config.seed();
        run.settings = settings(&config);
        run.fingerprint = config.fingerprint;
    }
    let status: Option<Status> = read_json(&path.join(STATUS), "resume the run to write it again")?;
    run.state = match status.map(|status| status.state) {
        Some(State::Done) if path.join(ERROR).exists() && !path.join(SCORES).exists() => {
            ComparedState::Failed
        }
        Some(State::Done) => {
            let advice = "write it again with `unbraid report`";
            let log = path.join(LOG);
            run.values = final_losses(&log).map_err(Error::reading(&log))?;
            for family in EVALUATIONS {
                let stored = StoredScores::read(&path.join(family.file), advice)?;
                run.values
                    .extend(stored.iter().flat_map(StoredScores::values));
            }
            if let Some(scores) = StoredScores::read(&path.join(SCORES), advice)? {
                run.values.extend(scores.values());
                run.factors = Some(scores.factor_names());
                run.diagnosis = scores.diagnosis;
            }
            run.values.retain(|_, value| value.abs() < LARGEST);
            ComparedState::Done
        }
        Some(State::Diverged) => ComparedState::Diverged,
        _ if path.join(ERROR).exists() => ComparedState::Failed,
        _ if has_begun => ComparedState::Unfinished,
        _ => ComparedState::Missing,
    };
    Ok(())
}

/// The settings that can make one group differ from another.
fn settings(config: &Config) -> BTreeMap<String, String> {
    let incidental = [DATA, FACTORS, Trainer::SEED, Trainer::CHECKPOINT_EVERY].map(|key| key.name);
    let mut settings = BTreeMap::from([(REG.name.to_owned(), "none".to_owned())]);
    let table = config.settings.table().iter();
    for (name, value) in table.filter(|(name, _)| !incidental.contains(&name.as_str())) {
        let text = match value {
            toml::Value::String(text) => text.clone(),
            toml::Value::Float(number) => number.to_string(),
            other => other.to_string(),
        };
        settings.insert(name.clone(), text);
    }
    settings
}
