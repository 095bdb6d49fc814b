//! Keeps what was stored in format 1 behaving as it did.
//!
//! Format 2 added settings whose defaults differ from the behaviour before them. A stored
//! configuration of format 1 gets the values that reproduce that behaviour. Each list of such
//! values is declared beside its keys.

use toml::{Table, Value};
use unbraid_core::Result;
use unbraid_core::settings::Key;
use unbraid_learn::LOADER_IN_FORMAT_1;

use super::Config;
use super::reading::{IMAGES_IN_FORMAT_1, TABLES_IN_FORMAT_1};

/// The settings that a run of format 1 gets.
pub(super) const RUN_IN_FORMAT_1: &[&[(&str, &str)]] =
    &[IMAGES_IN_FORMAT_1, TABLES_IN_FORMAT_1, LOADER_IN_FORMAT_1];

/// Adds each of the `settings` that the stored `values` lack.
pub fn from_format_1(values: &mut Table, settings: &[&[(&str, &str)]]) {
    for (name, text) in settings.concat() {
        values.entry(name).or_insert(text.into());
    }
}

/// The value that a run of format 1 gets for `key`, if it gets one.
pub(crate) fn value_in_format_1(key: Key) -> Option<Value> {
    let mut settings = RUN_IN_FORMAT_1.iter().copied().flatten();
    let &(_, text) = settings.find(|(name, _)| *name == key.name)?;
    key.accept(&text.into()).ok()
}

impl Config {
    /// Takes the values of format 1 for the keys that `is_wanted` and that are at their defaults.
    pub fn take_format_1_values(&mut self, is_wanted: impl Fn(Key, &Value) -> bool) -> Result<()> {
        for key in self.keys() {
            let value = value_in_format_1(key).filter(|value| is_wanted(key, value));
            if let Some(value) = value.filter(|_| !self.settings.is_changed(key)) {
                self.set(key, value)?;
            }
        }
        Ok(())
    }

    /// Takes the values that `stored` was migrated to, so that the command that began a run of
    /// format 1 still describes that run.
    pub fn follow_migration_of(&mut self, stored: &Self) -> Result<()> {
        self.take_format_1_values(|key, value| stored.settings.table().get(key.name) == Some(value))
    }
}
