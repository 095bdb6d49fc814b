//! The list of methods, presets and settings that help shows.

use unbraid_core::settings::{Key, key_row, row};
use unbraid_learn::{METHODS, REGULARISERS};

use super::presets::PRESETS;
use super::{keys, recipe};

/// Every method, regulariser, preset and setting with its default, as text for a person to read.
pub fn settings_help() -> String {
    let mut lines = vec!["Methods:".to_owned()];
    lines.extend(
        METHODS
            .iter()
            .map(|method| row(method.name, method.summary)),
    );
    lines.push("\nRegularisers, for --reg NAME[:KEY=VALUE,...]:".into());
    lines.extend(REGULARISERS.iter().map(|info| row(info.name, info.summary)));
    lines.push("\nPresets:".into());
    lines.extend(
        PRESETS
            .iter()
            .map(|preset| row(preset.name, preset.summary)),
    );
    for (heading, layer) in [
        (
            "The preset default, which overrules the defaults below",
            recipe::layer(),
        ),
        ("For images it also sets", recipe::for_images()),
    ] {
        lines.push(format!("\n{heading}:"));
        lines.extend(
            layer
                .values
                .iter()
                .map(|(name, value)| format!("  {name} = {value}")),
        );
    }
    lines.push("\nSettings, for --set and --config:".into());
    lines.extend(keys::common().iter().map(key_row));
    let shared = METHODS[0].network_keys();
    let heeding = METHODS.iter().filter(|method| {
        let has = |key: &Key| method.network_keys().iter().any(|own| own.name == key.name);
        shared.iter().all(has)
    });
    lines.push(format!(
        "\nSettings of {}; the other methods share some:",
        Vec::from_iter(heeding.map(|method| method.name)).join(", ")
    ));
    lines.extend(shared.iter().map(key_row));
    for method in METHODS {
        lines.push(format!("\nSettings of {}:", method.name));
        let is_own = |key: &&Key| shared.iter().all(|other| key_row(other) != key_row(key));
        lines.extend(keys::own(method).iter().filter(is_own).map(key_row));
    }
    for info in REGULARISERS {
        lines.push(format!("\nSettings of --reg {}:", info.name));
        lines.extend(info.keys.iter().map(key_row));
    }
    lines.push(
        "\nA setting marked ~ also takes a schedule: 0..4@2000 rises until step 2000, log:30..4@80% \
         falls\ngeometrically over most of the run, and cos:0..1e-3@500..0 warms up and cools down."
            .into(),
    );
    lines.join("\n")
}
