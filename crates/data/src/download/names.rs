//! From the name that a user types to a data set.

use unbraid_table::{FileSource, is_near};

use super::{CATALOGUE, DownloadError, Entry};
use crate::lookalike::Lookalike;
use crate::{Error, data_home};

/// Other names, each with its data set and the part that it stands for.
const ALIASES: [(&str, &str, Option<&str>); 6] = [
    ("dsprites-color", "dsprites", Some("color")),
    ("dsprites-noisy", "dsprites", Some("noisy")),
    ("dsprites-noshape", "dsprites", Some("noshape")),
    ("color-dsprites", "dsprites", Some("color")),
    ("noisy-dsprites", "dsprites", Some("noisy")),
    ("3dshapes", "shapes3d", None),
];

/// A data set that is rendered, and so has no files.
#[derive(Clone, Copy, Debug)]
pub struct BuiltIn {
    /// What users type.
    pub name: &'static str,
    /// What it holds, in a few words.
    pub title: &'static str,
    /// The name of the data set that it imitates, if any.
    pub original: Option<&'static str>,
}

/// The look-alikes and the discs.
pub static BUILT_IN: [BuiltIn; 7] = [
    BuiltIn {
        name: Lookalike::Dsprites.name(),
        title: "a rendered imitation of dsprites",
        original: Some("dsprites"),
    },
    BuiltIn {
        name: Lookalike::Shapes3d.name(),
        title: "a rendered imitation of shapes3d",
        original: Some("shapes3d"),
    },
    discs(0, "discs of any place and radius, at 16×16"),
    discs(1, "those discs, with x the mean of two factors"),
    discs(2, "those discs, with x and radius loosely correlated"),
    discs(3, "those discs, with x and radius tightly correlated"),
    discs(4, "those discs, with x and radius equal"),
];

const fn discs(index: usize, title: &'static str) -> BuiltIn {
    BuiltIn {
        name: Lookalike::DISCS[index].name(),
        title,
        original: None,
    }
}

/// The data set with this name or alias.
pub fn find(name: &str) -> Result<&'static Entry, DownloadError> {
    let (entry, _) = resolve(name).ok_or_else(|| DownloadError::UnknownName {
        name: name.to_owned(),
        suggestion: nearest_name(name),
    })?;
    Ok(entry)
}

/// The source that `NAME` or `NAME:PART` stands for, or an error that says how to get its files.
///
/// `None` if the catalogue has no such name, or if a path of that name exists.
pub fn named_source(source: &str) -> Option<Result<String, Error>> {
    let (name, part) = source.split_once(':').unwrap_or((source, ""));
    let (entry, variant) = resolve(name)?;
    if FileSource::locate(source).is_ok() {
        return None;
    }
    let Some(home) = data_home().filter(|home| entry.is_present(home)) else {
        let lookalike = BUILT_IN
            .iter()
            .find(|each| each.original == Some(entry.name));
        return Some(Err(Error::NotDownloaded {
            name: entry.name,
            lookalike: lookalike.map(|each| each.name),
        }));
    };
    let mut path = home.join(entry.name);
    // A part of an array file is one of its members, so the source must end at the file.
    if let [file] = entry.files
        && (file.name.ends_with(".npz") || file.name.ends_with(".h5"))
    {
        path.push(file.name);
    }
    let Some(text) = path.to_str() else {
        let found = "a path that is not Unicode";
        let advice = "set UNBRAID_DATA to one that is";
        return Some(Err(unbraid_table::Error::holds(
            "UNBRAID_DATA",
            found,
            advice,
        )
        .into()));
    };
    let pieces = [
        Some(text),
        variant,
        Some(part).filter(|part| !part.is_empty()),
    ];
    Some(Ok(pieces
        .into_iter()
        .flatten()
        .collect::<Vec<_>>()
        .join(":")))
}

/// The name of a data set, published or built in, that is a typo away from `typed`.
pub(crate) fn nearest_name(typed: &str) -> Option<&'static str> {
    let typed = typed.to_lowercase();
    let names = (CATALOGUE.iter().map(|entry| entry.name))
        .chain(ALIASES.map(|(alias, ..)| alias))
        .chain(BUILT_IN.map(|each| each.name));
    names
        .filter(|name| {
            is_near(&typed, name)
                || name
                    .strip_prefix(&typed)
                    .is_some_and(|rest| rest.starts_with('-'))
        })
        .min_by_key(|name| strsim::osa_distance(&typed, name))
}

/// Papers differ in capitals, hyphens and underscores, so none of those counts.
fn resolve(typed: &str) -> Option<(&'static Entry, Option<&'static str>)> {
    let plain = |name: &str| name.replace(['-', '_'], "").to_lowercase();
    let typed = plain(typed);
    let (name, part) = match ALIASES.iter().find(|(alias, ..)| plain(alias) == typed) {
        Some(&(_, name, part)) => (plain(name), part),
        None => (typed, None),
    };
    let entry = CATALOGUE.iter().find(|entry| plain(entry.name) == name)?;
    Some((entry, part))
}
