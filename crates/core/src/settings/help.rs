//! The lines of `unbraid settings`.

use super::{Key, Kind};

/// A setting with its meaning and its default.
pub fn key_row(key: &Key) -> String {
    let values = match (key.kind, key.default()) {
        (Kind::Choice(choices), _) => format!(" [{}]", choices.join(" | ")),
        (Kind::Weight { .. }, Some(default)) => format!(" [{default}] ~").replace('"', ""),
        (_, Some(default)) => format!(" [{default}]"),
        (_, None) => String::new(),
    };
    row(key.name, &format!("{}{values}", key.help))
}

/// One line of help, with the text aligned to a fixed column.
pub fn row(name: &str, text: &str) -> String {
    format!("  {name:<21} {text}")
}
