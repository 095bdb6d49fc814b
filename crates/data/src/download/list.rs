//! The data sets that have names, and which of them are on this machine.

use std::fs;
use std::path::{Path, PathBuf};

use serde::Serialize;
use unbraid_core::files::lossy;
use unbraid_core::{FORMAT, Result};

use super::catalogue::CATALOGUE;
use super::entry::PublishedSet;
use crate::lookalike::{LOOKALIKES, Lookalike};

/// The data sets that have names.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Catalogue {
    format: u64,
    /// The folder for downloads: `UNBRAID_DATA`, or `unbraid` in the user's cache folder.
    #[serde(serialize_with = "lossy")]
    pub folder: PathBuf,
    /// The cache of converted images, which is safe to delete.
    #[serde(serialize_with = "lossy")]
    pub converted: PathBuf,
    /// The size of that cache.
    pub converted_bytes: u64,
    /// The published data sets, then those that are built in.
    pub datasets: Vec<DatasetEntry>,
}

/// A data set that has a name.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct DatasetEntry {
    /// What to give as the data.
    pub name: &'static str,
    /// What it holds, in a few words.
    pub title: &'static str,
    /// Its authors and year.
    pub credit: &'static str,
    /// The terms of its use.
    pub licence: &'static str,
    /// The publisher's page.
    pub home_page: Option<&'static str>,
    /// The size of the download, where it is known. Some publishers round it.
    pub bytes: Option<u64>,
    /// Whether its publisher serves only browsers.
    pub needs_browser: bool,
    /// Whether it can be used now.
    pub status: Availability,
}

/// Whether a data set can be used now.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Availability {
    /// The data set is rendered, and has no files.
    BuiltIn,
    /// All its files are there. [`download`](crate::download) verifies them.
    Present,
    /// Some of its files, or a partial download, are there.
    Partial,
    /// Nothing has been downloaded.
    Missing,
}

/// Lists the data sets that have names. It reads no file and uses no network.
pub fn catalogue() -> Result<Catalogue> {
    let folder = crate::home::required()?;
    let published = CATALOGUE
        .iter()
        .map(|entry| DatasetEntry::published(entry, &folder));
    let datasets = published
        .chain(LOOKALIKES.iter().map(DatasetEntry::built_in))
        .collect();
    let converted = folder.join("converted");
    Ok(Catalogue {
        format: FORMAT,
        converted_bytes: bytes_under(&converted),
        folder,
        converted,
        datasets,
    })
}

impl DatasetEntry {
    pub(super) fn published(entry: &PublishedSet, home: &Path) -> Self {
        let status = if entry.is_present(home) {
            Availability::Present
        } else if bytes_under(&home.join(entry.name)) > 0 {
            Availability::Partial
        } else {
            Availability::Missing
        };
        Self {
            name: entry.name,
            title: entry.title,
            credit: entry.credit,
            licence: entry.licence,
            home_page: Some(entry.home_page),
            bytes: entry.bytes(),
            needs_browser: entry.needs_browser(),
            status,
        }
    }

    pub(super) fn built_in(lookalike: &Lookalike) -> Self {
        Self {
            name: lookalike.name,
            title: lookalike.title,
            credit: "unbraid",
            licence: env!("CARGO_PKG_LICENSE"),
            home_page: None,
            bytes: Some(0),
            needs_browser: false,
            status: Availability::BuiltIn,
        }
    }
}

/// The total size of the files under `folder`, without links and unreadable files.
fn bytes_under(folder: &Path) -> u64 {
    let found = fs::read_dir(folder).into_iter().flatten().flatten();
    found
        .map(|found| match found.metadata() {
            Ok(metadata) if metadata.is_dir() => bytes_under(&found.path()),
            Ok(metadata) => metadata.len(),
            Err(_) => 0,
        })
        .sum()
}
