//! One source of settings: a preset, a file or the command line.

use std::path::Path;

use toml::{Table, Value};
use unbraid_core::run_files::FAIR_KIND;
use unbraid_core::settings::{places, read_toml, take_format};
use unbraid_core::{Error, Result};
use unbraid_learn::Trainer;

use super::keys::{self, BUDGET, REG};
use super::migrate::{self, RUN_IN_FORMAT_1};
use super::presets::{FOR_METHODS, PRESETS};
use super::regularisers;

/// Settings whose names are known to exist.
#[derive(Clone)]
pub struct Layer {
    /// Where they come from, for messages. Empty for those given directly.
    origin: String,
    pub values: Table,
    /// Its name if it is a preset, which may hold settings of methods other than the run's.
    pub preset: Option<&'static str>,
    /// The data's fingerprint, which only a run's own file has.
    pub fingerprint: Option<String>,
}

impl Layer {
    pub fn preset(name: &str) -> Result<Self> {
        let names = || PRESETS.iter().map(|preset| preset.name);
        let preset = PRESETS.iter().find(|preset| preset.name == name);
        let preset = preset.ok_or_else(|| {
            Error::Setting(unbraid_core::suggest::unknown("preset", name, names()))
        })?;
        let values = (preset.settings.concat().parse()).expect("presets are valid TOML");
        Ok(Self {
            preset: Some(preset.name),
            ..Self::checked(format!("the preset '{name}'"), values)?
        })
    }

    /// With what a preset adds for `method`.
    pub fn for_method(&self, method: &str) -> Self {
        let mut layer = self.clone();
        for &(preset, own, settings) in FOR_METHODS {
            if (Some(preset), own) == (self.preset, method) {
                let settings: Table = settings.parse().expect("presets are valid TOML");
                layer.values.extend(settings);
            }
        }
        layer
    }

    /// Settings given as text. Of two with one name, the later wins, but regularisers add up.
    pub fn given(settings: &[(String, String)]) -> Result<Self> {
        let entry = |(key, value): &(String, String)| (key.clone(), Value::from(value.as_str()));
        let mut values: Table = settings.iter().map(entry).collect();
        if let Some(reg) = values.get_mut(REG.name) {
            let all = settings.iter().filter(|(key, _)| key == REG.name);
            *reg = Vec::from_iter(all.map(|(_, text)| text.as_str())).into();
        }
        let layer = Self::checked(String::new(), values)?;
        match [Trainer::STEPS, BUDGET]
            .iter()
            .all(|key| layer.values.contains_key(key.name))
        {
            true => Err(layer.error("give either steps or a budget, not both")),
            false => Ok(layer),
        }
    }

    pub fn file(path: &Path) -> Result<Self> {
        let origin = format!("'{}'", path.display());
        let mut values = read_toml(path)?;
        let format = take_format(path, &mut values)?;
        if values.get("kind") == Some(&FAIR_KIND.into()) {
            return Err(Error::Setting(format!(
                "{origin} belongs to a fair fit; give it to `unbraid fair fit --config`"
            )));
        }
        places::find(&mut values, path, unbraid_data::is_built_in);
        let fingerprint = values.remove("fingerprint");
        if fingerprint.is_some() && format == 1 {
            migrate::from_format_1(&mut values, RUN_IN_FORMAT_1);
        }
        Ok(Self {
            fingerprint: fingerprint.and_then(|value| value.try_into().ok()),
            ..Self::checked(origin, values)?
        })
    }

    /// The settings in one `place` of the file at `path`.
    pub fn section(path: &Path, place: &str, mut values: Table) -> Result<Self> {
        places::find(&mut values, path, unbraid_data::is_built_in);
        Self::checked(format!("{place} of '{}'", path.display()), values)
    }

    fn checked(origin: String, values: Table) -> Result<Self> {
        let mut layer = Self {
            origin,
            values: regularisers::flatten(values),
            preset: None,
            fingerprint: None,
        };
        regularisers::expand(&mut layer.values).map_err(|message| layer.error(message))?;
        let known = keys::all();
        let names = || known.iter().map(|key| key.name);
        match layer
            .values
            .iter()
            .find(|(name, _)| !names().any(|known| known == *name))
        {
            Some((name, Value::Table(_))) => Err(layer.error(format!(
                "only regularisers have sections; remove the line [{name}]"
            ))),
            Some((name, _)) if ["device", "threads"].contains(&name.as_str()) => Err(layer.error(
                format!("'{name}' is no setting, since a run may go on elsewhere; give --{name}"),
            )),
            Some((name, _)) => {
                let owner = |name| regularisers::owner(name).map(|info| info.name);
                let alike = names().filter(|known| owner(known) == owner(name));
                Err(layer.error(unbraid_core::suggest::unknown("setting", name, alike)))
            }
            None => Ok(layer),
        }
    }

    /// An error that says where the setting was written.
    pub fn error(&self, message: impl ToString) -> Error {
        Error::Setting(match self.origin.as_str() {
            "" => message.to_string(),
            origin => format!("in {origin}: {}", message.to_string()),
        })
    }
}
