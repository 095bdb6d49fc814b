//! The lists of methods, presets and settings that `unbraid settings` prints.

use unbraid_core::settings::{Key, Layer, key_row, row};
use unbraid_core::suggest::unknown;
use unbraid_core::{Error, Result};
use unbraid_learn::{METHODS, REGULARISERS};

use super::presets::{DEMO, PRESETS, RECIPE};
use super::{keys, layers, reading, recipe};

const COMMON: &str = "common";
const DATA: &str = "data";

const SCHEDULES: &str = "A setting marked ~ also takes a schedule: 0..4@2000 rises until step 2000, and \
                         log:30..4@80%\nfalls geometrically over most of the run.";

/// Every method, regulariser, preset and setting with its default, as text for a person to read.
pub fn settings_help() -> String {
    let topics = [COMMON, DATA, RECIPE]
        .into_iter()
        .chain(METHODS.iter().map(|method| method.name));
    let topics = topics.chain(REGULARISERS.iter().map(|info| info.name));
    let parts = [names()].into_iter().chain(topics.filter_map(settings_of));
    Vec::from_iter(parts.chain([SCHEDULES.into()])).join("\n\n")
}

/// The settings of one method, regulariser or preset, or those of `common` or `data`. Without a
/// `topic`, the names of the methods, regularisers and presets.
///
/// # Errors
///
/// If the topic is none of those.
pub fn settings_help_on(topic: Option<&str>) -> Result<String> {
    let Some(topic) = topic else {
        return Ok(format!(
            "{}\n\n`unbraid settings NAME` lists the settings of any of these. The other names are {COMMON} and {DATA},\n\
             for the settings of every run, fair, for `unbraid fair fit`, and all.",
            names()
        ));
    };
    let text = settings_of(topic).ok_or_else(|| {
        let methods = METHODS.iter().map(|method| method.name);
        let others = (REGULARISERS.iter().map(|info| info.name))
            .chain(PRESETS.iter().map(|preset| preset.name));
        Error::Setting(unknown(
            "method, regulariser or preset",
            topic,
            methods.chain(others),
        ))
    })?;
    Ok(match text.lines().any(|line| line.ends_with('~')) {
        true => format!("{text}\n\n{SCHEDULES}"),
        false => text,
    })
}

fn names() -> String {
    let methods = METHODS
        .iter()
        .map(|method| row(method.name, method.summary));
    let regularisers = REGULARISERS.iter().map(|info| row(info.name, info.summary));
    let presets = PRESETS
        .iter()
        .map(|preset| row(preset.name, preset.summary));
    [
        list("Methods, for --method:", methods),
        list(
            "Regularisers, for --reg NAME[:KEY=VALUE,...]:",
            regularisers,
        ),
        list("Presets, for --preset:", presets),
    ]
    .join("\n\n")
}

fn settings_of(topic: &str) -> Option<String> {
    let of_keys = |heading: String, keys: &[Key]| list(&heading, keys.iter().map(key_row));
    let of_data = [
        reading::FACTOR_KEYS,
        reading::IMAGE_KEYS,
        reading::TABLE_KEYS,
    ]
    .concat();
    if topic == DATA {
        return Some(of_keys(
            "Settings that say how the data is read:".into(),
            &of_data,
        ));
    }
    if topic == COMMON {
        let mut common = keys::common();
        common.retain(|key| of_data.iter().all(|other| other.name != key.name));
        return Some(of_keys(
            "Settings of every method, for --set and --config:".into(),
            &common,
        ));
    }
    if let Ok(method) = keys::method_named(topic) {
        let heading = format!("Settings of {topic}, beside those of {COMMON} and {DATA}:");
        return Some(of_keys(heading, &keys::own(method)));
    }
    if let Some(info) = REGULARISERS.iter().find(|info| info.name == topic) {
        return Some(of_keys(format!("Settings of --reg {topic}:"), info.keys));
    }
    let values = |heading: &str, layer: Layer| {
        list(
            heading,
            layer
                .values
                .iter()
                .map(|(name, value)| format!("  {name} = {value}")),
        )
    };
    let own = values(
        &format!("The preset {topic} sets:"),
        layers::preset(topic).ok()?,
    );
    Some(match topic {
        RECIPE | DEMO => format!(
            "{own}\n\n{}",
            values("For images it also sets:", recipe::for_images())
        ),
        _ => own,
    })
}

fn list(heading: &str, rows: impl Iterator<Item = String>) -> String {
    rows.fold(heading.to_owned(), |text, row| text + "\n" + &row)
}
