//! What one run's small files say of it. The model is not opened.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, ErrorKind, Read, Seek, SeekFrom};
use std::path::Path;

use serde::Deserialize;
use unbraid_core::files::read_json;
use unbraid_core::run_files::{CONFIG, ERROR, LOG, SCORES, STATUS};
use unbraid_core::{Context, Error, Result};
use unbraid_learn::Trainer;
use unbraid_run::config::Config;
use unbraid_run::config::keys::{DATA, FACTORS, REG};
use unbraid_run::evaluation::EVALUATIONS;
use unbraid_run::folder;
use unbraid_run::folder::log::Line;
use unbraid_run::folder::scores::StoredScores;

use super::find::Location;
use super::{ComparedRun, ComparedState};

/// The final losses are means over this many steps, as in the summary of training.
const FINAL_STEPS: u64 = 100;

/// Room for those steps' lines, several times over.
const TAIL_BYTES: u64 = 16 << 10;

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

#[derive(Deserialize)]
struct Status {
    state: String,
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
    run.state = match status.as_ref().map(|status| status.state.as_str()) {
        Some("done") if path.join(ERROR).exists() && !path.join(SCORES).exists() => {
            ComparedState::Failed
        }
        Some("done") => {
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
        Some("diverged") => ComparedState::Diverged,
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

/// Each term's mean over the last steps. A long run's log has megabytes, so only its tail is read.
fn final_losses(log: &Path) -> io::Result<BTreeMap<String, f64>> {
    let mut file = match File::open(log) {
        Err(cause) if cause.kind() == ErrorKind::NotFound => return Ok(BTreeMap::new()),
        file => file?,
    };
    let mut tail = Vec::new();
    file.seek(SeekFrom::Start(
        file.metadata()?.len().saturating_sub(TAIL_BYTES),
    ))?;
    file.take(TAIL_BYTES).read_to_end(&mut tail)?;
    let lines = tail.rsplit(|&byte| byte == b'\n');
    let mut lines = lines
        .filter_map(|line| serde_json::from_slice::<Line>(line).ok())
        .peekable();
    let start = lines
        .peek()
        .map_or(0, |last| last.step.saturating_sub(FINAL_STEPS));
    let mut sums: BTreeMap<String, [f64; 2]> = BTreeMap::new();
    while let Some(line) = lines.next_if(|line| line.step > start) {
        // A line is the mean of the steps since the one before, which are fewer at a run's end.
        let since = lines.peek().map_or(start, |before| before.step.max(start));
        let steps = line.step.saturating_sub(since) as f64;
        for (name, value) in line.losses.iter() {
            let [sum, count] = sums.entry(name.to_owned()).or_default();
            (*sum, *count) = (*sum + steps * value, *count + steps);
        }
    }
    Ok(sums
        .into_iter()
        .map(|(name, [sum, count])| (name, sum / count))
        .collect())
}
