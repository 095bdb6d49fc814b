//! Fetching a published data set.

use std::env;
use std::path::PathBuf;
use std::time::Duration;

use serde::{Serialize, Serializer};
use unbraid_core::files::lossy;
use unbraid_core::{Context, Error, FORMAT, Monitor, Result, Stage};

use super::DatasetEntry;
use crate::download as remote;
use crate::download::{BUILT_IN, DownloadError, Phase, Progress, Proxy, Request};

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

/// A file that is in its place.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct DownloadedFile {
    /// Where it lies.
    #[serde(serialize_with = "lossy")]
    pub path: PathBuf,
    /// Its length.
    pub bytes: u64,
    /// Whether this call fetched it, rather than found it.
    pub downloaded: bool,
    /// Whether it has a published checksum. If not, it was read through and is a whole archive.
    pub checksum_matches: bool,
}

/// Fetches the missing files of the data set `name`, and verifies them all.
///
/// After an interruption or a failure, the next call goes on where this one stopped.
/// [`catalogue`](crate::catalogue) lists the names.
pub fn download(name: &str, options: &DownloadOptions, context: &Context) -> Result<Download> {
    if let Some(lookalike) = BUILT_IN.iter().find(|each| each.name == name) {
        return Ok(Download {
            format: FORMAT,
            dataset: DatasetEntry::built_in(lookalike),
            folder: None,
            files: Vec::new(),
        });
    }
    let entry = remote::find(name).map_err(public)?;
    let home = crate::home::required()?;
    let from_variable = || {
        Some(
            env::var_os("UNBRAID_MIRROR")?
                .to_string_lossy()
                .into_owned(),
        )
    };
    let mirror = options
        .mirror
        .clone()
        .or_else(|| from_variable().filter(|text| !text.is_empty()));
    // The terms come first, since they may be a reason to stop.
    if !entry.is_present(&home) {
        context.monitor.note(&format!(
            "{} is by {}; licence: {}",
            entry.name, entry.credit, entry.licence
        ));
    }
    let proxy = Proxy::try_from_env();
    let request = Request {
        home: &home,
        mirror: mirror.as_deref(),
        proxy: proxy.as_ref(),
        pause: FIRST_PAUSE,
        progress: &Relay(&*context.monitor),
    };
    let files = remote::get(entry, request).map_err(public)?;
    let files = files.into_iter().map(|file| DownloadedFile {
        path: file.path,
        bytes: file.bytes,
        downloaded: file.downloaded,
        checksum_matches: file.checksum_matches,
    });
    Ok(Download {
        format: FORMAT,
        dataset: DatasetEntry::published(entry, &home),
        folder: Some(home.join(entry.name)),
        files: files.collect(),
    })
}

fn public(error: DownloadError) -> Error {
    use DownloadError::*;
    match error {
        UnknownName { .. } | BadMirror { .. } => Error::Setting(error.to_string()),
        NeedsBrowser { .. } | WrongFile { .. } => Error::Data(error.to_string()),
        Unavailable { .. } | WrongReply { .. } | Disk { .. } => Error::Download(error.to_string()),
        Locked { folder } => Error::Locked { path: folder },
        Interrupted => Error::Interrupted { saved: None },
    }
}

fn lossy_if_any<S: Serializer>(
    path: &Option<PathBuf>,
    serializer: S,
) -> std::result::Result<S::Ok, S::Error> {
    path.as_ref()
        .map(|path| path.to_string_lossy())
        .serialize(serializer)
}

struct Relay<'a>(&'a dyn Monitor);

impl Progress for Relay<'_> {
    fn note(&self, text: &str) {
        self.0.note(text);
    }

    fn warning(&self, text: &str) {
        self.0.warning(text);
    }

    fn begin(&self, phase: Phase, done: u64, total: Option<u64>) {
        let stage = match phase {
            Phase::Downloading => Stage::Downloading,
            Phase::Verifying => Stage::Verifying,
        };
        self.0.begin(stage, done, total.unwrap_or(0));
    }

    fn advance(&self, done: u64) {
        self.0.advance(done, &[]);
    }

    fn end(&self) {
        self.0.end();
    }

    fn interrupted(&self) -> bool {
        self.0.interrupted()
    }
}
