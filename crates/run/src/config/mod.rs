//! A run's settings: defaults, then a preset, then a file, then those given directly.

mod budget;
mod copies;
mod help;
mod identity;
pub mod keys;
pub mod layers;
pub(crate) mod migrate;
use std::path::Path;
use std::sync::OnceLock;

use toml::{Table, Value};
use unbraid_core::schedule::Schedule;
use unbraid_core::settings::{Key, Kind, Layer, Settings, places, stored_toml};
use unbraid_core::{Context, Error, Result};
use unbraid_data::{Dataset, OpenOptions, absolute_factors, absolute_source};
use unbraid_learn::{
    DataKind, Family, LABELS, LATENTS, Loader, METHODS, MethodInfo, RegulariserInfo, Trainer,
};

use crate::CustomRegulariser;
pub(crate) use budget::Budget;
pub(crate) use copies::sample_keys;
pub use help::{settings_help, settings_help_on};
use keys::{BUDGET, DATA, FACTORS, METHOD, REG, STARTS};
pub(crate) use recipe::is_chosen;
pub use regularisers::flatten;

mod presets;
pub mod reading;
mod recipe;
mod regularisers;
mod sources;

/// Every setting of a run, checked.
#[derive(Clone)]
pub struct Config {
    /// What is trained.
    pub method: &'static MethodInfo,
    /// The value of every key that the method and its regularisers have.
    pub settings: Settings,
    /// The fingerprint that the data is expected to have, if one is known.
    pub fingerprint: Option<String>,
    /// The formula of the regulariser `custom`, which no file holds.
    pub custom: Option<CustomRegulariser>,
    /// Whether a budget was given with no number of steps beside it.
    unmeasured: bool,
    /// Whether the number of latents is still to be chosen from the data.
    lacks_latents: bool,
    /// Why the data could not be opened to choose between the recipes for images and for tables.
    unopened: Option<String>,
    /// Each setting that the recipe for images changed, with its value in the former recipe.
    former_recipe: Vec<(Key, Option<Value>)>,
    /// If the recipe for tables chose the method, what the former recipe would have given.
    former_for_tables: Option<Box<Config>>,
    /// Whether that recipe gave way to its β-TCVAE.
    has_recipes_vae: bool,
    /// The copies among the samples of the data, once they have been looked for.
    copies: OnceLock<Option<Vec<usize>>>,
}

impl Config {
    /// Lays each layer over those before it, and all over the recipe if none chooses another way.
    pub fn resolve(layers: &[Layer], context: &Context) -> Result<Self> {
        let given = layers.len();
        let layers = recipe::beneath(layers);
        let is_table =
            recipe::place(&layers).map(|at| (at, recipe::is_for_table(&layers, context)));
        let mut adapted = layers.clone();
        if let Some((at, Ok(true))) = is_table
            && recipe::starts_linear(&layers, at, context)
        {
            adapted[at].values = recipe::for_tables().values;
            let former = Self::of_layers(&layers, &context.silent()).ok();
            let former = former.filter(|former| !former.method.family.starts_linear());
            return Ok(Self {
                former_for_tables: former.map(Box::new),
                ..Self::of_layers(&adapted, context)?
            });
        }
        // Data that cannot be opened is refused later, with a fuller message.
        let on_images = is_table
            .as_ref()
            .filter(|(_, found)| !matches!(found, Ok(true)));
        if let Some(&(at, _)) = on_images {
            adapted[at].values.extend(recipe::for_images().values);
            recipe::note_repeated_regulariser(&layers[at + 1..], context);
        }
        if adapted.len() > given {
            recipe::note_replaced_schedules(&adapted, context);
        }
        let mut config = Self::of_layers(&recipe::without_unfit_regulariser(&adapted), context)?;
        config.has_recipes_vae =
            matches!(is_table, Some((at, Ok(true))) if !recipe::names_method(&layers[at + 1..]));
        config.unopened = is_table
            .as_ref()
            .and_then(|(_, found)| Some(found.as_ref().err()?.to_string()));
        if let Some(Ok(former)) = on_images.map(|_| Self::of_layers(&layers, &context.silent())) {
            let change = |key: Key| {
                let [now, then] =
                    [&config, &former].map(|each| each.settings.table().get(key.name));
                (now != then).then(|| (key, then.cloned()))
            };
            config.former_recipe = config.keys().into_iter().filter_map(change).collect();
        }
        Ok(config)
    }

    fn of_layers(layers: &[Layer], context: &Context) -> Result<Self> {
        let named = layers
            .iter()
            .rev()
            .find_map(|layer| Some((layer, layer.values.get(METHOD.name)?)));
        let method = match named {
            Some((layer, name)) => {
                let name = name
                    .as_str()
                    .map_or_else(|| name.to_string(), str::to_owned);
                keys::method_named(name.trim()).map_err(|error| layer.error(error))?
            }
            None => &METHODS[0],
        };
        let regularisers = regularisers::active(layers);
        let keys = keys::of(method, regularisers.iter().copied());

        let (mut values, mut fingerprint) = (Table::new(), None);
        for layer in layers {
            let accepted = accept(&layers::for_method(layer, method.name), &keys, method)?;
            if accepted.contains_key(Trainer::STEPS.name) || accepted.contains_key(BUDGET.name) {
                values.remove(Trainer::STEPS.name);
                values.remove(BUDGET.name);
            }
            if accepted.contains_key(DATA.name) && accepted.get(DATA.name) != values.get(DATA.name)
            {
                fingerprint = layer.fingerprint.clone().filter(|text| !text.is_empty());
                let inherited =
                    values.contains_key(DATA.name) && !accepted.contains_key(FACTORS.name);
                if let Some(factors) = inherited.then(|| values.remove(FACTORS.name)).flatten() {
                    let note =
                        format!("left out the factors {factors}, which belong to other data");
                    context.monitor.note(&note);
                    values
                        .retain(|name, _| reading::FACTOR_KEYS.iter().all(|key| key.name != name));
                }
            }
            // A schedule says all about the rate, unless a decay is asked for beside it.
            if accepted.get(Trainer::LR.name).is_some_and(Value::is_str) {
                values.insert(Trainer::LR_DECAY.name.into(), 0.0.into());
            }
            values.extend(accepted);
        }
        values.insert(METHOD.name.into(), method.name.into());
        if method.data == DataKind::Sequences {
            values
                .entry(reading::SEQUENCES.name)
                .or_insert("auto".into());
        }
        if values.contains_key(reading::SEQUENCES.name) {
            // Song et al. (2023) test on a fifth.
            values.entry(Loader::VALIDATION.name).or_insert(0.2.into());
        }
        if !regularisers.is_empty() {
            let names = Vec::from_iter(regularisers.iter().map(|info| info.name));
            values.insert(REG.name.into(), names.join(", ").into());
        }
        if method.family == Family::NonlinearIca && !values.contains_key(Trainer::STEPS.name) {
            values.entry(BUDGET.name).or_insert("auto".into());
        }
        let lacks_latents = method.family.starts_linear() && !values.contains_key(LATENTS.name);
        let unmeasured =
            values.contains_key(BUDGET.name) && !values.contains_key(Trainer::STEPS.name);

        let settings = Settings::resolve(&keys, &[Layer::new(String::new(), values)])?;
        let config = Self {
            method,
            settings,
            fingerprint,
            custom: None,
            unmeasured,
            lacks_latents,
            unopened: None,
            former_for_tables: None,
            has_recipes_vae: false,
            former_recipe: Vec::new(),
            copies: OnceLock::new(),
        };
        config.check()?;
        Ok(config)
    }

    /// The settings that a run stored.
    pub fn read(path: &Path, context: &Context) -> Result<Self> {
        let layer = layers::file(path)?;
        // Defaults must not stand in for lines that a cut-off file has lost.
        if layer.fingerprint.is_none() {
            return Err(Error::Damaged {
                path: path.to_owned(),
                detail:
                    "it has no data fingerprint, so it is cut off or was not written by a run; \
                         restore it from a copy"
                        .into(),
            });
        }
        Self::resolve(&[layer], context)
    }

    fn check(&self) -> Result<()> {
        if self.settings.text(DATA).is_none() {
            return Err(Error::Setting(
                "no data was given; name a folder of pictures, an array or a table, or try dsprites-lookalike".into(),
            ));
        }
        let batch = self.settings.count(Trainer::BATCH_SIZE);
        let regularisers = self.regularisers().map(|info| (info.name, info.min_batch));
        let mut parts = [(self.method.name, self.method.min_batch)]
            .into_iter()
            .chain(regularisers);
        if let Some((name, least)) = parts.find(|&(_, least)| batch < least) {
            return Err(Error::Setting(format!(
                "{name} compares the samples of a batch, so 'batch_size' must be {least} or more, not {batch}"
            )));
        }
        if let Some(info) = self
            .regularisers()
            .find(|_| !self.method.takes_regularisers)
        {
            return Err(Error::Setting(format!(
                "{} takes no regulariser; leave out --reg {}",
                self.method.name, info.name
            )));
        }
        let added = self.regularisers().find(|info| info.name != LABELS.name);
        if let Some(info) =
            added.filter(|_| self.method.family.starts_linear() && self.budget().is_some())
        {
            return Err(Error::Setting(format!(
                "{} may choose to take no steps, and {} would then do nothing; give --steps",
                self.method.name, info.name
            )));
        }
        (self.method.check)(&self.settings).map_err(Error::Setting)?;
        if !self.method.loss_ranks_models && self.settings.integer(STARTS) > 1 {
            return Err(Error::Setting(format!(
                "the loss of {} does not tell a good start from a bad one; set starts=1",
                self.method.name
            )));
        }
        let lacking = |key: Key| Some((key.name, self.settings.lacks(key)?));
        if let Some((name, needed)) = self.keys().into_iter().find_map(lacking) {
            return Err(Error::Setting(format!(
                "'{name}' does nothing without {needed}; set that too, or leave it out"
            )));
        }
        for info in self.regularisers() {
            (info.check)(&self.settings).map_err(Error::Setting)?;
        }
        self.settings.text(BUDGET).map(Budget::parse).transpose()?;
        self.open_options()?;
        Ok(())
    }

    /// Refuses the recipe for data that could not be told to be images or a table. A caller that
    /// opens the data does not need this.
    pub fn check_recipe(&self) -> Result<()> {
        self.unopened.as_ref().map_or(Ok(()), |reason| {
            Err(Error::Setting(format!(
                "the default recipe differs for images and tables, so the data must be here: {reason}"
            )))
        })
    }

    /// The regularisers that are on.
    pub fn regularisers(&self) -> impl Iterator<Item = &'static RegulariserInfo> {
        RegulariserInfo::among(&self.settings)
    }

    /// Every setting that this run has.
    pub fn keys(&self) -> Vec<Key> {
        keys::of(self.method, self.regularisers())
    }

    /// The method and its regularisers, for titles.
    pub fn title(&self) -> String {
        let names = self.regularisers().map(|info| info.name);
        names.fold(self.method.name.to_owned(), |title, name| {
            format!("{title} + {name}")
        })
    }

    /// The method and the regularisers that were asked for, to name a run's folder.
    pub(crate) fn short_title(&self) -> String {
        let is_asked_for = |info: &&RegulariserInfo| {
            !self
                .former_recipe
                .iter()
                .any(|(key, then)| key.name == info.keys[0].name && then.is_none())
        };
        let names = self
            .regularisers()
            .filter(is_asked_for)
            .map(|info| info.name);
        Vec::from_iter([self.method.name].into_iter().chain(names)).join("-")
    }

    /// Each weight and rate, by name.
    pub fn schedules(&self) -> impl Iterator<Item = (&'static str, Schedule)> {
        let is_weight = |key: &Key| matches!(key.kind, Kind::Weight { .. });
        let weights = self.keys().into_iter().filter(is_weight);
        weights.map(|key| (key.name, self.settings.schedule(key)))
    }

    /// Changes one setting.
    pub fn set(&mut self, key: Key, value: impl Into<Value>) -> Result<()> {
        // A method may declare a shared setting again, with another range.
        let own = self.keys().into_iter().find(|own| own.name == key.name);
        Ok(self.settings.set(own.unwrap_or(key), &value.into())?)
    }

    /// Whether the number of latents is still to be chosen from the data.
    pub(crate) fn lacks_latents(&self) -> bool {
        self.lacks_latents
    }

    /// Fixes the number of latents.
    pub(crate) fn set_latents(&mut self, latents: usize) -> Result<()> {
        self.lacks_latents = false;
        self.set(LATENTS, latents.to_string())
    }

    /// Whether held-out rows decide the number of steps, which may then differ between seeds.
    pub fn stops_early(&self) -> bool {
        self.method.family == Family::NonlinearIca && self.budget() == Some(Budget::Auto)
    }

    /// Fixes the number of steps, whatever the budget.
    pub fn set_steps(&mut self, steps: u64) -> Result<()> {
        // Unlike a time, it says nothing that the steps do not.
        if self.budget() == Some(Budget::Auto) && !self.stops_early() {
            self.settings.unset(BUDGET);
        }
        self.unmeasured = false;
        self.set(Trainer::STEPS, steps.to_string())
    }

    /// The data's name without its folder, for titles.
    pub fn data_name(&self) -> &str {
        let mut parts = self.data().rsplit(std::path::is_separator);
        parts.find(|part| !part.is_empty()).unwrap_or_default()
    }

    /// The source of the training data.
    pub fn data(&self) -> &str {
        self.settings.text(DATA).expect("checked when resolved")
    }

    /// The total of training steps.
    pub fn steps(&self) -> u64 {
        self.settings.integer(Trainer::STEPS)
    }

    /// The seed of every random choice.
    pub fn seed(&self) -> u64 {
        self.settings.integer(Trainer::SEED)
    }

    /// What the number of steps is still to be fixed from, if it is.
    pub fn budget(&self) -> Option<Budget> {
        let text = self.settings.text(BUDGET).filter(|_| self.unmeasured)?;
        Budget::parse(text).ok()
    }

    /// How the data is to be opened.
    pub fn open_options(&self) -> Result<OpenOptions> {
        reading::open_options(&self.settings)
    }

    /// The batches that the run draws from `data`.
    pub fn loader<'a>(&'a self, data: &'a dyn Dataset) -> Result<Loader<'a>> {
        self.loader_without(data, &[])
    }

    /// Like [`Self::loader`], but it also keeps back these training `rows`.
    pub(crate) fn loader_without<'a>(
        &'a self,
        data: &'a dyn Dataset,
        rows: &[usize],
    ) -> Result<Loader<'a>> {
        let mismatch = match (self.method.data, data.form().image()) {
            (DataKind::Images | DataKind::Sequences, None) => Some(("images", "is a table")),
            (DataKind::Tables, Some(_)) => Some(("a table", "holds images")),
            _ => None,
        };
        if let Some((wanted, found)) = mismatch {
            return Err(Error::Setting(format!(
                "{} learns from {wanted}, and '{}' {found}; choose an autoencoder, such as --method beta-tcvae",
                self.method.name,
                self.data()
            )));
        }
        let mut spec = self.method.batch_spec(&self.settings);
        spec.kept_back = rows.to_vec();
        Loader::new(data, &spec, &self.settings, self.copies(data))
    }

    /// Whether training is shown the labels of some samples.
    pub fn trains_on_labels(&self) -> bool {
        Loader::shows_labels(&self.method.batch_spec(&self.settings), &self.settings)
    }

    /// The settings as TOML.
    pub fn to_toml(&self) -> String {
        stored_toml(self.stored_values(), self.fingerprint.as_deref())
    }

    /// The text of the `config.toml` in `folder`, which still finds the data when both have moved.
    pub fn to_toml_in(&self, folder: &Path) -> String {
        let mut values = self.stored_values();
        places::store(&mut values, folder);
        stored_toml(values, self.fingerprint.as_deref())
    }

    fn stored_values(&self) -> Table {
        let mut table = self.settings.table().clone();
        if self.unmeasured {
            table.remove(Trainer::STEPS.name);
        }
        if self.lacks_latents {
            table.remove(LATENTS.name);
        }
        table
    }
}

/// The layer's values in their proper types, with paths made absolute.
fn accept(layer: &Layer, keys: &[Key], method: &MethodInfo) -> Result<Table> {
    let named = layer.values.get(METHOD.name).and_then(Value::as_str);
    let other = METHODS
        .iter()
        .find(|info| named.map(str::trim) == Some(info.name) && info.name != method.name);
    // The weights of another method's loss mean something else here, whatever their names, and
    // its defaults are no choice of the user's.
    let is_theirs = |name: &str, value: &Value| {
        other.is_some_and(|other| {
            let is_default = |key: &Key| key.name == name && key.default().as_ref() == Some(value);
            other.loss_keys.iter().any(|key| key.name == name)
                || (other.network_keys().iter().chain(other.trainer_defaults)).any(is_default)
        })
    };
    let for_another = layer.preset.is_some() || other.is_some();
    let has_one_start = for_another && !method.loss_ranks_models;
    let mut accepted = Table::new();
    for (name, value) in layer
        .values
        .iter()
        .filter(|(name, value)| *name != REG.name && !is_theirs(name, value))
        .filter(|(name, _)| !(has_one_start && *name == STARTS.name))
    {
        let Some(key) = keys.iter().find(|key| key.name == name) else {
            if let Some(RegulariserInfo { name: owner, .. }) = regularisers::owner(name) {
                // A later layer turned it off.
                let listed = layer.values.get(REG.name).and_then(Value::as_array);
                if listed.is_some_and(|names| names.contains(&(*owner).into())) {
                    continue;
                }
                let message = format!(
                    "'{name}' is set, but {owner} is not on; add --reg {owner}, or in a file reg = \"{owner}\""
                );
                return Err(layer.error(message));
            }
            if for_another {
                continue;
            }
            let takes_it = |key: &Key| key.name == name && key.accept(value).is_ok();
            let owners: Vec<_> = METHODS
                .iter()
                .filter(|other| keys::own(other).iter().any(takes_it))
                .map(|other| other.name)
                .collect();
            let choice = match owners.is_empty() {
                true => String::new(),
                false => format!(", or choose --method {}", owners.join(" or ")),
            };
            return Err(layer.error(format!(
                "{} has no setting '{name}'; leave it out{choice}",
                method.name
            )));
        };
        let mut value = key.accept(value).map_err(|error| layer.error(error))?;
        match &mut value {
            Value::String(data) if key.name == DATA.name => *data = absolute_source(data),
            Value::String(text) if key.name == FACTORS.name => *text = absolute_factors(text),
            _ => {}
        }
        accepted.insert(name.clone(), value);
    }
    Ok(accepted)
}

#[cfg(test)]
mod tests;
