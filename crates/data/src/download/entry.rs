//! What is known of a published data set and its files.

use std::fs;
use std::path::{Path, PathBuf};

/// A published data set.
#[derive(Clone, Copy, Debug)]
pub struct PublishedSet {
    /// What users type, and the name of its folder.
    pub name: &'static str,
    /// What it holds, in a few words.
    pub title: &'static str,
    /// Its authors and year.
    pub credit: &'static str,
    /// The terms of its use.
    pub licence: &'static str,
    /// The publisher's page.
    pub home_page: &'static str,
    /// Who serves its files.
    pub host: Host,
    /// Its files.
    pub files: &'static [RemoteFile],
}

/// Who serves the files of a data set.
#[derive(Clone, Copy, Debug)]
pub enum Host {
    /// The address of a folder, with its final slash.
    Folder(&'static str),
    /// Google Drive, which needs a browser. These are the ids of the files, in order.
    Drive(&'static [&'static str]),
    /// Google Drive, by links that change. The publisher's page has the current ones.
    DriveViaPage,
}

/// One file of a data set.
#[derive(Clone, Copy, Debug)]
pub struct RemoteFile {
    /// Its name here and on a mirror.
    pub name: &'static str,
    /// Its length in bytes.
    pub size: Size,
    /// Its published checksum.
    pub checksum: Checksum,
}

/// What is known of a file's length, in bytes.
#[derive(Clone, Copy, Debug)]
pub enum Size {
    /// The exact length.
    Exact(u64),
    /// The length as the publisher rounds it.
    About(u64),
    /// The length is unknown, but certainly less than this.
    Under(u64),
}

/// A file's digest, in lower-case hexadecimal.
#[derive(Clone, Copy, Debug)]
pub enum Checksum {
    /// MD5.
    Md5(&'static str),
    /// SHA-256.
    Sha256(&'static str),
    /// An MD5 from an earlier host, so a sound file may differ from it.
    EarlierMd5(&'static str),
    /// No checksum is published.
    Unknown,
}

impl PublishedSet {
    /// The publisher's address of the file at `index`.
    pub fn address(&self, index: usize) -> String {
        match self.host {
            Host::Folder(folder) => format!("{folder}{}", self.files[index].name),
            Host::DriveViaPage => self.home_page.to_owned(),
            Host::Drive(ids) => {
                format!(
                    "https://drive.google.com/uc?export=download&id={}",
                    ids[index]
                )
            }
        }
    }

    /// Whether its publisher serves only browsers.
    pub fn needs_browser(&self) -> bool {
        matches!(self.host, Host::Drive(_) | Host::DriveViaPage)
    }

    /// The bytes to download, exact or rounded, if they are known.
    pub fn bytes(&self) -> Option<u64> {
        let known = |file: &RemoteFile| match file.size {
            Size::Exact(bytes) | Size::About(bytes) => Some(bytes),
            Size::Under(_) => None,
        };
        self.files.iter().map(known).sum()
    }

    /// Whether all its files are under `home`. They are not read.
    pub fn is_present(&self, home: &Path) -> bool {
        self.files
            .iter()
            .all(|file| self.locate(file, home).is_some())
    }

    /// Where `file` lies, if it is under `home`.
    pub(super) fn locate(&self, file: &RemoteFile, home: &Path) -> Option<PathBuf> {
        let folder = home.join(self.name);
        let path = folder.join(file.name);
        if path.is_file() {
            return Some(path);
        }
        // Google Drive chooses the saved file's name, so accept any file with the right extension.
        if !(self.needs_browser() && self.files.len() == 1) {
            return None;
        }
        let paths = fs::read_dir(folder)
            .ok()?
            .flatten()
            .map(|found| found.path());
        paths
            .filter(|found| found.is_file() && found.extension() == path.extension())
            .filter(|found| {
                !found
                    .file_name()
                    .unwrap_or_default()
                    .to_string_lossy()
                    .starts_with('.')
            })
            .min()
    }
}

impl Size {
    pub(super) fn exact(self) -> Option<u64> {
        match self {
            Self::Exact(bytes) => Some(bytes),
            _ => None,
        }
    }

    /// The most bytes to accept. A longer reply is not the file, and must not fill the disk.
    pub(super) fn limit(self) -> u64 {
        match self {
            Self::Exact(bytes) | Self::Under(bytes) => bytes,
            Self::About(bytes) => 2 * bytes,
        }
    }
}
