//! How a stored configuration finds its sources after its folder has moved.
//!
//! A source inside the folder is stored as a path from there. Any other is stored as an absolute
//! path, and again under `relative` as a path from the folder, for when both have moved together.

use std::path::{Component, Path, PathBuf};

use toml::{Table, Value};

use super::read_toml;
use crate::files::file_of;

const RELATIVE: &str = "relative";

/// The settings that name a source, in a run and in a fair fit.
const SOURCES: [&str; 6] = [
    "data",
    "factors",
    "embeddings",
    "labels",
    "test",
    "test_labels",
];

/// Rewrites the sources among `values` for a configuration that is stored in `folder`.
pub fn store(values: &mut Table, folder: &Path) {
    let mut relative = Table::new();
    for name in SOURCES {
        let source = values.get(name).and_then(Value::as_str);
        match source.and_then(|source| seen_from(folder, source)) {
            Some(path) if path.starts_with("..") => relative.insert(name.into(), path.into()),
            Some(path) => values.insert(name.into(), path.into()),
            None => None,
        };
    }
    if !relative.is_empty() {
        values.insert(RELATIVE.into(), relative.into());
    }
}

/// Replaces each source among `values`, which were read from `config`, by its current path. Sources
/// for which `is_name` holds are names of data sets, and are left alone.
pub fn find(values: &mut Table, config: &Path, is_name: impl Fn(&str) -> bool) {
    for name in SOURCES {
        if values
            .get(name)
            .and_then(Value::as_str)
            .is_some_and(&is_name)
        {
            continue;
        }
        let places = places(values, name, config);
        let found = places.iter().find(|place| file_of(place).is_some());
        if let Some(place) = found.or(places.first()) {
            values.insert(name.into(), place.as_str().into());
        }
    }
    values.remove(RELATIVE);
}

/// Every path at which a source of the configuration `config` may be. The list is empty if the file
/// cannot be read.
pub fn all(config: &Path) -> Vec<String> {
    let values = read_toml(config).unwrap_or_default();
    let places = SOURCES.map(|name| places(&values, name, config));
    places.concat()
}

/// The stored path of the source `name`, followed by its path if it moved with the folder.
fn places(values: &Table, name: &str, config: &Path) -> Vec<String> {
    let Some(source) = values.get(name).and_then(Value::as_str) else {
        return Vec::new();
    };
    let file_name = |source| Path::new(source).file_name()?.to_str();
    let relative = match values.get(RELATIVE) {
        // If the source was edited by hand, its relative path is stale and is ignored.
        Some(all) => (all.get(name).and_then(Value::as_str))
            .filter(|&path| file_name(path).is_none_or(|own| Some(own) == file_name(source))),
        // Format 1 stored an absolute path even for a source inside the folder.
        None if values.contains_key("fingerprint") && Path::new(source).is_absolute() => {
            file_name(source)
        }
        None => None,
    };
    let moved = relative.and_then(|path| reached_from(config.parent()?, path));
    [beside(config, source)].into_iter().chain(moved).collect()
}

/// A relative source means the file beside the configuration, if there is one.
fn beside(config: &Path, source: &str) -> String {
    let joined = config.with_file_name(source).to_string_lossy().into_owned();
    match !source.is_empty() && file_of(&joined).is_some() {
        true => joined,
        false => source.to_owned(),
    }
}

/// `source` as a path from `folder`, if it is an absolute path to a file that exists.
fn seen_from(folder: &Path, source: &str) -> Option<String> {
    let file = file_of(source).filter(|file| Path::new(file).is_absolute())?;
    // Only the parent is canonicalised: if the source is a symbolic link, it is the link that moves
    // with the folder.
    let whole = match Path::new(file).parent().zip(Path::new(file).file_name()) {
        Some((above, name)) => above.canonicalize().ok()?.join(name),
        None => Path::new(file).canonicalize().ok()?,
    };
    let folder = folder.canonicalize().ok()?;
    let (climbed, rest) = (folder.ancestors().enumerate())
        .find_map(|(climbed, above)| Some((climbed, whole.strip_prefix(above).ok()?)))?;
    let path = PathBuf::from_iter(std::iter::repeat_n("..", climbed)).join(rest);
    let path = path
        .components()
        .as_path()
        .to_str()
        .filter(|path| !path.is_empty())?;
    Some(format!("{path}{}", &source[file.len()..]))
}

/// Undoes [`seen_from`].
fn reached_from(folder: &Path, relative: &str) -> Option<String> {
    let mut path = Path::new(".").join(folder).canonicalize().ok()?;
    for part in Path::new(relative).components() {
        match part {
            Component::ParentDir => drop(path.pop()),
            part => path.push(part),
        }
    }
    path.into_os_string().into_string().ok()
}
