//! From a sweep's file to its runs, each with checked settings and a folder.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

use toml::{Table, Value};
use unbraid_core::run_files::{CONFIG, MANIFEST};
use unbraid_core::settings::{Key, Kind};
use unbraid_core::{Context, Device, Error, FORMAT, Result, files};
use unbraid_learn::Trainer;
use unbraid_run::config::keys::{BUDGET, DATA, FACTORS, METHOD};
use unbraid_run::config::{Config, layers};
use unbraid_run::folder::manifest::{ListedRun, Manifest};

use super::file::{MAX_RUNS, SweepFile, Variant};

pub(super) struct PlannedRun {
    pub entry: ListedRun,
    pub config: Config,
    pub path: PathBuf,
}

impl PlannedRun {
    /// The settings that decide its data and the operations of its step. Runs of one shape differ
    /// only in their seeds, their lengths and their schedules.
    pub fn shape(&self) -> String {
        let free = [
            Trainer::SEED,
            Trainer::STEPS,
            Trainer::LR_DECAY,
            Trainer::CHECKPOINT_EVERY,
        ];
        let entry = |key: Key| {
            let is_free = matches!(key.kind, Kind::Weight { .. } | Kind::Times)
                || free.iter().any(|free| free.name == key.name);
            (
                key.name,
                self.config
                    .settings
                    .table()
                    .get(key.name)
                    .filter(|_| !is_free),
            )
        };
        format!(
            "{:?}",
            Vec::from_iter(self.config.keys().into_iter().map(entry))
        )
    }
}

pub(super) struct SweepPlan {
    pub out: PathBuf,
    pub runs: Vec<PlannedRun>,
    /// As in [`SweepFile`].
    pub metrics: Vec<String>,
    pub former: Vec<ListedRun>,
    pub device: Device,
}

impl SweepPlan {
    /// The runs, grouped so that each group differs only in its seeds.
    pub fn groups(&self) -> impl Iterator<Item = &[PlannedRun]> {
        self.runs.chunk_by(|a, b| a.entry.name == b.entry.name)
    }

    /// Plans the runs. Fails if a run's settings are invalid, or differ from those stored in its
    /// folder.
    pub fn new(path: &Path, file: &SweepFile, out: &Path, device: Device) -> Result<Self> {
        let size = |variant: &Variant| {
            let axes = variant.grid.iter().map(|(_, values)| values.len());
            axes.fold(variant.seeds.len(), usize::saturating_mul)
        };
        if file
            .variants
            .iter()
            .map(size)
            .fold(0, usize::saturating_add)
            > MAX_RUNS
        {
            return Err(Error::Setting(format!(
                "'{}' asks for more than {MAX_RUNS} runs; take fewer values or seeds",
                path.display()
            )));
        }
        let Manifest { runs, former, .. } = Manifest::read(out)?.unwrap_or_default();
        let mut former = [runs, former].concat();
        let mut runs = Vec::new();
        for variant in &file.variants {
            for point in points(&variant.grid) {
                runs.extend(seeds_of(path, variant, file.named, point, out)?);
            }
        }
        let mut folders = HashSet::new();
        if let Some(run) = runs
            .iter()
            .find(|run| !folders.insert(run.entry.folder.to_lowercase()))
        {
            return Err(Error::Setting(format!(
                "in '{}': '{}' comes twice; remove the repeated value or variant",
                path.display(),
                run.entry.name
            )));
        }
        former.retain(|ListedRun { folder, .. }| {
            let is_inside = |part| !["", ".", ".."].contains(&part) && !part.contains(['\\', ':']);
            folder.split('/').all(is_inside)
                && !folders.contains(&folder.to_lowercase())
                && out.join(folder).join(CONFIG).exists()
        });
        // Otherwise a variant that adds a regulariser would differ from the others in its method too.
        if runs.iter().any(|run| run.config.has_recipes_vae()) {
            runs.iter_mut()
                .try_for_each(|run| run.config.take_recipes_vae())?;
        }
        adopt(&mut runs, &mut former, out)?;
        // A sweep that began under the former recipe keeps it in its new runs, which would
        // otherwise differ from the others in more than the file says.
        let had_former_recipe = |run: &PlannedRun| {
            stored_config(run).is_some_and(|stored| run.config.had_former_recipe(&stored))
        };
        let keeps_former_recipe = runs.iter().any(had_former_recipe);
        for run in &mut runs {
            if keeps_former_recipe && !run.path.join(CONFIG).exists() {
                run.config.take_former_recipe()?;
            }
            check_folder(run)?;
        }
        // A seed that is added to a group of format-1 runs takes their migrated settings, so that
        // it differs only in the seed.
        for group in runs.chunk_by_mut(|a, b| a.entry.name == b.entry.name) {
            let begun = group.iter().find(|run| run.config.fingerprint.is_some());
            let Some(begun) = begun.map(|run| run.config.clone()) else {
                continue;
            };
            let mut new = group
                .iter_mut()
                .filter(|run| !run.path.join(CONFIG).exists());
            new.try_for_each(|run| run.config.follow_migration_of(&begun))?;
        }
        Ok(Self {
            out: out.to_owned(),
            runs,
            former,
            metrics: file.metrics.clone(),
            device,
        })
    }

    /// Writes `sweep.json`.
    pub fn save(&self) -> Result<()> {
        let manifest = Manifest {
            format: FORMAT,
            former: self.former.clone(),
            runs: self.runs.iter().map(|run| run.entry.clone()).collect(),
        };
        files::write_json(&self.out.join(MANIFEST), &manifest)
    }

    /// The arguments of `unbraid` that start or finish a run. They hold all its settings, so the
    /// sweep's file is not needed.
    pub fn arguments(&self, run: &PlannedRun) -> Vec<String> {
        let mut arguments = vec!["train".to_owned()];
        for (name, value) in run.config.as_given() {
            match [DATA, FACTORS, METHOD, Trainer::SEED, Trainer::STEPS]
                .iter()
                .position(|key| key.name == name)
            {
                _ if value.starts_with('-') => {
                    arguments.extend(["--set".into(), format!("{name}={value}")])
                }
                Some(0) => arguments.push(value),
                Some(_) => arguments.extend([format!("--{name}"), value]),
                None => arguments.extend(["--set".into(), format!("{name}={value}")]),
            }
        }
        if !self.metrics.is_empty() {
            arguments.extend(["--metrics".into(), self.metrics.join(",")]);
        }
        if self.device == Device::Gpu {
            arguments.extend(["--device".into(), "gpu".into()]);
        }
        let out = Path::new(".").join(&run.path);
        let out = if run.path.to_string_lossy().starts_with('-') {
            &out
        } else {
            &run.path
        };
        arguments.extend([
            "--out".into(),
            out.to_string_lossy().into(),
            "--or-resume".into(),
        ]);
        arguments
    }
}

/// Every combination of the grid's values, with the last setting changing fastest.
fn points(grid: &[(String, Vec<Value>)]) -> Vec<Table> {
    grid.iter()
        .fold(vec![Table::new()], |points, (key, values)| {
            let extend = |point: &Table| {
                let with = |value: &Value| {
                    let mut point = point.clone();
                    point.insert(key.clone(), value.clone());
                    point
                };
                Vec::from_iter(values.iter().map(with))
            };
            points.iter().flat_map(extend).collect()
        })
}

fn seeds_of(
    path: &Path,
    variant: &Variant,
    named: bool,
    point: Table,
    out: &Path,
) -> Result<Vec<PlannedRun>> {
    let labels = Vec::from_iter(
        point
            .iter()
            .map(|(key, value)| format!("{key}={}", label(value))),
    );
    let parts = [
        (named || point.is_empty()).then(|| variant.name.clone()),
        (!point.is_empty()).then(|| labels.join(",")),
    ];
    let parts = Vec::from_iter(parts.into_iter().flatten());
    let name = parts.join("/");
    let in_run = |error: Error| {
        let message = error.to_string();
        let advice = match () {
            () if message.contains(", not [") => {
                ". Several values go in a grid, as grid.KEY = [...]"
            }
            () if !labels.is_empty()
                && ["--method", "--reg"]
                    .iter()
                    .any(|flag| message.contains(flag)) =>
            {
                ". A grid that suits only some variants goes in those, as grid.KEY = [...]"
            }
            () => "",
        };
        Error::Setting(format!("the runs '{name}': {message}{advice}"))
    };
    let layers = [
        &variant.layers[..],
        &[layers::section(path, "the grid", point).map_err(in_run)?],
    ]
    .concat();
    let mut config = Config::resolve(&layers, &Context::default()).map_err(in_run)?;
    if config.budget().is_some() && !config.stops_early() {
        return Err(in_run(Error::Setting(
            "give `steps`; a budget, as the default recipe has on images, would leave their number open"
                .into(),
        )));
    }
    // A run's `config.toml`, used as a base, still has the budget from which its steps were fixed.
    if !config.stops_early() {
        config.settings.unset(BUDGET);
    }
    config.fingerprint = None;
    let group = Vec::from_iter(parts.iter().map(|part| folder_name(part))).join("/");
    let run = |&seed: &u64| {
        let (mut config, folder) = (config.clone(), format!("{group}/seed{seed}"));
        config.set(Trainer::SEED, seed.to_string())?;
        Ok(PlannedRun {
            path: out.join(&folder),
            config,
            entry: ListedRun {
                name: name.clone(),
                variant: variant.name.clone(),
                point: labels.clone(),
                seed,
                folder,
            },
        })
    };
    variant.seeds.iter().map(run).collect()
}

/// A grid value as text. `2` and `2.0` get the same label.
fn label(value: &Value) -> String {
    match value {
        Value::String(text) => text.clone(),
        Value::Float(number) => number.to_string(),
        Value::Array(items) => Vec::from_iter(items.iter().map(label)).join("+"),
        other => other.to_string(),
    }
}

/// A folder name that any file system accepts. If `name` had to be changed, a checksum is appended
/// to keep it distinct.
fn folder_name(name: &str) -> String {
    let plain = |c: char| {
        if c.is_alphanumeric() || "_-+.=,".contains(c) {
            c
        } else {
            '_'
        }
    };
    let safe = String::from_iter(name.chars().map(plain));
    match safe == name && name.len() <= 120 && !name.ends_with('.') {
        true => safe,
        false => format!(
            "{}-{:08x}",
            &safe[..safe.floor_char_boundary(120)],
            crc32c::crc32c(name.as_bytes())
        ),
    }
}

/// Lets a renamed run keep its old folder, by matching settings. A run is renamed when, for
/// example, its setting becomes part of a grid.
fn adopt(runs: &mut [PlannedRun], former: &mut Vec<ListedRun>, out: &Path) -> Result<()> {
    // The key includes the full paths, since two data sets may have the same file name.
    let key = |config: &Config| {
        let sources = [DATA, FACTORS].map(|key| config.settings.text(key));
        format!("{}{sources:?}", config.given_identity())
    };
    let mut left: HashMap<String, Vec<(Config, String)>> = HashMap::new();
    for ListedRun { folder, .. } in former.iter() {
        if let Ok(config) = Config::read(&out.join(folder).join(CONFIG), &Context::default()) {
            left.entry(key(&config))
                .or_default()
                .push((config, folder.clone()));
        }
    }
    let mut taken = HashSet::new();
    for run in runs
        .iter_mut()
        .filter(|run| !run.path.join(CONFIG).exists())
    {
        let mut spellings = run.config.in_each_version()?.into_iter();
        let take = |config: Config| {
            let alike = left.get_mut(&key(&config))?;
            let is_same = |(stored, _): &(Config, _)| config.check_same(stored, out, "").is_ok();
            Some(alike.remove(alike.iter().rposition(is_same)?).1)
        };
        if let Some(folder) = spellings.find_map(take) {
            taken.insert(folder.clone());
            (run.path, run.entry.folder) = (out.join(&folder), folder);
        }
    }
    former.retain(|entry| !taken.contains(&entry.folder));
    Ok(())
}

/// Checks that the run's settings match those stored in its folder, and copies the stored
/// fingerprint and migrated settings.
fn check_folder(run: &mut PlannedRun) -> Result<()> {
    if let Some(stored) = stored_config(run) {
        run.config.follow_migration_of(&stored)?;
        run.config.check_same(
            &stored,
            &run.path,
            "rename the variant, or choose another --out",
        )?;
        run.config.fingerprint = stored.fingerprint;
    }
    Ok(())
}

/// The settings of a run that has begun. An unreadable `config.toml` is ignored here. It fails only
/// its own run, later.
fn stored_config(run: &PlannedRun) -> Option<Config> {
    Config::read(&run.path.join(CONFIG), &Context::default()).ok()
}
