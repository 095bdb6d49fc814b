//! The setting `reg`: which regularisers are on, each written `NAME[:KEY=VALUE,...]`.

use toml::{Table, Value};
use unbraid_core::settings::Layer;
use unbraid_learn::{REGULARISERS, RegulariserInfo};

use super::keys::REG;

/// Turns off all that came before it.
const NONE: &str = "none";

/// Leaves a list of names under `reg`, and gives each one's settings keys of their own.
pub(super) fn expand(values: &mut Table) -> Result<(), String> {
    let items = match values.get(REG.name) {
        None => return Ok(()),
        Some(Value::Array(items)) => items.clone(),
        Some(item) => vec![item.clone()],
    };
    let mut names: Vec<String> = Vec::new();
    for item in items {
        let text = item.as_str().ok_or_else(|| {
            format!("'reg' must be names, such as [\"hfs\", \"gmg:weight=100\"], not {item}")
        })?;
        let (listed, settings) = text.split_once(':').unwrap_or((text, ""));
        for name in listed
            .split(',')
            .map(str::trim)
            .filter(|name| !name.is_empty())
        {
            let known = REGULARISERS.iter().map(|info| info.name).chain([NONE]);
            if name.contains('=') {
                return Err(format!(
                    "write a regulariser as NAME:KEY=VALUE, such as gmg:weight=100, not '{text}'"
                ));
            } else if known.clone().all(|known| known != name) {
                return Err(unbraid_core::suggest::unknown("regulariser", name, known));
            } else if names.iter().any(|earlier| earlier == name) {
                return Err(format!(
                    "the regulariser '{name}' is given twice; join its settings with commas"
                ));
            }
            names.push(name.to_owned());
        }
        for setting in settings
            .split(',')
            .filter(|setting| !setting.trim().is_empty())
        {
            let Some(((key, value), name)) = setting.split_once('=').zip(names.last()) else {
                return Err(format!(
                    "'{}' in '{text}' is not KEY=VALUE; write it like gmg:weight=100,on=encoder, \
                     with a --reg for each regulariser and + between the items of a value",
                    setting.trim()
                ));
            };
            values.insert(format!("{name}.{}", key.trim()), value.into());
        }
    }
    values.insert(REG.name.into(), names.into());
    Ok(())
}

/// The regularisers that the layers leave on, in their fixed order.
pub(super) fn active(layers: &[Layer]) -> Vec<&'static RegulariserInfo> {
    let mut on: Vec<&str> = Vec::new();
    for names in layers
        .iter()
        .filter_map(|layer| layer.values.get(REG.name)?.as_array())
    {
        for name in names.iter().filter_map(Value::as_str) {
            match name {
                NONE => on.clear(),
                _ => on.push(name),
            }
        }
    }
    REGULARISERS
        .iter()
        .filter(|info| on.contains(&info.name))
        .collect()
}

/// Takes a regulariser and its settings out of a layer's `values`.
pub(super) fn remove(values: &mut Table, info: &RegulariserInfo) {
    values.retain(|name, _| owner(name).is_none_or(|owner| owner.name != info.name));
    if let Some(Value::Array(names)) = values.get_mut(REG.name) {
        names.retain(|name| name.as_str() != Some(info.name));
    }
}

/// The regulariser that the key `name` belongs to.
pub(super) fn owner(name: &str) -> Option<&'static RegulariserInfo> {
    let (prefix, _) = name.split_once('.')?;
    REGULARISERS.iter().find(|info| info.name == prefix)
}

/// Turns TOML's tables of regularisers into keys such as `gmg.weight`.
pub fn flatten(values: Table) -> Table {
    let mut flat = Table::new();
    for (name, value) in values {
        match value {
            Value::Table(own) if REGULARISERS.iter().any(|info| info.name == name) => {
                flat.extend(
                    own.into_iter()
                        .map(|(key, value)| (format!("{name}.{key}"), value)),
                );
            }
            value => drop(flat.insert(name, value)),
        }
    }
    flat
}
