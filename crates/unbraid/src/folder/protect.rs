//! Keeps outputs from replacing what a run or a fit keeps, or what it was trained on.

use std::path::Path;

use super::{CONFIG, ERROR, MODEL, RECORDS, RESULTS, SKIPPED};
use crate::config::{places, read_toml};
use crate::files::file_of;
use crate::{Error, Result};

/// Whether the file at the canonical `path` is kept by the run or fit in its folder, or is one of
/// the sources that this was trained on.
pub(crate) fn is_own_file(path: &Path) -> bool {
    let config = path.with_file_name(CONFIG);
    let is_run = read_toml(&config).is_ok_and(|values| values.contains_key("fingerprint"))
        || path.with_file_name(MODEL).exists();
    let mut names = RECORDS.iter().chain(&RESULTS).chain(&[SKIPPED, ERROR]);
    let is_source = |source: &String| {
        file_of(source)
            .is_some_and(|file| Path::new(file).canonicalize().is_ok_and(|own| own == path))
    };
    is_run && (names.any(|name| path.ends_with(name)) || places::all(&config).iter().any(is_source))
}

/// Every place where the sources of the run or fit in `folder` may be, with those of a run that
/// it was fitted on. Refuses an `out` that may be one of them, moved to a place that is not known.
pub(crate) fn sources_to_protect(folder: &Path, out: &Path) -> Result<Vec<String>> {
    let mut sources = places::all(&folder.join(CONFIG));
    let of_runs = (sources.iter()).flat_map(|source| places::all(&Path::new(source).join(CONFIG)));
    sources.extend(Vec::from_iter(of_runs));
    let is_namesake = |source: &&String| {
        let ends = source.match_indices(':').map(|(colon, _)| colon);
        let mut files = ends
            .chain([source.len()])
            .map(|end| Path::new(&source[..end]));
        files.any(|file| file.is_absolute() && file.file_name() == out.file_name())
    };
    let namesakes = Vec::from_iter(sources.iter().filter(is_namesake));
    let is_lost = namesakes.iter().all(|source| file_of(source).is_none());
    match namesakes.first() {
        Some(source) if is_lost && out.is_file() => Err(Error::Setting(format!(
            "'{}' may be the training data, which is no longer at '{source}'; choose another name",
            out.display()
        ))),
        _ => Ok(sources),
    }
}
