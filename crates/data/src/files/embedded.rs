//! The pictures in a column of a Parquet table, as a tree whose entries are named after their rows.

use std::collections::HashMap;

use unbraid_table::EmbeddedFiles;

use super::{Container, Entry, Tree, Visitor, stamp};
use crate::Error;

impl Tree {
    /// The table has this many `rows`.
    pub fn embedded(place: &str, files: EmbeddedFiles, rows: usize) -> Result<Self, Error> {
        let stamps = files
            .paths
            .iter()
            .map(|path| stamp(path.as_ref()).map_err(|cause| Error::reading(path, cause)));
        let stamps = stamps.collect::<Result<Vec<u64>, Error>>()?;
        let stamp = stamps
            .into_iter()
            .fold(0, |all: u64, one| all.rotate_left(7) ^ one);
        let mut tree = Self::new(place, Container::Embedded(files), stamp);
        // With one length, the names are in byte order.
        let digits = rows.to_string().len();
        let entry = |index| Entry {
            name: format!("{index:0digits$}"),
            index,
        };
        tree.entries = (0..rows).map(entry).collect();
        Ok(tree)
    }
}

/// Passes on the rows that are the keys of `positions`, each with its value.
pub(super) fn visit(
    files: &EmbeddedFiles,
    mut positions: HashMap<usize, usize>,
    take: Visitor,
) -> Result<(), Error> {
    let (mut rows, mut outcome) = (0.., Ok(()));
    files.each(&mut |mut bytes| {
        if let Some(at) = rows.next().and_then(|row| positions.remove(&row)) {
            outcome = take(at, Ok(&mut bytes));
        }
        outcome.is_ok() && !positions.is_empty()
    })?;
    outcome
}
