//! Published data sets: what they are called, and fetching their files.
//!
//! Files are kept as published. Nothing is unpacked, so no archive chooses where a byte is written.

mod catalogue;
mod entry;
mod error;
mod folder;
mod forward;
mod get;
mod http;
mod list;
mod names;
mod transfer;
mod verify;

use std::path::Path;
use std::time::Duration;

pub use catalogue::CATALOGUE;
pub use entry::{Checksum, Entry, Host, RemoteFile, Size};
pub use error::DownloadError;
pub use folder::{Stored, get};
pub use get::{Download, DownloadOptions, DownloadedFile, download};
pub use list::{Availability, Catalogue, DatasetEntry, catalogue};
pub(crate) use names::nearest_name;
pub use names::{BUILT_IN, BuiltIn, find, named_source};
pub use ureq::Proxy;

/// Where files come from and where they go.
#[derive(Clone, Copy)]
pub struct Request<'a> {
    /// The folder that holds a folder for each data set.
    pub home: &'a Path,
    /// The address of a folder with the same file names, to use in place of the publisher's.
    pub mirror: Option<&'a str>,
    /// The proxy to go through, such as that of [`Proxy::try_from_env`].
    pub proxy: Option<&'a Proxy>,
    /// The wait before the first retry. Each further one is twice as long.
    pub pause: Duration,
    /// Who hears of progress.
    pub progress: &'a dyn Progress,
}

/// What is being done to a file.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Phase {
    /// Its bytes are arriving.
    Downloading,
    /// It is being read back.
    Verifying,
}

/// Hears how a download is going, and can stop it. Every method does nothing by default.
#[allow(unused_variables)]
pub trait Progress {
    /// Something that was decided.
    fn note(&self, text: &str) {}

    /// A reason to doubt a file.
    fn warning(&self, text: &str) {}

    /// A phase starts, with `done` of its `total` bytes behind it.
    fn begin(&self, phase: Phase, done: u64, total: Option<u64>) {}

    /// The phase has `done` bytes behind it.
    fn advance(&self, done: u64) {}

    /// The phase is over, whether or not it succeeded.
    fn end(&self) {}

    /// Polled often, also while a server is silent.
    fn interrupted(&self) -> bool {
        false
    }
}

impl dyn Progress + '_ {
    fn phase<T>(&self, phase: Phase, done: u64, total: Option<u64>, work: impl FnOnce() -> T) -> T {
        self.begin(phase, done, total);
        let result = work();
        self.end();
        result
    }

    fn check(&self) -> Result<(), DownloadError> {
        match self.interrupted() {
            true => Err(DownloadError::Interrupted),
            false => Ok(()),
        }
    }
}

/// How long a wait may last before it looks for an interruption.
const POLL: Duration = Duration::from_millis(50);
