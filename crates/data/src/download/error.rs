//! The ways in which a download can fail.

use std::io;
use std::path::{Path, PathBuf};

/// Why a data set could not be fetched.
#[derive(Debug, thiserror::Error)]
#[allow(missing_docs, reason = "each message shows what its fields mean")]
pub enum DownloadError {
    /// The catalogue has no such name.
    #[error("no data set is called '{name}'; {}", match suggestion {
        Some(nearest) => format!("did you mean '{nearest}'?"),
        None => "`unbraid data list` shows the names".to_owned(),
    })]
    UnknownName {
        name: String,
        suggestion: Option<&'static str>,
    },

    /// The mirror is not the address of a folder.
    #[error(
        "the mirror '{address}' is not the address of a folder, such as \
         https://example.org/data/; to use files on a disk, copy them into '{}'",
        folder.display()
    )]
    BadMirror { address: String, folder: PathBuf },

    /// Files, each with its address, are on a host that serves only browsers.
    #[error(
        "'{name}' is on Google Drive, which needs a browser. Fetch\n{}into the folder '{}', \
         without unpacking, then run `unbraid data get {name}` again to verify{}",
        files.iter().map(|(file, from)| format!("  {file} from {from}\n")).collect::<String>(),
        folder.display(),
        match files.iter().all(|(_, from)| from == home_page) {
            true => String::new(),
            false => format!(". If a link has died, look at {home_page}"),
        }
    )]
    NeedsBrowser {
        name: &'static str,
        home_page: &'static str,
        files: Vec<(&'static str, String)>,
        folder: PathBuf,
    },

    /// A file that was already there is not the published one. It may be the user's only copy.
    #[error(
        "'{}' {flaw}. It was left as it is; move or delete it and run the command again or, \
         to use it all the same, give its path as the data",
        path.display()
    )]
    WrongFile { path: PathBuf, flaw: String },

    /// The server could not be reached, or would not send the file.
    #[error(
        "cannot download {address}: {reason}. {}Try again later, name a mirror with --from, \
         or fetch it some other way and save it as '{}'",
        match kept {
            0 => String::new(),
            _ => format!("The {kept} bytes so far are kept, and the same command goes on from there. "),
        },
        path.display()
    )]
    Unavailable {
        address: String,
        reason: String,
        kept: u64,
        path: PathBuf,
    },

    /// The server sent something other than the file.
    #[error(
        "what {address} sent {flaw}, so it was {}. Try again later, name a mirror with --from, \
         or fetch the file in a browser and save it as '{}'",
        match aside {
            Some(aside) => format!("set aside as '{}'", aside.display()),
            None => "not kept".to_owned(),
        },
        path.display()
    )]
    WrongReply {
        address: String,
        flaw: String,
        aside: Option<PathBuf>,
        path: PathBuf,
    },

    /// Another process is fetching the same data set.
    #[error("another process is downloading into '{}'", folder.display())]
    Locked { folder: PathBuf },

    /// The operating system refused to read or write a file.
    #[error(
        "cannot use '{}': {cause}; check the free space and permissions there, \
         or set UNBRAID_DATA to another folder",
        path.display()
    )]
    Disk { path: PathBuf, cause: io::Error },

    /// The caller asked to stop.
    #[error("interrupted")]
    Interrupted,
}

impl DownloadError {
    pub(super) fn disk(path: &Path) -> impl FnOnce(io::Error) -> Self {
        move |cause| Self::Disk {
            path: path.to_owned(),
            cause,
        }
    }
}
