//! A fit's settings: defaults, then a file, then those given directly.

use std::path::Path;

use toml::Table;
use unbraid_core::run_files::FAIR_KIND;
use unbraid_core::settings::{Key, Layer, Settings, key_row, places, row, stored_toml};
use unbraid_core::suggest::unknown;
use unbraid_core::{Error, Result};
use unbraid_data::{absolute_source, is_built_in};
use unbraid_learn::Trainer;
use unbraid_learn::fair::{LATENT_KEYS, SAMPLING, TEMPERATURE, VIEW_NOISE};
use unbraid_run::config::reading::{CATEGORICAL, ENCODING, IGNORE, PAIRING, UNMATCHED};

use crate::measure::Criterion;
use crate::model::{METHODS, Method};

pub const EMBEDDINGS: Key = Key::text(
    "embeddings",
    "a table of records or embeddings, or a run folder",
);
pub const LABELS: Key = Key::text("labels", "a table with the target and the attributes");
pub const DATA: Key = Key::text(
    "data",
    "what the run encodes, in place of its training data",
);
pub const TEST: Key = Key::text("test", "the test rows, in the form of the training rows");
pub const TEST_LABELS: Key = Key::text("test_labels", "the labels of the test rows");
pub const TARGET: Key = Key::text("target", "the column to predict");
pub const SENSITIVE: Key = Key::text("sensitive", "the columns to be fair across");
pub const ID: Key = Key::text("id", "the column to join embeddings and labels on");
pub const GROUP: Key = Key::text("group", "a column whose equal values stay in one split");
const FITTED: Key = Key::text(
    "methods",
    "the methods to fit, or all [those that suit the data]",
);
const CRITERION: Key = Key::choice(
    "criterion",
    &Criterion::NAMES,
    "what is to be equal between the groups",
);
const MAX_GAP: Key = Key::number(
    "max_gap",
    0.03,
    [0.0, 1.0],
    "the bound on the criterion's gap",
);
pub const INPUT: Key = Key::choice(
    "input",
    &["auto", "table", "embeddings"],
    "a table may have text, dates and missing values; embeddings are only numbers",
);
pub const ATTRIBUTE: Key = Key::choice(
    "attribute",
    &["hidden", "feature"],
    "whether a table's sensitive columns are among the features",
);
pub const AIM: Key = Key::number(
    "aim",
    0.7,
    [0.0, 1.0],
    "the share of max_gap that a cut aims at, which leaves room for new rows",
);
pub const TREE_RATE: Key = Key::number(
    "tree_rate",
    0.1,
    [0.001, 1.0],
    "the learning rate of boosted trees",
);
const PRESET: Key = Key::choice(
    "preset",
    &["default", "paper"],
    "paper gives fair-latent its paper's uniform sampling",
);
pub const TRIES: Key = Key::integer(
    "tries",
    Some(3),
    [1, 5],
    "values of lambda_di, c, temperature or aim that each method tries; the first is the one set",
);
pub const VALIDATION_SHARE: Key = Key::number(
    "validation_share",
    0.2,
    [0.01, 0.5],
    "share of the rows used to choose among the tries and the methods",
);
pub const TEST_SHARE: Key = Key::number(
    "test_share",
    0.2,
    [0.01, 0.4],
    "share of the rows to test on, if there is no --test",
);
pub const COMPONENTS: Key = Key::integer(
    "components",
    Some(128),
    [2, 4096],
    "the flow takes at most this many principal components, and leaves the others as they are",
);
pub const SENSITIVE_BLOCKS: Key = Key::choice(
    "sensitive_blocks",
    &["combined", "separate"],
    "one block of coordinates for all attributes, or one for each",
);
pub const C: Key = Key::number("c", 1.0, [1e-8, 1e8], "inverse of the probes' L2 penalty");

pub const SEPARATION: Key = Key::choice(
    "separation",
    &["strict", "loose"],
    "strict keeps copies of a row in one split, and tests on no label that the run trained on",
);
pub const CONVERSION: Key = Key::choice(
    "conversion",
    &["auto", "none"],
    "auto gives a code such as -9999 an indicator, and keeps the digits of large values",
);
pub const MISSING_GROUP: Key = Key::choice(
    "missing_group",
    &["keep", "drop"],
    "whether rows that lack a sensitive attribute are a group of their own, or are left out",
);

/// The values that read and split rows, and choose settings, as a fit of format 1 did.
const FIT_IN_FORMAT_1: &[(&str, &str)] = &[
    (SEPARATION.name, "loose"),
    (CONVERSION.name, "none"),
    (MISSING_GROUP.name, "drop"),
    (PAIRING.name, "loose"),
    (INPUT.name, "embeddings"),
    (CRITERION.name, "worst-group-accuracy"),
    (MAX_GAP.name, "0"),
];

/// These two replace the trainer's keys of the same names, because a fit needs other defaults than
/// an autoencoder.
const STEPS: Key = Key::integer(
    Trainer::STEPS.name,
    Some(1000),
    [1, 1_000_000_000],
    "training steps of each network",
);
const BATCH_SIZE: Key = Key::integer(
    Trainer::BATCH_SIZE.name,
    Some(128),
    [4, 4096],
    "rows in a step",
);

const SOURCES: [Key; 5] = [EMBEDDINGS, LABELS, DATA, TEST, TEST_LABELS];

fn keys() -> Vec<Key> {
    [
        &SOURCES[..],
        &[
            TARGET,
            SENSITIVE,
            MISSING_GROUP,
            ENCODING,
            ID,
            UNMATCHED,
            PAIRING,
        ],
        &[INPUT, ATTRIBUTE, IGNORE, CATEGORICAL],
        &[GROUP, FITTED, PRESET, CRITERION, MAX_GAP, TRIES],
        &[VALIDATION_SHARE, TEST_SHARE, SEPARATION, CONVERSION],
        &[STEPS, BATCH_SIZE],
        &[Trainer::SEED, Trainer::LR, Trainer::LR_DECAY],
        &[Trainer::CHECKPOINT_EVERY, COMPONENTS, SENSITIVE_BLOCKS],
        LATENT_KEYS,
        &[C, TEMPERATURE, VIEW_NOISE, AIM, TREE_RATE],
    ]
    .concat()
}

/// The methods of a fit, and every setting with its default, as text for a person to read.
pub fn settings_help() -> String {
    let mut lines = vec!["Methods:".to_owned()];
    lines.extend(
        METHODS
            .iter()
            .map(|method| row(method.name, method.summary)),
    );
    lines.push("\nSettings, for --set and --config:".into());
    lines.extend(keys().iter().map(key_row));
    lines.join("\n")
}

pub struct FitConfig {
    pub settings: Settings,
    pub methods: Vec<&'static Method>,
    /// The fingerprint of the data, if the settings come from a stored fit.
    pub fingerprint: Option<String>,
}

impl FitConfig {
    pub fn resolve(file: Option<&Path>, given: &[(String, String)]) -> Result<Self> {
        let mut layers = [
            file.map(stored).transpose()?.unwrap_or_default(),
            Layer::given(given),
        ];
        // If new embeddings are given, drop the file's other sources, which belong to the old ones.
        if layers[1].values.contains_key(EMBEDDINGS.name) {
            (layers[0].values).retain(|name, _| SOURCES.iter().all(|key| key.name != name));
            layers[0].fingerprint = None;
        }
        for layer in &mut layers {
            if layer.values.get(PRESET.name) == Some(&"paper".into()) {
                layer
                    .values
                    .entry(SAMPLING.name)
                    .or_insert("uniform".into());
            }
        }
        let mut settings = Settings::resolve(&keys(), &layers)?;
        for key in SOURCES {
            if let Some(source) = settings.text(key).map(absolute_source) {
                settings.set(key, &source.into())?;
            }
        }
        let config = Self {
            methods: methods(&settings)?,
            fingerprint: layers[0].fingerprint.take().filter(|text| !text.is_empty()),
            settings,
        };
        config.check()?;
        Ok(config)
    }

    fn check(&self) -> Result<()> {
        let has = |key| self.settings.text(key).is_some();
        let message = match () {
            () if !has(EMBEDDINGS) => "name a table, or a run folder",
            () if !has(TARGET) => "name the column to predict with --target",
            () if !has(SENSITIVE) => "name the columns to be fair across with --sensitive",
            () if has(TEST_LABELS) && !has(TEST) => "'test_labels' does nothing without 'test'",
            () if has(TEST) && self.settings.is_changed(TEST_SHARE) => {
                "'test_share' does nothing beside --test; leave one out"
            }
            () => return Ok(()),
        };
        Err(Error::Setting(message.into()))
    }

    /// The target, and then each attribute, as they were typed.
    pub fn columns(&self) -> Vec<&str> {
        let text = |key| self.settings.text(key).expect("checked when resolved");
        let sensitive = items(text(SENSITIVE));
        [text(TARGET)].into_iter().chain(sensitive).collect()
    }

    /// Whether the user chose the methods, as opposed to taking those that suit the data.
    pub fn names_methods(&self) -> bool {
        self.settings.text(FITTED).is_some()
    }

    pub fn criterion(&self) -> Criterion {
        Criterion::named(self.settings.choice(CRITERION)).expect("one of the choices")
    }

    pub fn max_gap(&self) -> f64 {
        self.settings.number(MAX_GAP)
    }

    pub fn seed(&self) -> u64 {
        self.settings.integer(Trainer::SEED)
    }

    pub fn steps(&self) -> u64 {
        self.settings.integer(STEPS)
    }

    /// The text of the `config.toml` in `folder`.
    pub fn to_toml(&self, folder: &Path) -> String {
        let mut table = Table::from_iter([("kind".into(), FAIR_KIND.into())]);
        table.extend(self.settings.table().clone());
        places::store(&mut table, folder);
        stored_toml(table, self.fingerprint.as_deref())
    }
}

fn items(list: &str) -> impl Iterator<Item = &str> {
    list.split(',')
        .map(str::trim)
        .filter(|item| !item.is_empty())
}

fn stored(path: &Path) -> Result<Layer> {
    let mut layer = Layer::file(path, FIT_IN_FORMAT_1, is_built_in)?;
    let kind = layer.values.remove("kind");
    if layer.fingerprint.is_some() && kind != Some(FAIR_KIND.into()) {
        return Err(Error::Setting(format!(
            "'{}' belongs to `unbraid train`; to fit on that run's codes, give its folder as EMBEDDINGS",
            path.display()
        )));
    }
    Ok(layer)
}

fn methods(settings: &Settings) -> Result<Vec<&'static Method>> {
    let named = Vec::from_iter(items(settings.text(FITTED).unwrap_or("all")));
    let names = || METHODS.iter().map(|method| method.name).chain(["all"]);
    if let Some(name) = named
        .iter()
        .find(|name| !names().any(|known| known == **name))
    {
        return Err(Error::Setting(unknown("method", name, names())));
    }
    let is_all = named.is_empty() || named.contains(&"all");
    let is_named = |method: &&Method| is_all || named.contains(&method.name);
    Ok(METHODS.iter().filter(is_named).collect())
}
