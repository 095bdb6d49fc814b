//! What can go wrong, in words that say what to try.

use std::io;
use std::path::{Path, PathBuf};

/// The result of anything in this crate that can fail.
pub type Result<T> = std::result::Result<T, Error>;

/// Why a function of the caller's failed.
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

    /// A metric, an encoder or a regulariser of the caller's failed.
    #[error("{what} failed: {cause}")]
    #[non_exhaustive]
    Callback { what: String, cause: Failure },

    /// The folder does not hold a run.
    #[error("'{}' is not a run folder: {reason}", path.display())]
    #[non_exhaustive]
    NotARun { path: PathBuf, reason: String },

    /// A new run would replace files in this folder.
    #[error(
        "'{}' already holds {file}, which a new run would replace; choose another folder with \
         --out or, if that is a run to go on with, type: unbraid {command} --resume {}",
        path.display(),
        typed(path)
    )]
    #[non_exhaustive]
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
    #[non_exhaustive]
    Locked { path: PathBuf },

    /// A file of a run is cut off, or is not what its name says.
    #[error("cannot use '{}': {detail}", path.display())]
    #[non_exhaustive]
    Damaged { path: PathBuf, detail: String },

    /// A later version of unbraid wrote the file.
    #[error(
        "'{}' has format {format}, which is too new for this version of unbraid; upgrade unbraid",
        path.display()
    )]
    #[non_exhaustive]
    NewerFormat { path: PathBuf, format: u64 },

    /// The operating system refused to read a file.
    #[error("cannot read '{}': {cause}; check the path and its permissions", path.display())]
    #[non_exhaustive]
    Read { path: PathBuf, cause: io::Error },

    /// The operating system refused to write a file. Any earlier version of it is intact.
    #[error("cannot write '{}': {cause}; {}", path.display(), advice_on_writing(cause))]
    #[non_exhaustive]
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
    #[non_exhaustive]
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
    #[non_exhaustive]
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

    pub(crate) fn reading(path: &Path) -> impl FnOnce(io::Error) -> Self {
        let path = path.to_owned();
        |cause| Self::Read { path, cause }
    }

    pub(crate) fn writing(path: &Path) -> impl FnOnce(io::Error) -> Self {
        let path = path.to_owned();
        |cause| Self::Write { path, cause }
    }

    // These are not `From`, which would put the internal crates in the public interface.
    pub(crate) fn data(error: unbraid_data::Error) -> Self {
        match error {
            unbraid_data::Error::File(error) => Self::table(error),
            unbraid_data::Error::Interrupted => Self::Interrupted { saved: None },
            _ => Self::Data(error.to_string()),
        }
    }

    pub(crate) fn table(error: unbraid_table::Error) -> Self {
        match error {
            unbraid_table::Error::OutOfMemory { .. } => Self::Resources(error.to_string()),
            _ => Self::Data(error.to_string()),
        }
    }

    pub(crate) fn scoring(error: unbraid_metrics::Error) -> Self {
        use unbraid_metrics::Error::{Interrupted, Interventions, UnknownMetric};
        match error {
            Interrupted => Self::Interrupted { saved: None },
            UnknownMetric { .. } => Self::Setting(error.to_string()),
            Interventions(cause) => match cause.downcast() {
                Ok(ours) => *ours,
                Err(cause) => Self::Data(Interventions(cause).to_string()),
            },
            _ => Self::Data(error.to_string()),
        }
    }

    /// The text to leave in a run's folder. An error in the data may quote a cell or an id, which
    /// the folder must not give away.
    pub(crate) fn for_storing(&self) -> String {
        match self {
            Self::Data(_) => "its data could not be used; run its command again to see why".into(),
            error => error.to_string(),
        }
    }

    pub(crate) fn drawing(error: unbraid_report::Error) -> Self {
        Self::Drawing(error.to_string())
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

/// A path as it must be typed in a suggested command.
pub(crate) fn typed(path: &Path) -> String {
    let text = path.to_string_lossy();
    match text
        .chars()
        .all(|c| c.is_alphanumeric() || "/\\._-:".contains(c))
    {
        true => text.into_owned(),
        false => format!("\"{text}\""),
    }
}
