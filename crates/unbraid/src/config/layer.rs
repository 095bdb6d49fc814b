//! One source of settings: a preset, a file or the command line.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use toml::{Table, Value};
use unbraid_learn::Trainer;

use super::keys::{self, BUDGET, DATA, FACTORS, REG};
use super::migrate::{self, RUN_IN_FORMAT_1};
use super::presets::{FOR_METHODS, PRESETS};
use super::regularisers;
use crate::folder::FAIR_KIND;
use crate::{Error, Result, STORED_FORMAT};

/// A configuration is a few hundred bytes; anything this long is some other file.
const MAX_BYTES: u64 = 1 << 20;

/// Settings whose names are known to exist.
#[derive(Clone)]
pub(crate) struct Layer {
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
        let preset =
            preset.ok_or_else(|| Error::Setting(crate::names::unknown("preset", name, names())))?;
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
        let fingerprint = values.remove("fingerprint");
        if fingerprint.is_some() && format == 1 {
            migrate::from_format_1(&mut values, RUN_IN_FORMAT_1);
            for (name, value) in keys::former_values() {
                values.entry(name).or_insert(value);
            }
        }
        Ok(Self {
            fingerprint: fingerprint.and_then(|value| value.try_into().ok()),
            ..Self::in_file(path, origin, values)?
        })
    }

    /// The settings in one `place` of the file at `path`.
    pub fn section(path: &Path, place: &str, values: Table) -> Result<Self> {
        Self::in_file(path, format!("{place} of '{}'", path.display()), values)
    }

    fn in_file(path: &Path, origin: String, mut values: Table) -> Result<Self> {
        for key in [DATA, FACTORS] {
            if let Some(Value::String(source)) = values.get_mut(key.name) {
                *source = beside(path, source);
            }
        }
        Self::checked(origin, values)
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
                Err(layer.error(crate::names::unknown("setting", name, alike)))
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

/// Takes out the lines that say which version wrote the file at `path`, and returns its format.
/// Refuses a newer one.
pub(crate) fn take_format(path: &Path, values: &mut Table) -> Result<u64> {
    values.remove("version");
    match values.remove("format") {
        None => Ok(1),
        Some(Value::Integer(format)) if format > STORED_FORMAT as i64 => {
            let (path, format) = (path.to_owned(), format as u64);
            Err(Error::NewerFormat { path, format })
        }
        Some(Value::Integer(format @ 1..)) => Ok(format as u64),
        Some(other) => Err(Error::Setting(format!(
            "in '{}': 'format' must be from 1 to {STORED_FORMAT}, not {other}",
            path.display()
        ))),
    }
}

pub(crate) fn read_toml(path: &Path) -> Result<Table> {
    read_text(path)?.parse().map_err(|error| {
        Error::Setting(format!(
            "'{}' is not a TOML file of settings, with lines like `lr = 0.001` and \
             `method = \"beta-vae\"`, with quotes around text and schedules:\n{error}",
            path.display()
        ))
    })
}

/// Editors on Windows write UTF-16, or Windows-1252 with no mark.
fn read_text(path: &Path) -> Result<String> {
    let mut bytes = Vec::new();
    File::open(path)
        .and_then(|file| file.take(MAX_BYTES + 1).read_to_end(&mut bytes))
        .map_err(Error::reading(path))?;
    let unmarked = match str::from_utf8(&bytes) {
        Ok(_) => encoding_rs::UTF_8,
        Err(_) => encoding_rs::WINDOWS_1252,
    };
    let text = unmarked.decode(&bytes).0;
    if bytes.len() as u64 > MAX_BYTES || text.contains('\0') {
        return Err(Error::Setting(format!(
            "'{}' is not a TOML file of settings; a run's config.toml is an example of one",
            path.display()
        )));
    }
    Ok(text.replace("\r\n", "\n").replace('\r', "\n"))
}

/// A relative source means the file beside the configuration, if there is one.
pub(crate) fn beside(config: &Path, source: &str) -> String {
    let folder = config.parent().unwrap_or(Path::new(""));
    let file = source.split(':').next().unwrap_or(source);
    match !file.is_empty() && !unbraid_data::is_built_in(source) && folder.join(file).exists() {
        true => folder.join(source).to_string_lossy().into_owned(),
        false => source.to_owned(),
    }
}
