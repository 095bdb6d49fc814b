//! When a run follows the default recipe, and which form of it.

use toml::Value;
use unbraid_core::schedule::Schedule;
use unbraid_core::settings::{Key, Layer, Settings};
use unbraid_core::{Context, Result};
use unbraid_data::OpenOptions;
use unbraid_learn::LATENTS;
use unbraid_table::{Encoding, ReadOptions};

use super::keys::{DATA, METHOD};
use super::layers;
use super::migrate::value_in_format_1;
use super::presets::{DEMO, FOR_IMAGES, RECIPE};
use super::reading::ENCODING;
use super::regularisers;

/// The recipe for tables.
pub(super) fn layer() -> Layer {
    layers::preset(RECIPE).expect("a preset that exists")
}

/// What the recipe changes for images.
pub(super) fn for_images() -> Layer {
    let values = FOR_IMAGES.parse().expect("presets are valid TOML");
    layers::checked(Layer::new(String::new(), values)).expect("settings that exist")
}

/// The `layers`, over the recipe unless one of them names a method or is a preset.
pub(super) fn beneath(layers: &[Layer]) -> Vec<Layer> {
    let chooses = |layer: &Layer| layer.preset.is_some() || layer.values.contains_key(METHOD.name);
    let recipe = (!layers.iter().any(chooses)).then(layer);
    [recipe.as_slice(), layers].concat()
}

/// The value that the `layers` leave `key` with.
fn last(layers: &[Layer], key: Key) -> Option<&Value> {
    let mut layers = layers.iter().rev();
    layers.find_map(|layer| layer.values.get(key.name))
}

/// The place of the layer that holds the recipe, if there is one.
pub(super) fn place(layers: &[Layer]) -> Option<usize> {
    (layers.iter()).position(|layer| matches!(layer.preset, Some(RECIPE | DEMO)))
}

/// Whether the data that the `layers` name is a table.
pub(super) fn is_for_table(layers: &[Layer], context: &Context) -> Result<bool> {
    let text = |key| last(layers, key).and_then(Value::as_str);
    let mut labelling = ReadOptions::of(context)?;
    if let Some(name) = text(ENCODING) {
        labelling.encoding = Encoding::named(Some(name))?;
    }
    let options = OpenOptions {
        labelling,
        ..OpenOptions::default()
    };
    text(DATA).map_or(Ok(false), |source| unbraid_data::is_table(source, &options))
}

/// Drops the recipe's regulariser where it does not fit: it is a part of its own method's loss, and
/// it compares pairs of latents. A run's `config.toml` brings it along just as the recipe does.
pub(super) fn without_unfit_regulariser(layers: &[Layer]) -> Vec<Layer> {
    let has_one_latent = last(layers, LATENTS)
        .is_some_and(|value| LATENTS.accept(value).is_ok_and(|n| n == 1.into()));
    let method = last(layers, METHOD).and_then(Value::as_str).map(str::trim);
    let mut own = for_images().values;
    own.retain(|name, _| regularisers::owner(name).is_some());
    let mut layers = layers.to_vec();
    for values in layers.iter_mut().map(|layer| &mut layer.values) {
        let named = values.get(METHOD.name).and_then(Value::as_str);
        if named.is_none() || (named == method && !has_one_latent) {
            continue;
        }
        for (name, weight) in &own {
            if let Some(info) =
                regularisers::owner(name).filter(|_| values.get(name) == Some(weight))
            {
                regularisers::remove(values, info);
            }
        }
    }
    layers
}

/// Notes each schedule of the recipe's β-TCVAE loss that a number replaces, since its other
/// schedules stay. The recipe is the first of the `layers`.
pub(super) fn note_replaced_schedules(layers: &[Layer], context: &Context) {
    let (recipe, others) = (layer(), &layers[1..]);
    let is_schedule = |value: &Value| value.as_str().and_then(Schedule::parse).is_some();
    for (name, _) in recipe.values.iter().filter(|(_, value)| is_schedule(value)) {
        let schedule = &layers[0].values[name];
        let given = others.iter().rev().find_map(|layer| layer.values.get(name));
        if given.is_some_and(|value| !is_schedule(value)) {
            context.monitor.note(&format!(
                "'{name}' replaces the default recipe's {schedule}, and its other settings stay; \
                 for a plain β-TCVAE, add --method beta-tcvae"
            ));
        }
    }
}

/// Whether the user chose the value of `key`. A value of the recipe is no choice, since a run's
/// `config.toml` may be used with the other kind of data. Stored runs hold such values, so a recipe
/// that changes one must go on excusing the old one. Nor is a value from a migration a choice.
pub(crate) fn is_chosen(settings: &Settings, key: Key) -> bool {
    let of_recipe =
        [layer(), for_images()].map(|layer| key.accept(layer.values.get(key.name)?).ok());
    let value = settings.table().get(key.name).cloned();
    settings.is_changed(key) && !of_recipe.contains(&value) && value != value_in_format_1(key)
}
