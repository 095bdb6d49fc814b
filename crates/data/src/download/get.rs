//! Fetching a published data set.

use std::env;
use std::path::{Path, PathBuf};
use std::time::Duration;

use serde::{Serialize, Serializer};
use unbraid_core::{Context, FORMAT, Result};
use ureq::Proxy;

use super::folder::{DownloadedFile, get};
use super::list::DatasetEntry;
use super::names::find;
use super::transfer::Request;
use crate::lookalike::Lookalike;

const FIRST_PAUSE: Duration = Duration::from_secs(1);

/// How to fetch a data set.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct DownloadOptions {
    /// The address of a folder with the same file names as the publisher's. The default is
    /// `UNBRAID_MIRROR`, or else the publisher.
    pub mirror: Option<String>,
}

/// A data set that is ready to use.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Download {
    format: u64,
    /// What it is, with its licence and credit.
    #[serde(flatten)]
    pub dataset: DatasetEntry,
    /// The folder of its files, unless it is built in.
    #[serde(serialize_with = "lossy_if_any")]
    pub folder: Option<PathBuf>,
    /// Its files.
    pub files: Vec<DownloadedFile>,
}

/// Fetches the missing files of the data set `name`, and verifies them all.
///
/// After an interruption or a failure, the next call goes on where this one stopped.
/// [`catalogue`](crate::catalogue) lists the names.
pub fn download(name: &str, options: &DownloadOptions, context: &Context) -> Result<Download> {
    if let Some(lookalike) = Lookalike::named(name) {
        return Ok(Download {
            format: FORMAT,
            dataset: DatasetEntry::built_in(lookalike),
            folder: None,
            files: Vec::new(),
        });
    }
    let entry = find(name)?;
    let home = crate::home::required()?;
    let variable = env::var_os("UNBRAID_MIRROR").filter(|text| !text.is_empty());
    let variable = variable.map(|text| text.to_string_lossy().into_owned());
    // The licence is shown before the download starts, since it may be a reason to stop.
    if !entry.is_present(&home) {
        context.monitor.status(&format!(
            "{} is by {}; licence: {}",
            entry.name, entry.credit, entry.licence
        ));
    }
    let proxy = Proxy::try_from_env();
    let request = Request {
        home: &home,
        mirror: options.mirror.as_deref().or(variable.as_deref()),
        proxy: proxy.as_ref(),
        pause: FIRST_PAUSE,
        context,
    };
    let files = get(entry, request)?;
    Ok(Download {
        format: FORMAT,
        dataset: DatasetEntry::published(entry, &home),
        folder: Some(home.join(entry.name)),
        files,
    })
}

fn lossy_if_any<S: Serializer>(path: &Option<PathBuf>, to: S) -> Result<S::Ok, S::Error> {
    path.as_deref().map(Path::to_string_lossy).serialize(to)
}
