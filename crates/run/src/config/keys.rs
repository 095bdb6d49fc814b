//! The settings that exist.

use unbraid_core::settings::Key;
use unbraid_core::suggest::unknown;
use unbraid_core::{Error, Result};
use unbraid_learn::{METHODS, MethodInfo, REGULARISERS, RegulariserInfo, TRAINER_KEYS};

use super::reading;
pub use super::reading::FACTORS;

/// The source of the training data.
pub const DATA: Key = Key::text(
    "data",
    "images or a table: a folder, FILE, FILE:PART or a name",
);
/// The name of the method.
pub const METHOD: Key = Key::text("method", "what to train");
/// The regularisers that are on.
pub const REG: Key = Key::text("reg", "regularisers to add, as with --reg");
/// The name of the setting that chooses the network. Methods declare it with their own choices.
pub const NETWORK: &str = "network";
/// What decides the number of steps, if that is not given.
pub const BUDGET: Key = Key::text(
    "budget",
    "training time, such as 20m, in place of steps; auto goes by the data's size",
);
pub(crate) const STARTS: Key = Key::integer(
    "starts",
    Some(1),
    [1, 1000],
    "the most initial weights to try; the run takes those that reach the lowest loss",
);
pub(crate) const START_STEPS: Key = Key::integer(
    "start_steps",
    Some(600),
    [2, 1 << 30],
    "steps of each try; all tries add a quarter of the run's steps at most",
);
pub(crate) const PRECISION: Key = Key::choice(
    "precision",
    &["f32", "bf16"],
    "of the layers' products in training; weights and sums stay in f32",
);

/// The settings that every method has.
pub(super) fn common() -> Vec<Key> {
    [
        &[DATA, FACTORS, reading::ENCODING],
        reading::FACTOR_KEYS,
        reading::IMAGE_KEYS,
        reading::TABLE_KEYS,
        &[METHOD, REG, BUDGET, STARTS, START_STEPS, PRECISION],
        TRAINER_KEYS,
    ]
    .concat()
}

/// The settings that `method` adds.
pub(crate) fn own(method: &MethodInfo) -> Vec<Key> {
    [
        &method.network_keys(),
        method.loss_keys,
        method.trainer_defaults,
    ]
    .concat()
}

/// The settings of a run.
pub(super) fn of(
    method: &MethodInfo,
    regularisers: impl Iterator<Item = &'static RegulariserInfo>,
) -> Vec<Key> {
    let added = regularisers.flat_map(|info| info.keys).copied();
    let is_kept = |key: &Key| {
        method
            .trainer_defaults
            .iter()
            .all(|own| own.name != key.name)
    };
    common()
        .into_iter()
        .filter(is_kept)
        .chain(own(method))
        .chain(added)
        .collect()
}

/// The settings of all methods and regularisers. A name may come more than once.
pub(super) fn all() -> Vec<Key> {
    common()
        .into_iter()
        .chain(METHODS.iter().flat_map(own))
        .chain(REGULARISERS.iter().flat_map(|info| info.keys).copied())
        .collect()
}

pub(crate) fn method_named(name: &str) -> Result<&'static MethodInfo> {
    let names = || METHODS.iter().map(|method| method.name);
    let method = METHODS.iter().find(|method| method.name == name);
    method.ok_or_else(|| Error::Setting(unknown("method", name, names())))
}
