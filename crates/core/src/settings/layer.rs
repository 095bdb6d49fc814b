//! The one way in which settings are resolved: layers of values, of which the later ones win.

use std::path::Path;

use toml::{Table, Value};

use super::file::{read_toml, take_format};
use super::{Key, Settings, places};
use crate::suggest::unknown;
use crate::{Error, Result, STORED_FORMAT, VERSION};

/// One source of settings: a preset, a file or the command line.
#[derive(Clone, Default)]
pub struct Layer {
    /// Where the settings come from, for messages. Empty for those given directly.
    pub origin: String,
    /// The values by name, not yet checked.
    pub values: Table,
    /// The layer's name if it is a preset. A preset may hold settings of several methods.
    pub preset: Option<&'static str>,
    /// The fingerprint of the training data. Only a stored `config.toml` has one.
    pub fingerprint: Option<String>,
}

impl Layer {
    /// A layer of `values`. Messages name `origin` as their source.
    pub fn new(origin: String, values: Table) -> Self {
        Self {
            origin,
            values,
            ..Self::default()
        }
    }

    /// Settings given as text, as on the command line. If a name is repeated, the last value wins.
    pub fn given(settings: &[(String, String)]) -> Self {
        let entry = |(key, value): &(String, String)| (key.clone(), Value::from(value.as_str()));
        Self::new(String::new(), settings.iter().map(entry).collect())
    }

    /// The settings in a TOML file. `is_name` is as in [`places::find`].
    ///
    /// If the file was stored in format 1, the keys that it lacks are filled from `in_format_1`.
    pub fn file(
        path: &Path,
        in_format_1: &[(&str, &str)],
        is_name: impl Fn(&str) -> bool,
    ) -> Result<Self> {
        let mut values = read_toml(path)?;
        let format = take_format(path, &mut values)?;
        places::find(&mut values, path, is_name);
        let fingerprint = values.remove("fingerprint");
        if fingerprint.is_some() && format == 1 {
            for &(name, text) in in_format_1 {
                values.entry(name).or_insert(text.into());
            }
        }
        Ok(Self {
            fingerprint: fingerprint.and_then(|value| value.try_into().ok()),
            ..Self::new(format!("'{}'", path.display()), values)
        })
    }

    /// An error that says where the setting was written.
    pub fn error(&self, message: impl ToString) -> Error {
        Error::Setting(match self.origin.as_str() {
            "" => message.to_string(),
            origin => format!("in {origin}: {}", message.to_string()),
        })
    }
}

impl Settings {
    /// Takes each of `keys` from the last of the `layers` that has it, or else from its default.
    /// Refuses a name that is none of the keys.
    pub fn resolve(keys: &[Key], layers: &[Layer]) -> Result<Self> {
        let mut values = Table::new();
        for layer in layers.iter().rev() {
            for (name, value) in &layer.values {
                let names = keys.iter().map(|key| key.name);
                let key = keys.iter().find(|key| key.name == name);
                let key = key.ok_or_else(|| layer.error(unknown("setting", name, names)))?;
                if !values.contains_key(name) {
                    values.insert(
                        name.clone(),
                        key.accept(value).map_err(|error| layer.error(error))?,
                    );
                }
            }
        }
        Ok(Self::new(keys, &values)?)
    }
}

/// The text of a stored `config.toml`. The fingerprint is the last line, so a truncated file has
/// none. Its value is empty until the data has been read.
pub fn stored_toml(settings: Table, fingerprint: Option<&str>) -> String {
    let mut table = Table::new();
    table.insert("format".into(), (STORED_FORMAT as i64).into());
    table.insert("version".into(), VERSION.into());
    table.extend(settings);
    table.insert("fingerprint".into(), fingerprint.unwrap_or_default().into());
    // Line by line, since a section such as `[gmg]` could only come after the fingerprint.
    let line = |(name, value): (&String, &Value)| format!("{name} = {value}\n");
    table.iter().map(line).collect()
}
