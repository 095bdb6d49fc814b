//! Sources as users write them: `PATH`, `PATH:PART` or the name of a look-alike.

use std::fs;
use std::path::{self, Path};

use crate::Error;
use crate::download::nearest_name;
use crate::lookalike::Lookalike;

/// A path that exists, and the part of it that was asked for.
#[derive(Clone, Copy, Debug)]
pub(crate) struct FileSource<'a> {
    pub path: &'a str,
    pub part: Option<&'a str>,
}

impl<'a> FileSource<'a> {
    /// Takes the longest prefix that exists as the path, since paths may hold colons too.
    pub fn locate(source: &'a str) -> Result<Self, Error> {
        let whole = Self {
            path: source,
            part: None,
        };
        let splits = source.rmatch_indices(':').map(|(colon, _)| Self {
            path: &source[..colon],
            part: Some(&source[colon + 1..]).filter(|part| !part.is_empty()),
        });
        std::iter::once(whole)
            .chain(splits)
            .find(|candidate| Path::new(candidate.path).exists())
            .ok_or_else(|| not_found(source))
    }
}

/// The same source with its path made absolute, so that a config file works from any folder.
///
/// Names of data sets, and sources that do not exist, come back unchanged.
pub fn absolute_source(source: &str) -> String {
    let absolute = || {
        let file = FileSource::locate(source).ok()?;
        let path = path::absolute(file.path).ok()?;
        Some(format!("{}{}", path.to_str()?, &source[file.path.len()..]))
    };
    match Lookalike::named(source) {
        Some(_) => source.to_owned(),
        None => absolute().unwrap_or_else(|| source.to_owned()),
    }
}

/// Whether `source` is the name of a look-alike, and so no path.
pub fn is_built_in(source: &str) -> bool {
    Lookalike::named(source).is_some()
}

/// Explains a source that is no file, but a typo away from the name of a data set.
pub(crate) fn unknown_dataset(source: &str) -> Option<Error> {
    let (typed, part) = source.split_at(source.find(':').unwrap_or(source.len()));
    let nearest = nearest_name(typed)?;
    let part = if is_built_in(nearest) { "" } else { part };
    Some(Error::NotFound {
        place: source.to_owned(),
        suggestion: Some(format!("{nearest}{part}")),
    })
}

fn not_found(source: &str) -> Error {
    let path = Path::new(source);
    match path.try_exists() {
        Err(cause) if cause.kind() == std::io::ErrorKind::PermissionDenied => Error::Io {
            place: source.to_owned(),
            cause,
        },
        _ => Error::NotFound {
            place: source.to_owned(),
            suggestion: nearest_sibling(path),
        },
    }
}

/// The file in the same folder whose name is a typo away, with any part put back.
fn nearest_sibling(path: &Path) -> Option<String> {
    let last = path.file_name()?.to_str()?;
    let (typed, part) = last.split_at(last.find(':').unwrap_or(last.len()));
    let nearest = fs::read_dir(Path::new(".").join(path.parent()?))
        .ok()?
        .filter_map(|entry| entry.ok()?.file_name().into_string().ok())
        .filter(|name| name != typed && is_near(typed, name))
        .min_by_key(|name| (strsim::osa_distance(typed, name), name.clone()))?;
    Some(format!("{}{part}", path.with_file_name(nearest).display()))
}

pub(crate) fn is_near(typed: &str, name: &str) -> bool {
    strsim::osa_distance(typed, name) <= name.len() / 4
}
