//! The list of methods, presets and settings that help shows.

use unbraid_learn::METHODS;
use unbraid_learn::settings::{Key, Kind};

use super::keys;
use super::presets::PRESETS;

/// Every method, preset and setting with its default, as text for a person to read.
pub fn settings_help() -> String {
    let mut lines = vec!["Methods (the first is the default):".to_owned()];
    lines.extend(
        METHODS
            .iter()
            .map(|method| row(method.name, method.summary)),
    );
    lines.push("\nPresets:".into());
    lines.extend(
        PRESETS
            .iter()
            .map(|preset| row(preset.name, preset.summary)),
    );
    lines.push("\nSettings, for --set and --config:".into());
    lines.extend(keys::common().iter().map(key_row));
    for method in METHODS {
        lines.push(format!("\nSettings of {}:", method.name));
        lines.extend(keys::own(method).iter().map(key_row));
    }
    lines.join("\n")
}

fn key_row(key: &Key) -> String {
    let values = match (key.kind, key.default()) {
        (Kind::Choice(choices), _) => format!(" [{}]", choices.join(" | ")),
        (_, Some(default)) => format!(" [{default}]"),
        (_, None) => String::new(),
    };
    row(key.name, &format!("{}{values}", key.help))
}

fn row(name: &str, text: &str) -> String {
    format!("  {name:<17} {text}")
}
