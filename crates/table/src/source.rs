//! Sources as users write them: `PATH` or `PATH:PART`.

use std::path::Path;
use std::{fs, io};

use crate::Error;

/// A path that exists, and the part of it that was asked for.
#[derive(Clone, Copy, Debug)]
pub struct FileSource<'a> {
    /// A file, a folder, or the name of a table in memory.
    pub path: &'a str,
    /// What follows the colon.
    pub part: Option<&'a str>,
}

impl<'a> FileSource<'a> {
    /// Takes the longest prefix that exists as the path, since paths may hold colons too.
    pub fn locate(source: &'a str) -> Result<Self, Error> {
        Self::split(source, |path| Path::new(path).exists()).ok_or_else(|| {
            let (place, path) = (source.to_owned(), Path::new(source));
            match path.try_exists() {
                Err(cause) if cause.kind() == io::ErrorKind::PermissionDenied => {
                    Error::Io { place, cause }
                }
                _ => Error::NotFound {
                    place,
                    suggestion: nearest_sibling(path),
                },
            }
        })
    }

    pub(crate) fn split(source: &'a str, exists: impl Fn(&str) -> bool) -> Option<Self> {
        let colons = source.rmatch_indices(':').map(|(colon, _)| colon);
        let mut ends = [source.len()].into_iter().chain(colons);
        let end = ends.find(|&end| exists(&source[..end]))?;
        Some(Self {
            path: &source[..end],
            part: source.get(end + 1..).filter(|part| !part.is_empty()),
        })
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

/// Whether `typed` may be a misspelling of `name`.
pub fn is_near(typed: &str, name: &str) -> bool {
    strsim::osa_distance(typed, name) <= name.len() / 4
}
