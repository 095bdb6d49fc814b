//! When a run follows the default recipe.

use toml::Value;
use unbraid_core::Context;
use unbraid_core::schedule::Schedule;
use unbraid_core::settings::{Key, Layer, Settings};

use super::keys::METHOD;
use super::layers;
use super::migrate::value_in_format_1;
use super::presets::RECIPE;

pub(super) fn layer() -> Layer {
    layers::preset(RECIPE).expect("a preset that exists")
}

/// The recipe, unless one of `layers` names a method or is a preset.
pub(super) fn beneath(layers: &[Layer], context: &Context) -> Option<Layer> {
    let chooses = |layer: &Layer| layer.preset.is_some() || layer.values.contains_key(METHOD.name);
    let recipe = (!layers.iter().any(chooses)).then(layer)?;
    // A number in place of one schedule leaves the other, which few would expect.
    let is_schedule = |value: &Value| value.as_str().and_then(Schedule::parse).is_some();
    for (name, schedule) in recipe.values.iter().filter(|(_, value)| is_schedule(value)) {
        let given = layers.iter().rev().find_map(|layer| layer.values.get(name));
        if given.is_some_and(|value| !is_schedule(value)) {
            context.monitor.note(&format!(
                "'{name}' replaces the default recipe's {schedule}, and its other settings stay; \
                 for a plain β-TCVAE, add --method beta-tcvae"
            ));
        }
    }
    Some(recipe)
}

/// Whether `key` was chosen. The recipe's value is no choice, since it serves images and tables.
/// Stored runs hold such values, so a recipe that changes one must go on excusing the old one.
/// Nor is a value from a migration, which gives every run the settings of images and of tables.
pub(crate) fn is_chosen(settings: &Settings, key: Key) -> bool {
    let usual = (layer().values.get(key.name)).and_then(|value| key.accept(value).ok());
    let value = settings.table().get(key.name);
    settings.is_changed(key) && value != usual.as_ref() && value != value_in_format_1(key).as_ref()
}
