//! Makes the layers of a run's settings, and checks that their names exist.

use std::path::Path;

use toml::{Table, Value};
use unbraid_core::run_files::FAIR_KIND;
use unbraid_core::settings::{Layer, places};
use unbraid_core::{Error, Result};
use unbraid_data::is_built_in;
use unbraid_learn::Trainer;

use super::keys::{self, BUDGET, METHOD, REG};
use super::migrate::{RUN_IN_FORMAT_1, WHERE_NOT_STORED};
use super::presets::{FOR_METHODS, PRESETS};
use super::regularisers;

/// The settings of the preset `name`.
pub fn preset(name: &str) -> Result<Layer> {
    let names = || PRESETS.iter().map(|preset| preset.name);
    let preset = PRESETS.iter().find(|preset| preset.name == name);
    let preset = preset
        .ok_or_else(|| Error::Setting(unbraid_core::suggest::unknown("preset", name, names())))?;
    let values = (preset.settings.concat().parse()).expect("presets are valid TOML");
    Ok(Layer {
        preset: Some(preset.name),
        ..checked(Layer::new(format!("the preset '{name}'"), values))?
    })
}

/// With what a preset adds for `method`.
pub fn for_method(layer: &Layer, method: &str) -> Layer {
    let mut layer = layer.clone();
    for &(preset, own, settings) in FOR_METHODS {
        if (Some(preset), own) == (layer.preset, method) {
            let settings: Table = settings.parse().expect("presets are valid TOML");
            layer.values.extend(settings);
        }
    }
    layer
}

/// Settings given as text. Of two with one name, the later wins, but regularisers add up.
pub fn given(settings: &[(String, String)]) -> Result<Layer> {
    let mut values = Layer::given(settings).values;
    if let Some(reg) = values.get_mut(REG.name) {
        let all = settings.iter().filter(|(key, _)| key == REG.name);
        *reg = Vec::from_iter(all.map(|(_, text)| text.as_str())).into();
    }
    let layer = checked(Layer::new(String::new(), values))?;
    match [Trainer::STEPS, BUDGET]
        .iter()
        .all(|key| layer.values.contains_key(key.name))
    {
        true => Err(layer.error("give either steps or a budget, not both")),
        false => Ok(layer),
    }
}

/// The settings in a TOML file, which may be a run's `config.toml`.
pub fn file(path: &Path) -> Result<Layer> {
    let mut layer = Layer::file(path, &RUN_IN_FORMAT_1.concat(), is_built_in)?;
    if layer.values.get("kind") == Some(&FAIR_KIND.into()) {
        let origin = layer.origin;
        return Err(Error::Setting(format!(
            "{origin} belongs to a fair fit; give it to `unbraid fair fit --config`"
        )));
    }
    if layer.fingerprint.is_some() {
        let method = layer.values.get(METHOD.name).and_then(Value::as_str);
        let method = method.and_then(|name| keys::method_named(name).ok());
        let of_method = method.map_or(&[][..], |method| method.where_not_stored);
        for &(name, text) in WHERE_NOT_STORED.iter().chain(of_method) {
            layer.values.entry(name).or_insert(text.into());
        }
    }
    checked(layer)
}

/// The settings in one `place` of the file at `path`.
pub fn section(path: &Path, place: &str, mut values: Table) -> Result<Layer> {
    places::find(&mut values, path, is_built_in);
    checked(Layer::new(
        format!("{place} of '{}'", path.display()),
        values,
    ))
}

pub(super) fn checked(mut layer: Layer) -> Result<Layer> {
    layer.values = regularisers::flatten(layer.values);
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
