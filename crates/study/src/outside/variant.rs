//! What defines a run that another program trains, and its file `outside.json`.

use std::collections::BTreeMap;
use std::path::Path;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use toml::Table;
use unbraid_core::files::{read_json, without_folder};
use unbraid_core::settings::{Key, Layer};
use unbraid_core::{Context, Error, Result};
use unbraid_learn::{Loader, Trainer};
use unbraid_run::config::Config;
use unbraid_run::config::keys::{DATA, FACTORS, METHOD};
use unbraid_run::config::reading::{ENCODING, FACTOR_KEYS, IMAGE_KEYS, TABLE_KEYS};

use super::template::Template;

/// The file that takes the place of `config.toml` in such a run's folder.
pub(crate) const RECORD: &str = "outside.json";
/// The codes of every sample, once the program has given them.
pub(super) const CODES: &str = "codes.npy";
/// The subfolder in which the program may keep its checkpoints.
pub(super) const WORK: &str = "work";

/// The settings that decide which rows training draws, and how often.
pub(super) const DRAWING_KEYS: [Key; 5] = [
    Loader::CORRELATE,
    Loader::SIGMA,
    Loader::HOLD_OUT,
    Loader::VALIDATION,
    Loader::SEPARATION,
];

/// The settings that decide which samples and factors there are.
pub(super) fn reading_keys() -> Vec<Key> {
    [
        &[DATA, FACTORS, ENCODING],
        FACTOR_KEYS,
        IMAGE_KEYS,
        TABLE_KEYS,
    ]
    .concat()
}

/// Whether the sweep applies the setting `name` to the data. It hands all others to the program.
pub(crate) fn is_about_data(name: &str) -> bool {
    (reading_keys().iter().chain(&DRAWING_KEYS)).any(|key| key.name == name)
}

/// Settings that open and draw the data as one of our runs with these `layers` would. Their method
/// only fills a place, and is never trained.
pub(crate) fn data_config(layers: &[Layer]) -> Result<Config> {
    let about_data = |layer: &Layer| {
        let mut values = layer.values.clone();
        values.retain(|name, _| is_about_data(name));
        Layer::new(layer.origin.clone(), values)
    };
    let unused = Table::from_iter([
        (METHOD.name.into(), "beta-vae".into()),
        (Trainer::STEPS.name.into(), 1.into()),
    ]);
    let layers = layers
        .iter()
        .map(about_data)
        .chain([Layer::new(String::new(), unused)]);
    Config::resolve(&Vec::from_iter(layers), &Context::default())
}

/// What trains a variant.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Program {
    /// `FILE.py:FUNCTION` or `MODULE:FUNCTION`.
    Python(String),
    /// Lines for a POSIX shell, with placeholders such as `{seed}`.
    Command(String),
}

impl Program {
    /// Its key in the sweep's file, and its value.
    fn entry(&self) -> (&'static str, &str) {
        match self {
            Self::Python(function) => ("python", function),
            Self::Command(line) => ("command", line),
        }
    }
}

/// All that decides the result of one such run.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct OutsideVariant {
    pub program: Program,
    /// The settings that the program gets.
    pub settings: Map<String, Value>,
    /// The settings of the data that are not at their defaults, as on a command line.
    pub data: BTreeMap<String, String>,
    pub seed: u64,
}

impl OutsideVariant {
    /// A variant on the data of `config`. Fails if the program cannot be called as it is written.
    pub fn new(program: Program, settings: Table, config: &Config) -> Result<Self> {
        let data = config
            .as_given()
            .into_iter()
            .filter(|(name, _)| is_about_data(name));
        let variant = Self {
            program,
            settings: settings
                .into_iter()
                .map(|(name, value)| (name, to_json(value)))
                .collect(),
            data: data.collect(),
            seed: 0,
        };
        if let Program::Command(line) = &variant.program {
            Template::new(line).check(&variant)?;
        }
        Ok(variant)
    }

    /// The setting that makes training draw some rows more often than others, if there is one. A
    /// program that ignored it would train on other data than its rivals.
    pub fn shift(&self) -> Option<&'static str> {
        let is_set = |name: &&str| {
            self.data
                .get(*name)
                .is_some_and(|text| !text.trim().is_empty())
        };
        [Loader::CORRELATE.name, Loader::HOLD_OUT.name]
            .into_iter()
            .find(is_set)
    }

    /// Whether the program never gets the seed or the setting `name`, although there is one.
    pub fn ignores(&self, name: &str) -> bool {
        let Program::Command(line) = &self.program else {
            return false;
        };
        let has = |placeholder| Template::new(line).names.contains(&placeholder);
        let is_setting = self.settings.contains_key(name);
        !has(name) && (name == Trainer::SEED.name || is_setting && !has("settings"))
    }

    /// Its data's name without the folder.
    pub fn data_name(&self) -> &str {
        let source = self.data.get(DATA.name).map_or("", String::as_str);
        let mut parts = source.rsplit(std::path::is_separator);
        parts.find(|part| !part.is_empty()).unwrap_or_default()
    }

    /// The program and all the settings as text, without the seed and the data's paths.
    pub fn as_text(&self) -> BTreeMap<String, String> {
        let mut all = self.identity();
        all.retain(|name, _| ![DATA.name, FACTORS.name, Trainer::SEED.name].contains(&&**name));
        all
    }

    /// Everything that shapes the result. Files go by their names, since they may have moved.
    pub fn identity(&self) -> BTreeMap<String, String> {
        let (kind, program) = self.program.entry();
        let own = (self.settings.iter()).map(|(name, value)| (name.clone(), text(value)));
        let data = (self.data.iter())
            .map(|(name, value)| (name.clone(), without_folder(value).to_owned()));
        let rest = [
            (kind, program.to_owned()),
            (Trainer::SEED.name, self.seed.to_string()),
        ];
        own.chain(data)
            .chain(rest.map(|(name, value)| (name.to_owned(), value)))
            .collect()
    }
}

fn to_json(value: toml::Value) -> Value {
    match value {
        toml::Value::Datetime(time) => time.to_string().into(),
        // JSON has no number for these.
        toml::Value::Float(number) if !number.is_finite() => number.to_string().into(),
        toml::Value::Array(items) => items.into_iter().map(to_json).collect(),
        toml::Value::Table(table) => table
            .into_iter()
            .map(|(name, value)| (name, to_json(value)))
            .collect(),
        plain => serde_json::to_value(plain).expect("text, a number or a truth value"),
    }
}

/// A setting as a command gets it. `2` and `2.0` give the same text, and a list gives JSON.
pub(super) fn text(value: &Value) -> String {
    match value {
        Value::String(text) => text.clone(),
        Value::Number(number) if number.is_f64() => number.as_f64().unwrap_or_default().to_string(),
        other => other.to_string(),
    }
}

/// The contents of [`RECORD`].
#[derive(Serialize, Deserialize)]
pub(crate) struct Record {
    pub format: u64,
    pub variant: OutsideVariant,
    /// The fingerprint of the data that the run began on.
    pub fingerprint: String,
}

impl Record {
    /// The record in the folder `run`, if there is one.
    pub fn read(run: &Path) -> Result<Option<Self>> {
        read_json(
            &run.join(RECORD),
            "delete the run's folder, and run its sweep again",
        )
    }

    /// The record in the folder `run`, if its program has left codes or files of its own. Until
    /// then nothing can be lost, and a mistake in the variant may be corrected.
    pub fn of_begun(run: &Path) -> Result<Option<Self>> {
        let has_work = run
            .join(WORK)
            .read_dir()
            .is_ok_and(|mut files| files.next().is_some());
        match has_work || run.join(CODES).exists() {
            true => Self::read(run),
            false => Ok(None),
        }
    }

    /// Refuses to take the run in the folder `run` for one of `variant`.
    pub fn check_same(&self, variant: &OutsideVariant, run: &Path) -> Result<()> {
        let (now, then) = (variant.identity(), self.variant.identity());
        let mut names = now.keys().chain(then.keys());
        let Some(name) = names.find(|&name| now.get(name) != then.get(name)) else {
            return Ok(());
        };
        let [now, then] = [&now, &then].map(|all| {
            all.get(name)
                .map_or("unset".into(), |text| format!("'{text}'"))
        });
        Err(Error::Setting(format!(
            "'{}' holds a run whose {name} is {then}, not {now}; delete that folder, rename the \
             variant, or choose another --out",
            run.display()
        )))
    }
}
