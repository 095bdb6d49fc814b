//! When a run follows the default recipe, and which form of it.

use toml::{Table, Value};
use unbraid_core::schedule::Schedule;
use unbraid_core::settings::{Key, Layer, Settings};
use unbraid_core::{Context, Result};
use unbraid_data::OpenOptions;
use unbraid_learn::{LABELS, LATENTS};
use unbraid_table::{Encoding, ReadOptions};

use super::keys::{self, DATA, METHOD, START_STEPS, STARTS, method_named};
use super::layers;
use super::migrate::value_in_format_1;
use super::presets::{DEMO, FOR_IMAGES, FOR_TABLES, RECIPE};
use super::reading::ENCODING;
use super::regularisers;

/// The part of the recipe that every β-TCVAE of it shares.
pub(super) fn layer() -> Layer {
    layers::preset(RECIPE).expect("a preset that exists")
}

/// What the recipe changes for images.
pub(super) fn for_images() -> Layer {
    let values = FOR_IMAGES.parse().expect("presets are valid TOML");
    layers::checked(Layer::new(String::new(), values)).expect("settings that exist")
}

/// The recipe for tables, which replaces [`layer`].
pub(super) fn for_tables() -> Layer {
    Layer::new(
        String::new(),
        Table::from_iter([(METHOD.name.into(), FOR_TABLES.into())]),
    )
}

/// Whether one of the `layers` names a method.
pub(super) fn names_method(layers: &[Layer]) -> bool {
    last(layers, METHOD).is_some()
}

/// Whether a run on a table follows [`for_tables`]. The layer `at` holds the recipe. A setting or a
/// regulariser that suits only a VAE selects the recipe's β-TCVAE instead.
pub(super) fn starts_linear(layers: &[Layer], at: usize, context: &Context) -> bool {
    let given = &layers[at + 1..];
    if layers[at].preset != Some(RECIPE) {
        return false;
    }
    if let Some(name) = last(given, METHOD).and_then(Value::as_str) {
        return method_named(name.trim()).is_ok_and(|method| method.family.starts_linear());
    }
    let mut keys = keys::own(method_named(FOR_TABLES).expect("a method that exists"));
    keys.extend(
        keys::common()
            .into_iter()
            .filter(|key| ![STARTS.name, START_STEPS.name].contains(&key.name)),
    );
    let is_foreign = |name: &&str| {
        regularisers::owner(name).is_none() && keys.iter().all(|key| key.name != *name)
    };
    let names = given
        .iter()
        .flat_map(|layer| layer.values.keys())
        .map(String::as_str);
    let added = regularisers::active(given)
        .into_iter()
        .map(|info| info.name);
    let foreign = names
        .filter(is_foreign)
        .chain(added.filter(|&name| name != LABELS.name))
        .next();
    if let Some(name) = foreign {
        context.monitor.note(&format!(
            "'{name}' is for a VAE, so this run trains a β-TCVAE in place of {FOR_TABLES}, the default for tables"
        ));
    }
    foreign.is_none()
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

/// Notes that the `given` layers turn on a regulariser that the recipe for images has anyway.
pub(super) fn note_repeated_regulariser(given: &[Layer], context: &Context) {
    let recipe = for_images();
    for info in regularisers::active(given) {
        let weight = info.keys[0];
        if recipe.values.contains_key(weight.name)
            && last(given, weight).is_none()
            && !names_method(given)
        {
            context.monitor.note(&format!(
                "the default recipe has {} already; --reg none leaves it out",
                info.name
            ));
        }
    }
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
    // A method may declare a shared setting again, with another default.
    let method = settings
        .text(METHOD)
        .and_then(|name| method_named(name).ok());
    let mut own = method.into_iter().flat_map(keys::own);
    let key = own.find(|own| own.name == key.name).unwrap_or(key);
    // Parsing the recipe is slow, and every call of `encode` asks about a dozen settings.
    let of_recipe =
        || [layer(), for_images()].map(|layer| key.accept(layer.values.get(key.name)?).ok());
    let value = settings.table().get(key.name).cloned();
    settings.is_changed(key) && !of_recipe().contains(&value) && value != value_in_format_1(key)
}
