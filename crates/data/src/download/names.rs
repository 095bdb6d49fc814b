//! Resolves the names that users type to published data sets.

use unbraid_core::suggest::misspelt;
use unbraid_core::{Error, Result};
use unbraid_table::FileSource;

use super::catalogue::CATALOGUE;
use super::entry::PublishedSet;
use crate::data_home;
use crate::lookalike::{LOOKALIKES, Lookalike};

/// Other names, each with its data set and the part that it stands for.
const ALIASES: [(&str, &str, Option<&str>); 6] = [
    ("dsprites-color", "dsprites", Some("color")),
    ("dsprites-noisy", "dsprites", Some("noisy")),
    ("dsprites-noshape", "dsprites", Some("noshape")),
    ("color-dsprites", "dsprites", Some("color")),
    ("noisy-dsprites", "dsprites", Some("noisy")),
    ("3dshapes", "shapes3d", None),
];

/// The data set with this name or alias.
pub(super) fn find(name: &str) -> Result<&'static PublishedSet> {
    resolve(name).map(|(entry, _)| entry).ok_or_else(|| {
        let advice = match nearest_name(name) {
            Some(nearest) => format!("did you mean '{nearest}'?"),
            None => "`unbraid data list` shows the names".to_owned(),
        };
        Error::Setting(format!("no data set is called '{name}'; {advice}"))
    })
}

/// The source that `NAME` or `NAME:PART` stands for, or an error that says how to get its files.
///
/// `None` if the catalogue has no such name, or if a path of that name exists.
pub fn named_source(source: &str) -> Option<Result<String>> {
    let (entry, variant) = named_set(source)?;
    let part = source.split_once(':').map_or("", |(_, part)| part);
    let Some(home) = data_home().filter(|home| entry.is_present(home)) else {
        let name = entry.name;
        let lookalike = Lookalike::named(&format!("{name}-lookalike"));
        let or = lookalike.map(|each| format!(", or use '{}', which needs no download", each.name));
        return Some(Err(Error::Data(format!(
            "'{name}' is not downloaded yet; run `unbraid data get {name}`, \
             or give the path of your copy{}",
            or.unwrap_or_default()
        ))));
    };
    let mut path = home.join(entry.name);
    // A part of an array file is one of its members, so the source must end at the file.
    if let [file] = entry.files
        && (file.name.ends_with(".npz") || file.name.ends_with(".h5"))
    {
        path.push(file.name);
    }
    let Some(text) = path.to_str() else {
        let text =
            "'UNBRAID_DATA' holds a path that is not Unicode; set UNBRAID_DATA to one that is";
        return Some(Err(Error::Data(text.to_owned())));
    };
    let pieces = [text, variant.unwrap_or_default(), part].into_iter();
    let pieces = Vec::from_iter(pieces.filter(|piece| !piece.is_empty()));
    Some(Ok(pieces.join(":")))
}

/// The name of the published or built-in data set that `typed` is probably a misspelling of.
pub(crate) fn nearest_name(typed: &str) -> Option<&'static str> {
    let names = (CATALOGUE.iter().map(|entry| entry.name))
        .chain(ALIASES.map(|(alias, ..)| alias))
        .chain(LOOKALIKES.iter().map(|each| each.name));
    misspelt(&typed.to_lowercase(), names)
}

/// The data set that `source` names, and the part that its alias implies. A file of that name wins.
pub(crate) fn named_set(source: &str) -> Option<(&'static PublishedSet, Option<&'static str>)> {
    resolve(source.split(':').next()?).filter(|_| FileSource::locate(source).is_err())
}

/// Finds a data set and its part by name or alias, ignoring case, hyphens and underscores.
fn resolve(typed: &str) -> Option<(&'static PublishedSet, Option<&'static str>)> {
    let plain = |name: &str| name.replace(['-', '_'], "").to_lowercase();
    let typed = plain(typed);
    let (name, part) = match ALIASES.iter().find(|(alias, ..)| plain(alias) == typed) {
        Some(&(_, name, part)) => (plain(name), part),
        None => (typed, None),
    };
    let entry = CATALOGUE.iter().find(|entry| plain(entry.name) == name)?;
    Some((entry, part))
}
