//! The published data sets, in the layouts in which they are downloaded.

mod arrays;
mod cars3d;
mod faces;
mod nvidia;
mod splits;

use unbraid_core::Result;

use crate::cache::{Manifest, Spool};
use crate::files::TreeSource;

pub(crate) use arrays::{Recognised, recognise};
pub(crate) use faces::lists_beside;
pub(crate) use splits::same_split;

/// Converts a folder or archive if it has the layout of a published data set.
pub(crate) fn convert(source: TreeSource, spool: &mut Spool) -> Result<Option<Manifest>> {
    let readers = [
        cars3d::convert,
        nvidia::convert,
        faces::celeba,
        faces::utkface,
        splits::convert,
    ];
    let mut results = readers.into_iter().map(|convert| convert(source, spool));
    results.find_map(Result::transpose).transpose()
}
