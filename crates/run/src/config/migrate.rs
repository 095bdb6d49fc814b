//! Keeps what was stored in format 1 behaving as it did.
//!
//! Format 2 added settings whose defaults differ from the behaviour before them. A stored
//! configuration of format 1 gets the values that reproduce that behaviour. Each list of such
//! values is declared beside its keys. Settings that were added later are treated alike, whatever
//! the format of the configuration that lacks them.

use toml::Value;
use unbraid_core::settings::Key;
use unbraid_learn::LOADER_IN_FORMAT_1;

use super::reading::{IMAGES_IN_FORMAT_1, TABLES_IN_FORMAT_1, WITHOUT_COUNTS};

/// The settings that a stored run of any format gets if it lacks them.
pub(super) const WHERE_NOT_STORED: &[(&str, &str)] = &[WITHOUT_COUNTS];

/// The settings that a run of format 1 gets beside those.
pub(super) const RUN_IN_FORMAT_1: &[&[(&str, &str)]] =
    &[IMAGES_IN_FORMAT_1, TABLES_IN_FORMAT_1, LOADER_IN_FORMAT_1];

/// The value that a run of format 1 gets for `key`, if it gets one.
pub(crate) fn value_in_format_1(key: Key) -> Option<Value> {
    let mut settings = (RUN_IN_FORMAT_1.iter().copied().flatten()).chain(WHERE_NOT_STORED);
    let &(_, text) = settings.find(|(name, _)| *name == key.name)?;
    key.accept(&text.into()).ok()
}
