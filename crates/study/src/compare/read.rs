//! Reads one run's settings, status and scores, without opening its model.

use std::collections::BTreeMap;
use std::path::PathBuf;

use unbraid_core::files::read_json;
use unbraid_core::run_files::{CONFIG, ERROR, LOG, SCORES, STATUS};
use unbraid_core::{Context, Error, Result};
use unbraid_learn::{COLUMN_WEIGHT, Trainer};
use unbraid_run::config::Config;
use unbraid_run::config::keys::{DATA, FACTORS, REG};
use unbraid_run::evaluation::EVALUATIONS;
use unbraid_run::folder;
use unbraid_run::folder::log::final_losses;
use unbraid_run::folder::manifest::ListedRun;
use unbraid_run::folder::scores::StoredScores;
use unbraid_run::folder::status::{State, Status};

use super::find::Location;
use super::imported::Imported;
use super::measures::RECONSTRUCTION;
use super::record::Origin;
use super::{ComparedRun, ComparedState};
use crate::outside::Record;

/// Larger values would overflow when squared.
const LARGEST: f64 = 1e100;

/// A run, and what is needed to put it in a group.
pub(super) struct FoundRun {
    /// The folder of the sweep that lists it, and its entry there.
    pub listed: Option<(PathBuf, ListedRun)>,
    /// The name of its group, if it is only a file of scores or scores in memory.
    pub name: Option<String>,
    pub run: ComparedRun,
    /// Its data's name without the folder.
    pub data: String,
    /// Why it is damaged.
    pub damage: Option<Error>,
}

pub(super) fn run(place: Location) -> FoundRun {
    let mut run = ComparedRun {
        path: place.path,
        seed: place.listed.as_ref().map_or(0, |(_, entry)| entry.seed),
        state: ComparedState::Damaged,
        fingerprint: None,
        values: BTreeMap::new(),
        diagnosis: Vec::new(),
        settings: BTreeMap::new(),
        factors: None,
        origin: Origin::Trained,
        rows: None,
        protocol: None,
    };
    let name = (place.imported.as_ref()).map(|imported| imported.name.clone());
    let mut data = String::new();
    let filled = match place.imported {
        Some(imported) => fill_imported(&mut run, imported),
        None => fill(&mut run, &mut data),
    };
    run.values.retain(|_, value| value.abs() < LARGEST);
    FoundRun {
        listed: place.listed,
        name,
        run,
        data,
        damage: filled.err(),
    }
}

fn fill_imported(run: &mut ComparedRun, imported: Imported) -> Result<()> {
    let has_seed = imported.seed.is_some();
    (run.origin, run.seed) = (Origin::Imported { has_seed }, imported.seed.unwrap_or(0));
    add_scores(run, imported.scores?);
    run.fingerprint = (run.protocol.as_ref()).and_then(|protocol| protocol.data.clone());
    run.state = ComparedState::Done;
    Ok(())
}

fn add_scores(run: &mut ComparedRun, scores: StoredScores) {
    run.values.extend(scores.values());
    run.factors = Some(scores.factor_names());
    (run.rows, run.protocol) = (scores.rows, scores.protocol);
    run.diagnosis = scores.diagnosis;
}

impl ComparedRun {
    fn is_on_table(&self) -> bool {
        (self.fingerprint.as_deref()).is_some_and(unbraid_data::is_fingerprint_of_table)
    }
}

/// The state is set last, so that an error leaves the run damaged.
fn fill(run: &mut ComparedRun, data: &mut String) -> Result<()> {
    let path = &run.path.clone();
    let has_begun = [CONFIG, STATUS].iter().any(|name| path.join(name).exists());
    if let Some(Record {
        variant,
        fingerprint,
        ..
    }) = Record::read(path)?
    {
        *data = variant.data_name().to_owned();
        (run.origin, run.seed) = (Origin::Outside, variant.seed);
        run.settings = variant.as_text();
        run.fingerprint = Some(fingerprint);
    } else if has_begun {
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
            let mut values = final_losses(&log).map_err(Error::reading(&log))?;
            // A table's logged loss includes this weight, in which runs may differ.
            let weight = (run.settings.get(COLUMN_WEIGHT.name)).filter(|_| run.is_on_table());
            if let Some((loss, weight)) = values.get_mut(RECONSTRUCTION).zip(weight) {
                *loss /= weight.parse().unwrap_or(1.0);
            }
            for family in EVALUATIONS {
                let stored = StoredScores::read(&path.join(family.file), advice)?;
                values.extend(stored.iter().flat_map(StoredScores::values));
            }
            let scores = StoredScores::read(&path.join(SCORES), advice)?;
            run.values = values;
            if let Some(scores) = scores {
                add_scores(run, scores);
            }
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
