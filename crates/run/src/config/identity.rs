//! What makes two configurations the same run.

use std::path::Path;

use toml::{Table, Value};
use unbraid_core::settings::Key;
use unbraid_core::{Context, Error, Result};
use unbraid_learn::{Family, LATENTS, SOURCES, Trainer};

use super::keys::{BUDGET, DATA, FACTORS, METHOD};
use super::migrate::{WHERE_NOT_STORED, value_in_format_1};
use super::reading::ENCODING;
use super::{Budget, Config, layers};

impl Config {
    /// The settings that shape the result. Files go by their names, since they may have moved.
    pub fn identity(&self) -> Table {
        let mut table = self.settings.table().clone();
        table.remove(Trainer::CHECKPOINT_EVERY.name);
        table.remove(ENCODING.name);
        for key in [DATA, FACTORS] {
            if let Some(Value::String(source)) = table.get_mut(key.name) {
                let mut parts = source.rsplit(['/', '\\']);
                *source = parts
                    .find(|part| !part.is_empty())
                    .unwrap_or_default()
                    .to_owned();
            }
        }
        table
    }

    /// The [`Self::identity`] without the settings that the data may decide.
    pub fn given_identity(&self) -> Table {
        let mut table = self.identity();
        if self.method.family.starts_linear() {
            table.retain(|name, _| {
                [LATENTS, SOURCES, BUDGET, Trainer::STEPS]
                    .iter()
                    .all(|key| key.name != name)
            });
        }
        table
    }

    /// Takes the values of format 1 for the keys that `is_wanted` and that are at their defaults.
    fn take_format_1_values(&mut self, is_wanted: impl Fn(Key, &Value) -> bool) -> Result<()> {
        for key in self.keys() {
            let value = value_in_format_1(key).filter(|value| is_wanted(key, value));
            if let Some(value) = value.filter(|_| !self.settings.is_changed(key)) {
                self.set(key, value)?;
            }
        }
        Ok(())
    }

    /// Whether the recipe for tables gave way to its β-TCVAE, because of a setting that only a VAE has.
    pub fn has_recipes_vae(&self) -> bool {
        self.has_recipes_vae
    }

    /// Takes the β-TCVAE of the recipe for tables, if the recipe chose the method and the steps are given.
    pub fn take_recipes_vae(&mut self) -> Result<()> {
        match self
            .former_for_tables
            .as_ref()
            .is_some_and(|vae| vae.budget().is_none())
        {
            true => self.take_former_recipe(),
            false => Ok(()),
        }
    }

    /// Takes back the recipe's changes for images or for tables.
    pub fn take_former_recipe(&mut self) -> Result<()> {
        if let Some(mut former) = self.former_for_tables.take() {
            former.set(Trainer::SEED, self.seed().to_string())?;
            (former.fingerprint, former.custom) = (self.fingerprint.take(), self.custom.take());
            *self = *former;
        }
        for (key, value) in std::mem::take(&mut self.former_recipe) {
            match value {
                Some(value) => self.set(key, value)?,
                None => self.settings.unset(key),
            }
        }
        Ok(())
    }

    /// These settings, and those that the same command gave in earlier versions.
    pub fn in_each_version(&self) -> Result<[Self; 4]> {
        let mut recent = self.clone();
        let is_later = |key: Key| WHERE_NOT_STORED.iter().any(|(name, _)| *name == key.name);
        recent.take_format_1_values(|key, _| is_later(key))?;
        let mut former = recent.clone();
        former.take_former_recipe()?;
        former.take_format_1_values(|key, _| is_later(key))?;
        let mut first = former.clone();
        first.take_format_1_values(|_, _| true)?;
        Ok([self.clone(), recent, former, first])
    }

    /// Whether these settings ask for the recipe, and `stored` followed the former one.
    pub fn had_former_recipe(&self, stored: &Self) -> bool {
        let is_stored = |(key, value): &(Key, Option<Value>)| {
            stored.settings.table().get(key.name) == value.as_ref()
        };
        let has_its_method = |former: &Self| former.method.name == stored.method.name;
        self.former_for_tables
            .as_deref()
            .is_some_and(has_its_method)
            || !self.former_recipe.is_empty() && self.former_recipe.iter().all(is_stored)
    }

    /// Takes the recipe that `stored` followed and the values that it was migrated to, so that the
    /// command that began a run in an earlier version still describes that run.
    pub fn follow_migration_of(&mut self, stored: &Self) -> Result<()> {
        if self.had_former_recipe(stored) {
            self.take_former_recipe()?;
        }
        self.take_format_1_values(|key, value| stored.settings.table().get(key.name) == Some(value))
    }

    /// Refuses to take the run in `path`, which has the `stored` settings, for this one.
    pub fn check_same(&self, stored: &Self, path: &Path, advice: &str) -> Result<()> {
        let (mut now, mut then) = (self.identity(), stored.identity());
        if self.budget() == Some(Budget::Auto) {
            for table in [&mut now, &mut then] {
                table.remove(BUDGET.name);
            }
        }
        if self.budget().is_some() {
            now[Trainer::STEPS.name] = then[Trainer::STEPS.name].clone();
        }
        let is_open = [self.lacks_latents, !now.contains_key(SOURCES.name)];
        for (key, _) in [LATENTS, SOURCES]
            .iter()
            .zip(is_open)
            .filter(|(_, is_open)| *is_open)
        {
            now.remove(key.name);
            then.remove(key.name);
        }
        let mut names = now.keys().chain(then.keys());
        let Some(name) = names.find(|&name| now.get(name) != then.get(name)) else {
            return Ok(());
        };
        let [now, then] =
            [&now, &then].map(|all| all.get(name).map_or("unset".into(), Value::to_string));
        Err(Error::Setting(format!(
            "'{}' holds a run whose {name} is {then}, not {now}; {advice}",
            path.display()
        )))
    }

    /// Few enough settings to type, from which these follow.
    pub fn as_given(&self) -> Vec<(String, String)> {
        let given = |all: bool| {
            let named = [METHOD.name, Trainer::SEED.name, Trainer::STEPS.name];
            let keys = self.keys().into_iter();
            // What the data is still to decide must stay open.
            let has_no_steps = self.stops_early() || self.method.family == Family::Ica;
            let is_open = |key: &Key| {
                key.name == Trainer::STEPS.name && has_no_steps
                    || key.name == LATENTS.name && self.lacks_latents
            };
            let keys = keys
                .filter(|key| !is_open(key))
                .filter(|&key| all || named.contains(&key.name) || self.settings.is_changed(key));
            let pair = |name: &str| {
                let value = self.settings.table().get(name)?;
                Some((
                    name.to_owned(),
                    value
                        .as_str()
                        .map_or_else(|| value.to_string(), str::to_owned),
                ))
            };
            Vec::from_iter(keys.filter_map(|key| pair(key.name)))
        };
        // One setting can move another's default, as a schedule does that of the decay.
        let again = layers::given(&given(false))
            .and_then(|layer| Self::resolve(&[layer], &Context::default()));
        given(!again.is_ok_and(|again| again.identity() == self.identity()))
    }
}
