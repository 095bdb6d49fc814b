//! From a sweep's file to its runs, each with checked settings and a folder.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

use toml::{Table, Value};
use unbraid_core::run_files::{CONFIG, MANIFEST};
use unbraid_core::settings::{Key, Kind};
use unbraid_core::{Context, Device, Error, FORMAT, Result, files};
use unbraid_learn::{CUSTOM_FUNCTION, Trainer};
use unbraid_run::config::keys::{BUDGET, DATA, FACTORS, METHOD};
use unbraid_run::config::{Config, layers};
use unbraid_run::folder::manifest::{ListedRun, Manifest};
use unbraid_run::{CustomRegulariser, Gradients};

use super::SweepOptions;
use super::file::{MAX_RUNS, SweepFile, Variant};
use crate::outside::{
    self, ChildJob, Job, LossJob, OutsideVariant, Program, Record, data_config, is_about_data,
};

/// The subfolder for the samples that commands read. No variant's name can begin with `_`.
const SHARED: &str = "_data";

pub(super) struct PlannedRun {
    pub entry: ListedRun,
    /// Of a run that another program trains, only the settings of the data mean anything.
    pub config: Config,
    pub path: PathBuf,
    pub outside: Option<OutsideVariant>,
}

impl PlannedRun {
    /// The Python function that is its model or its custom regulariser, if it has one.
    pub fn function(&self) -> Option<&str> {
        match self.outside.as_ref().map(|variant| &variant.program) {
            Some(Program::Python(function)) => Some(function),
            Some(Program::Command(_)) => None,
            None => self.config.settings.text(CUSTOM_FUNCTION),
        }
    }

    /// Whether it trains in a child process.
    pub fn has_child(&self) -> bool {
        self.outside.is_some() || self.function().is_some()
    }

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
            // A step with an automatic weight has one more input than a step with a number.
            let is_free = matches!(key.kind, Kind::Weight { .. } | Kind::Times)
                && !self.config.settings.is_auto(key)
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
            "{:?}{}",
            Vec::from_iter(self.config.keys().into_iter().map(entry)),
            self.outside.is_some()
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
    /// The folder of the sweep's file, in which the programs of outside variants run.
    pub directory: PathBuf,
    /// As in [`SweepOptions`].
    python: Option<PathBuf>,
}

impl SweepPlan {
    /// The runs, grouped so that each group differs only in its seeds.
    pub fn groups(&self) -> impl Iterator<Item = &[PlannedRun]> {
        self.runs.chunk_by(|a, b| a.entry.name == b.entry.name)
    }

    /// Plans the runs. Fails if a run's settings are invalid, or differ from those stored in its
    /// folder.
    pub fn new(
        path: &Path,
        file: &SweepFile,
        out: &Path,
        options: &SweepOptions,
        device: Device,
    ) -> Result<Self> {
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
                && has_begun(&out.join(folder))
        });
        // Otherwise a variant that adds a regulariser would differ from the others in its method too.
        if runs.iter().any(|run| run.config.has_recipes_vae()) {
            runs.iter_mut()
                .try_for_each(|run| run.config.take_recipes_vae())?;
        }
        adopt(&mut runs, &mut former, out)?;
        adopt_outside(&mut runs, &mut former, out);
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
        let path = std::path::absolute(path).map_err(Error::reading(path))?;
        Ok(Self {
            directory: path.parent().unwrap_or(&path).to_owned(),
            python: options.python.clone(),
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

    /// What starts or finishes a `run` that trains in a child process. `None` for any other.
    pub fn job(&self, run: &PlannedRun) -> Result<Option<ChildJob>> {
        let out = std::path::absolute(&self.out).map_err(Error::reading(&self.out))?;
        let (metrics, directory, python) = (
            self.metrics.clone(),
            self.directory.clone(),
            self.python.clone(),
        );
        Ok(match (&run.outside, run.function()) {
            (Some(variant), _) => Some(ChildJob::Model(Job {
                variant: variant.clone(),
                metrics,
                directory,
                shared: out.join(SHARED),
                python,
            })),
            (None, Some(function)) => Some(ChildJob::Loss(LossJob {
                function: function.to_owned(),
                settings: run.config.as_given(),
                metrics,
                is_on_gpu: self.device == Device::Gpu,
                directory,
                python,
            })),
            (None, None) => None,
        })
    }

    /// The arguments of `unbraid` that start or finish a run. They hold all its settings, so the
    /// sweep's file is not needed.
    pub fn arguments(&self, run: &PlannedRun) -> Result<Vec<String>> {
        let out = match run.path.to_string_lossy().starts_with('-') {
            true => Path::new(".").join(&run.path),
            false => run.path.clone(),
        };
        let out = out.to_string_lossy().into_owned();
        if let Some(job) = self.job(run)? {
            let job = serde_json::to_string(&job).map_err(|cause| {
                Error::Setting(format!(
                    "cannot write the command of '{out}': {cause}; rename the sweep's folders"
                ))
            })?;
            return Ok(vec!["sweep-job".into(), job, "--out".into(), out]);
        }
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
        arguments.extend(["--out".into(), out, "--or-resume".into()]);
        Ok(arguments)
    }
}

fn has_begun(run: &Path) -> bool {
    [CONFIG, outside::RECORD]
        .iter()
        .any(|name| run.join(name).exists())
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
    let (config, outside) = resolve(path, variant, point).map_err(in_run)?;
    let group = Vec::from_iter(parts.iter().map(|part| folder_name(part))).join("/");
    let run = |&seed: &u64| {
        let (mut config, folder) = (config.clone(), format!("{group}/seed{seed}"));
        config.set(Trainer::SEED, seed.to_string())?;
        Ok(PlannedRun {
            path: out.join(&folder),
            config,
            outside: outside
                .clone()
                .map(|variant| OutsideVariant { seed, ..variant }),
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

/// The settings of a `variant` at one `point` of its grid, whatever the seed.
fn resolve(
    path: &Path,
    variant: &Variant,
    point: Table,
) -> Result<(Config, Option<OutsideVariant>)> {
    let is_ours = |name: &str| variant.outside.is_none() || is_about_data(name);
    let (ours, theirs): (Table, Table) = point.into_iter().partition(|(name, _)| is_ours(name));
    let layers = [
        &variant.layers[..],
        &[layers::section(path, "the grid", ours)?],
    ]
    .concat();
    if let Some((program, settings)) = variant.outside.clone() {
        let (config, settings) = (data_config(&layers)?, settings.into_iter().chain(theirs));
        let outside = OutsideVariant::new(program, settings.collect(), &config)?;
        return Ok((config, Some(outside)));
    }
    let mut config = Config::resolve(&layers, &Context::default())?;
    if config.budget().is_some() && !config.stops_early() {
        return Err(Error::Setting(
            "give `steps`; a budget, as the default recipe has on images, would leave their number open"
                .into(),
        ));
    }
    // A run's `config.toml`, used as a base, still has the budget from which its steps were fixed.
    if !config.stops_early() {
        config.settings.unset(BUDGET);
    }
    if config.settings.text(CUSTOM_FUNCTION).is_some() {
        // Only Python can call the function, so the dry run checks and times the rest with a term of 0.
        let zero = CustomRegulariser::new(|_| Ok((0.0, Gradients::default())));
        config.custom = Some(zero.unchecked());
    }
    config.fingerprint = None;
    Ok((config, None))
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
        .filter(|run| run.outside.is_none() && !has_begun(&run.path))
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

/// Like [`adopt`], for the runs that other programs train.
fn adopt_outside(runs: &mut [PlannedRun], former: &mut Vec<ListedRun>, out: &Path) {
    let key = |variant: &OutsideVariant| (variant.identity(), variant.data.clone());
    let mut left =
        HashMap::<_, _>::from_iter(former.iter().filter_map(|ListedRun { folder, .. }| {
            let stored = Record::read(&out.join(folder)).ok()??;
            Some((key(&stored.variant), folder.clone()))
        }));
    for run in runs.iter_mut().filter(|run| !has_begun(&run.path)) {
        if let Some(folder) = (run.outside.as_ref()).and_then(|variant| left.remove(&key(variant)))
        {
            former.retain(|entry| entry.folder != folder);
            (run.path, run.entry.folder) = (out.join(&folder), folder);
        }
    }
}

/// Checks that the run's settings match those stored in its folder, and copies the stored
/// fingerprint and migrated settings.
fn check_folder(run: &mut PlannedRun) -> Result<()> {
    if let Some(variant) = &run.outside {
        Job::check_folder(&run.path)?;
        // An unreadable record fails only its own run, later.
        if let Ok(Some(stored)) = Record::of_begun(&run.path) {
            stored.check_same(variant, &run.path)?;
            run.config.fingerprint = Some(stored.fingerprint);
        }
    } else if run.path.join(outside::RECORD).exists() {
        return Err(Error::Setting(format!(
            "'{}' holds a run that another program trained; rename the variant, or choose another --out",
            run.path.display()
        )));
    } else if let Some(stored) = stored_config(run) {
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
