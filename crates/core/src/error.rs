//! The library's error type. Each message says what went wrong and what to try.

use std::io;
use std::path::{Path, PathBuf};

use crate::text::typed;

/// The result of any call of unbraid that can fail.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// The error that a user's callback returns.
pub type Failure = Box<dyn std::error::Error + Send + Sync>;

/// Why a call failed.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each message shows what its fields mean")]
pub enum Error {
    /// A setting or an argument is unknown, out of range or at odds with another.
    #[error("{0}")]
    Setting(String),

    /// A data source is missing, unreadable or unfit for its use.
    #[error("{0}")]
    Data(String),

    /// The work does not fit in this machine's memory or threads.
    #[error("{0}")]
    Resources(String),

    /// A download failed through the network, the server or the disk.
    #[error("{0}")]
    Download(String),

    /// A command of Slurm is missing, or failed.
    #[error("{0}")]
    Scheduler(String),

    /// A user's callback failed: a custom metric, encoder or regulariser.
    #[error("{what} failed: {cause}")]
    Callback { what: String, cause: Failure },

    /// The folder does not hold a run.
    #[error("'{}' is not a run folder: {reason}", path.display())]
    NotARun { path: PathBuf, reason: String },

    /// A new run would replace files in this folder.
    #[error(
        "'{}' already holds {file}, which a new run would replace; choose another folder with \
         --out or, if that is a run to go on with, type: unbraid {command} --resume {}",
        path.display(),
        typed(path)
    )]
    RunExists {
        path: PathBuf,
        file: String,
        command: &'static str,
    },

    /// Another process is writing to this run, or downloading this data set.
    #[error(
        "'{}' is in use by another unbraid process; wait for it to end, or stop it first",
        path.display()
    )]
    Locked { path: PathBuf },

    /// One of a run's files is truncated or corrupt, or holds something other than it should.
    #[error("cannot use '{}': {detail}", path.display())]
    Damaged { path: PathBuf, detail: String },

    /// A later version of unbraid wrote the file.
    #[error(
        "'{}' has format {format}, which is too new for this version of unbraid; upgrade unbraid",
        path.display()
    )]
    NewerFormat { path: PathBuf, format: u64 },

    /// The operating system refused to read a file.
    #[error("cannot read '{}': {cause}; check the path and its permissions", path.display())]
    Read { path: PathBuf, cause: io::Error },

    /// The operating system refused to write a file. Any earlier version of it is intact.
    #[error("cannot write '{}': {cause}; {}", path.display(), advice_on_writing(cause))]
    Write { path: PathBuf, cause: io::Error },

    /// A figure or a page could not be made.
    #[error("{0}")]
    Drawing(String),

    /// A loss term or a weight stopped being finite, or grew beyond its bound.
    #[error(
        "training diverged at step {step}: '{term}' is {value}. {}. {advice}",
        match saved {
            Some(saved) => format!("The checkpoint of step {saved} is kept in '{}'", run.display()),
            None => "No checkpoint was saved".to_owned(),
        }
    )]
    Diverged {
        run: PathBuf,
        step: u64,
        term: String,
        value: f64,
        saved: Option<u64>,
        advice: String,
    },

    /// [`Monitor::interrupted`](crate::Monitor::interrupted) asked to stop.
    #[error("interrupted{}", match saved {
        Some((run, step)) => format!(
            " and saved at step {step}; go on with: unbraid train --resume {}",
            typed(run)
        ),
        None => String::new(),
    })]
    Interrupted { saved: Option<(PathBuf, u64)> },
}

impl Error {
    /// Whether the caller's files or arguments are at fault, rather than the work or the machine.
    pub fn is_bad_input(&self) -> bool {
        !matches!(
            self,
            Self::Resources(_)
                | Self::Download(_)
                | Self::Scheduler(_)
                | Self::Write { .. }
                | Self::Drawing(_)
                | Self::Diverged { .. }
                | Self::Interrupted { .. }
        )
    }

    /// Turns a failure to read `path` into an error.
    #[doc(hidden)]
    pub fn reading(path: &Path) -> impl FnOnce(io::Error) -> Self {
        let path = path.to_owned();
        |cause| Self::Read { path, cause }
    }

    /// Turns a failure to write `path` into an error.
    #[doc(hidden)]
    pub fn writing(path: &Path) -> impl FnOnce(io::Error) -> Self {
        let path = path.to_owned();
        |cause| Self::Write { path, cause }
    }

    /// The message to store in a run's folder. Data errors are replaced by a generic message,
    /// because they may quote a private cell or id.
    #[doc(hidden)]
    pub fn for_storing(&self) -> String {
        match self {
            Self::Data(_) => "its data could not be used; run its command again to see why".into(),
            error => error.to_string(),
        }
    }
}

fn advice_on_writing(cause: &io::Error) -> &'static str {
    use io::ErrorKind::{FileTooLarge, QuotaExceeded, StorageFull};
    match cause.kind() {
        StorageFull | QuotaExceeded | FileTooLarge => {
            "free some space and try again. Files saved before are intact, \
             and a run that has a checkpoint can be resumed"
        }
        _ => "check the path and its permissions, or choose another place with --out",
    }
}
