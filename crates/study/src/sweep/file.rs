//! A sweep's TOML file: a base, named variants, grids and seeds.

use std::path::{Path, PathBuf};

use toml::{Table, Value};
use unbraid_core::settings::{Layer, read_toml};
use unbraid_core::suggest::unknown;
use unbraid_core::{Error, Result};
use unbraid_learn::Trainer;
use unbraid_metrics::ScoreOptions;
use unbraid_run::config::keys::METHOD;
use unbraid_run::config::{flatten, layers};

use super::SweepOptions;
use super::slurm::Resources;
use crate::outside::{Program, is_about_data};

const SECTIONS: [&str; 7] = [
    "seeds", "metrics", "report", "base", "variants", "grid", "slurm",
];

/// Runs in one sweep. More is surely a grid that grew by mistake.
pub(super) const MAX_RUNS: usize = 100_000;

pub(super) struct SweepFile {
    pub variants: Vec<Variant>,
    /// Whether the file names its variants. Otherwise there is a single one, `base`.
    pub named: bool,
    /// The metrics to compute for each run. If it is empty, each run gets a full report.
    pub metrics: Vec<String>,
    pub slurm: Resources,
}

pub(super) struct Variant {
    pub name: String,
    /// Its layers of settings, of which the later ones win.
    pub layers: Vec<Layer>,
    /// Each setting that varies, and its values.
    pub grid: Vec<(String, Vec<Value>)>,
    pub seeds: Vec<u64>,
    /// If another program trains it: that program, and the settings to hand to it.
    pub outside: Option<(Program, Table)>,
}

impl Variant {
    /// Whether another program trains it, and gets a setting of this name.
    fn hands_on(&self, name: &str) -> bool {
        self.outside.as_ref().is_some_and(|(_, settings)| {
            settings.contains_key(name) || self.grid.iter().any(|(key, _)| key == name)
        })
    }
}

/// Whether a setting of the base or of `--set` is handed to the program of an outside variant.
fn is_for_programs(name: &str) -> bool {
    !is_about_data(name) && name != METHOD.name
}

impl SweepFile {
    pub fn read(path: &Path) -> Result<Self> {
        if path.is_dir() {
            return Err(Error::Setting(format!(
                "'{}' is a folder; give the sweep's TOML file, and the folder as --out",
                path.display()
            )));
        }
        Reader(path).sweep(read_toml(path)?)
    }

    /// Applies `--set` to every run, and `--max-seeds` to every variant.
    pub fn overrule(&mut self, options: &SweepOptions) -> Result<()> {
        // A setting that only an outside variant has would be refused by our own methods.
        let mut known = options.settings.clone();
        known.retain(|pair| {
            !self
                .variants
                .iter()
                .any(|variant| variant.hands_on(&pair.0))
                || layers::given(std::slice::from_ref(pair)).is_ok()
        });
        let given = layers::given(&known)?;
        if options.max_seeds == Some(0) || given.values.contains_key(Trainer::SEED.name) {
            let message = "the file gives the seeds, and --max-seeds keeps 1 or more of them";
            return Err(Error::Setting(message.into()));
        }
        let is_trial = options.max_seeds.is_some() || !options.settings.is_empty();
        if is_trial && options.out.is_none() && !options.dry_run {
            let message =
                "--set and --max-seeds need --out, to keep these runs apart from the file's own";
            return Err(Error::Setting(message.into()));
        }
        for variant in &mut self.variants {
            (variant.grid).retain(|(key, _)| !given.values.contains_key(key));
            variant.layers.push(given.clone());
            if let Some((_, settings)) = &mut variant.outside {
                for (key, text) in options
                    .settings
                    .iter()
                    .filter(|(key, _)| is_for_programs(key))
                {
                    variant.grid.retain(|(own, _)| own != key);
                    settings.insert(
                        key.clone(),
                        text.parse().unwrap_or_else(|_| text.as_str().into()),
                    );
                }
            }
            variant
                .seeds
                .truncate(options.max_seeds.unwrap_or(usize::MAX));
        }
        Ok(())
    }
}

struct Reader<'a>(&'a Path);

/// The settings of the base or of a variant.
#[derive(Default)]
struct Section {
    preset: Option<Layer>,
    layers: Vec<Layer>,
}

impl Reader<'_> {
    fn sweep(&self, mut top: Table) -> Result<SweepFile> {
        if let Some(name) = top.keys().find(|name| !SECTIONS.contains(&name.as_str())) {
            let nearest = unknown("key or section", name, SECTIONS.into_iter());
            return Err(self.error(format!(
                "{nearest}. Settings of the runs go under [base], and the folder is --out"
            )));
        }
        let base = self.section("[base]", self.table("[base]", top.remove("base"))?)?;
        let grid = self.grid("[grid]", top.remove("grid"))?;
        let seeds = top
            .remove("seeds")
            .map(|seeds| self.seeds(seeds))
            .transpose()?;
        let mut listed = self.table("[variants]", top.remove("variants"))?;
        let named = !listed.is_empty();
        if !named {
            listed.insert("base".into(), Table::new().into());
        }
        let variant = |(name, values): (String, Value)| {
            let place = format!("[variants.{name}]");
            let is_plain = |c: char| c.is_alphanumeric() || "_-+.".contains(c);
            if !name.starts_with(char::is_alphanumeric) || !name.chars().all(is_plain) {
                return Err(self.error(format!(
                    "{place} names a folder, so begin it with a letter or digit, and use only those and _ - + ."
                )));
            }
            let mut values = self.table(&place, Some(values))?;
            let own_grid = self.grid(&format!("[variants.{name}.grid]"), values.remove("grid"))?;
            let own_seeds = values
                .remove("seeds")
                .map(|seeds| self.seeds(seeds))
                .transpose()?;
            let mut outside = self.outside(&place, &mut values)?;
            let own = self.section(&place, values)?;
            let is_overruled = |key: &String| {
                (own.layers.last()).is_some_and(|layer| layer.values.contains_key(key))
                    || outside
                        .iter()
                        .any(|(_, settings)| settings.contains_key(key))
                    || own_grid.iter().any(|(own, _)| own == key)
            };
            let shared = Vec::from_iter(grid.iter().filter(|(key, _)| !is_overruled(key)).cloned());
            if let Some((_, settings)) = &mut outside {
                let inherited = base.layers.iter().flat_map(|layer| layer.values.clone());
                let inherited = inherited.filter(|(name, _)| is_for_programs(name));
                *settings = inherited.chain(std::mem::take(settings)).collect();
            }
            // The base overrides a variant's preset, except for the preset's method, which defines
            // the variant.
            let method = (own.preset.iter()).flat_map(|preset| preset.values.get(METHOD.name));
            let method = Table::from_iter(method.map(|name| (METHOD.name.into(), name.clone())));
            let method = layers::section(self.0, &place, method)?;
            let preset = own.preset.or(base.preset.clone());
            Ok(Variant {
                layers: preset
                    .into_iter()
                    .chain(base.layers.clone())
                    .chain([method])
                    .chain(own.layers)
                    .collect(),
                grid: [shared, own_grid].concat(),
                seeds: own_seeds.or(seeds.clone()).ok_or_else(|| {
                    self.error("it has no seeds; begin it with a line such as `seeds = 5`")
                })?,
                name,
                outside,
            })
        };
        Ok(SweepFile {
            variants: listed.into_iter().map(variant).collect::<Result<_>>()?,
            named,
            metrics: self.metrics(top.remove("metrics"), top.remove("report"))?,
            slurm: Resources::new(self.table("[slurm]", top.remove("slurm"))?)
                .map_err(|message| self.error(format!("[slurm]: {message}")))?,
        })
    }

    /// If the variant names a function or a command, takes that and its settings out of `values`.
    /// The settings of the data stay.
    fn outside(&self, place: &str, values: &mut Table) -> Result<Option<(Program, Table)>> {
        let program = match (values.remove("python"), values.remove("command")) {
            (None, None) => return Ok(None),
            (Some(Value::String(function)), None) => Program::Python(function),
            // A shell would take the carriage returns of a file from Windows as parts of words.
            (None, Some(Value::String(lines))) => Program::Command(lines.replace("\r\n", "\n")),
            _ => {
                return Err(self.error(format!(
                    "{place}: give either `python` or `command`, as text"
                )));
            }
        };
        self.refuse_reserved(place, values.keys())?;
        let (data, settings) = std::mem::take(values)
            .into_iter()
            .partition(|(name, _)| is_about_data(name));
        *values = data;
        Ok(Some((program, settings)))
    }

    fn section(&self, place: &str, mut values: Table) -> Result<Section> {
        self.refuse_reserved(place, values.keys())?;
        let mut text = |key: &str| match values.remove(key) {
            None => Ok(None),
            Some(Value::String(text)) => Ok(Some(text)),
            Some(other) => Err(self.error(format!("{place}: '{key}' must be text, not {other}"))),
        };
        let (preset, config) = (text("preset")?, text("config")?);
        let beside = |file: String| {
            self.0
                .parent()
                .map_or(PathBuf::new(), Path::to_owned)
                .join(file)
        };
        let config = config.map(|file| layers::file(&beside(file))).transpose()?;
        Ok(Section {
            preset: preset.as_deref().map(layers::preset).transpose()?,
            layers: config
                .into_iter()
                .chain([layers::section(self.0, place, values)?])
                .collect(),
        })
    }

    fn grid(&self, place: &str, grid: Option<Value>) -> Result<Vec<(String, Vec<Value>)>> {
        let grid = flatten(self.table(place, grid)?);
        self.refuse_reserved(place, grid.keys())?;
        let axis = |(key, values): (String, Value)| match values {
            Value::Array(values) if !values.is_empty() => Ok((key, values)),
            other => Err(self.error(format!(
                "{place}: '{key}' must be a list of values, such as [1, 2, 4], not {other}"
            ))),
        };
        grid.into_iter().map(axis).collect()
    }

    fn refuse_reserved<'k>(
        &self,
        place: &str,
        mut keys: impl Iterator<Item = &'k String>,
    ) -> Result<()> {
        let advice = keys.find_map(|key| match &**key {
            "seed" | "seeds" => {
                Some("give the seeds as `seeds`, before the first section or in a variant")
            }
            "budget" => Some("give `steps` in place of a budget, so that the runs can be compared"),
            "metrics" | "report" => Some("give `metrics` or `report` before the first section"),
            "python" | "command" => {
                Some("give `python` or `command` in a variant, such as [variants.mine]")
            }
            _ if key.starts_with(|c: char| c.is_ascii_digit()) => {
                Some("put a name with a dot in quotes, as in [variants.\"beta0.5\"]")
            }
            _ => None,
        });
        advice.map_or(Ok(()), |advice| {
            Err(self.error(format!("{place}: {advice}")))
        })
    }

    /// Parses `seeds`: a count starting from seed 0, an inclusive range, or a list.
    fn seeds(&self, value: Value) -> Result<Vec<u64>> {
        let number = |value: &Value| u64::try_from(value.as_integer()?).ok();
        let range = |first: u64, last: u64| Vec::from_iter((first..=last).take(MAX_RUNS + 1));
        let seeds = match &value {
            Value::Array(items) => items.iter().map(number).collect(),
            Value::String(text) => text.split_once("..").and_then(|(first, last)| {
                Some(range(first.trim().parse().ok()?, last.trim().parse().ok()?))
            }),
            count => number(count).and_then(|count| Some(range(0, count.checked_sub(1)?))),
        };
        let are_distinct = |seeds: &Vec<u64>| {
            !seeds.is_empty()
                && std::collections::HashSet::<_>::from_iter(seeds).len() == seeds.len()
        };
        seeds.filter(are_distinct).ok_or_else(|| {
            self.error(format!(
                "'seeds' must be a count such as 5, a range such as \"101..120\", \
                 or a list of different numbers, not {value}"
            ))
        })
    }

    fn metrics(&self, metrics: Option<Value>, report: Option<Value>) -> Result<Vec<String>> {
        let metrics: Vec<String> = match (metrics, report) {
            (None, Some(Value::Boolean(true))) => return Ok(Vec::new()),
            (Some(_), Some(Value::Boolean(true))) => {
                return Err(
                    self.error("a report has the default metrics; give `metrics` or `report`")
                );
            }
            (_, Some(other)) if !other.is_bool() => {
                return Err(self.error(format!("'report' must be true or false, not {other}")));
            }
            (None, _) => vec!["default".into()],
            (Some(Value::String(text)), _) => vec![text],
            (Some(list), _) => list
                .try_into()
                .ok()
                .filter(|list: &Vec<_>| !list.is_empty())
                .ok_or_else(|| {
                    self.error("'metrics' must be a list of names, such as [\"dci\", \"mig\"]")
                })?,
        };
        let options = ScoreOptions::of(&metrics);
        options.check().map_err(|error| self.error(error))?;
        Ok(options.metrics)
    }

    fn table(&self, place: &str, value: Option<Value>) -> Result<Table> {
        match value {
            None => Ok(Table::new()),
            Some(Value::Table(table)) => Ok(table),
            Some(other) => Err(self.error(format!("{place} must be a section, not {other}"))),
        }
    }

    fn error(&self, message: impl ToString) -> Error {
        Error::Setting(format!(
            "in '{}': {}",
            self.0.display(),
            message.to_string()
        ))
    }
}
