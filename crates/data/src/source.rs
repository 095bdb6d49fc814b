//! Sources that may also be the names of data sets.

use std::path;

use unbraid_table::{FileSource, may_be_table};

use crate::download::nearest_name;
use crate::lookalike::Lookalike;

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

/// Like [`absolute_source`], for factors, which may also be columns of the data.
///
/// A folder that is not a table cannot hold factors, so its name is left to mean a column.
pub fn absolute_factors(factors: &str) -> String {
    match may_be_table(factors) {
        true => absolute_source(factors),
        false => factors.to_owned(),
    }
}

/// Whether `source` is the name of a built-in data set, and not a path.
pub fn is_built_in(source: &str) -> bool {
    Lookalike::named(source).is_some()
}

/// The error for a source that is not a file, if it looks like a misspelt name of a data set.
pub(crate) fn unknown_dataset(source: &str) -> Option<unbraid_table::Error> {
    let (typed, part) = source.split_at(source.find(':').unwrap_or(source.len()));
    let nearest = nearest_name(typed)?;
    let part = if is_built_in(nearest) { "" } else { part };
    let suggestion = Some(format!("{nearest}{part}"));
    Some(unbraid_table::Error::not_found(source, suggestion))
}
