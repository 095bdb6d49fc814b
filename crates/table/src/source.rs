//! Sources as users write them: `PATH` or `PATH:PART`.

use std::collections::BTreeSet;
use std::path::Path;
use std::{fs, io};

use unbraid_core::suggest::misspelt;

use crate::{Error, Result};

/// A path that exists, and the part of it that was asked for.
#[derive(Clone, Copy, Debug)]
pub struct FileSource<'a> {
    /// A file, a folder, or the name of a table in memory.
    pub path: &'a str,
    /// What follows the colon.
    pub part: Option<&'a str>,
}

impl<'a> FileSource<'a> {
    /// Splits a source. Paths may hold colons too, so the path is the longest prefix that exists.
    pub fn locate(source: &'a str) -> Result<Self> {
        let missing = || match Path::new(source).try_exists() {
            Err(cause) if cause.kind() == io::ErrorKind::PermissionDenied => {
                Error::reading(source)(cause)
            }
            _ => Error::not_found(source, nearest_sibling(Path::new(source))),
        };
        Self::split(source, |path| Path::new(path).exists()).ok_or_else(missing)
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

/// The source with its file name corrected, if a file in the same folder has a similar name.
fn nearest_sibling(path: &Path) -> Option<String> {
    let last = path.file_name()?.to_str()?;
    let (typed, part) = last.split_at(last.find(':').unwrap_or(last.len()));
    let entries = fs::read_dir(Path::new(".").join(path.parent()?)).ok()?;
    let names = entries.filter_map(|entry| entry.ok()?.file_name().into_string().ok());
    let nearest = misspelt(
        typed,
        BTreeSet::from_iter(names.filter(|name| name != typed)).into_iter(),
    )?;
    Some(format!("{}{part}", path.with_file_name(nearest).display()))
}
