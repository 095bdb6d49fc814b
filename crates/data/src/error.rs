//! The ways in which a source can be wrong.

use std::io;

use unbraid_core::text::tuple;
use unbraid_table::Format;

use crate::limits::{MAX_SIDE, MIN_SIDE};

/// Why a source could not be read. `place` is a path, or `path:member` inside an archive.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each message shows what its fields mean")]
pub enum Error {
    /// A file is missing or damaged, or a table is unfit.
    #[error(transparent)]
    File(#[from] unbraid_table::Error),

    /// The name of a published data set whose files are not all there.
    #[error(
        "'{name}' is not downloaded yet; run `unbraid data get {name}`, or give the path of your copy{}",
        lookalike.map_or_else(String::new, |name| format!(", or use '{name}', which needs no download"))
    )]
    NotDownloaded {
        name: &'static str,
        lookalike: Option<&'static str>,
    },

    /// The file is something other than images.
    #[error("'{place}' is {}, not images that can be read; {}", found.description(), found.advice())]
    WrongFormat { place: String, found: Format },

    /// The array's axes do not fit its use.
    #[error("'{place}' has the shape {}, {advice}", tuple(shape))]
    Shape {
        place: String,
        shape: Vec<usize>,
        advice: &'static str,
    },

    /// A pixel is NaN or infinite, or a factor is infinite.
    #[error(
        "'{place}' holds {value} in row {row} (counting from 0); replace the value or drop the row"
    )]
    NotFinite {
        place: String,
        row: usize,
        value: f64,
    },

    /// The file is sound and may be a table, but it holds no images.
    #[error("'{place}' holds no images; if its rows are images, save x.reshape(-1, height, width)")]
    NotImages { place: String },

    /// A folder, archive or picture cannot give the images that were asked of it.
    #[error("cannot read the images of '{place}': {detail}")]
    Images { place: String, detail: String },

    /// The images cannot give the sequences that were asked of them.
    #[error("cannot take sequences from '{place}': {detail}")]
    Sequences { place: String, detail: String },

    /// An option is wrong in itself, or for this data.
    #[error("cannot use {setting}: {advice}")]
    Setting { setting: String, advice: String },

    /// The cache cannot be written. [`open`](crate::open) then works in memory, and says so.
    #[error("cannot write to '{place}': {cause}")]
    CacheUnwritable { place: String, cause: io::Error },

    /// The caller's watch asked to stop.
    #[error("interrupted")]
    Interrupted,

    /// The size asked for, or the stored size when none is, is out of bounds.
    #[error(
        "cannot serve '{place}' at {height}×{width} pixels; \
         set an image size from {MIN_SIDE} to {MAX_SIDE}"
    )]
    ImageSize {
        place: String,
        height: usize,
        width: usize,
    },

    /// Factors were given for a data set that is rendered from its own.
    #[error("'{name}' is rendered from its own factors; leave out the factors '{place}'")]
    OwnFactors { name: &'static str, place: String },
}

impl Error {
    pub(crate) fn images(place: &str, detail: impl ToString) -> Self {
        Self::Images {
            place: place.to_owned(),
            detail: detail.to_string(),
        }
    }

    pub(crate) fn sequences(place: &str, detail: impl ToString) -> Self {
        Self::Sequences {
            place: place.to_owned(),
            detail: detail.to_string(),
        }
    }

    pub(crate) fn setting(setting: impl ToString, advice: impl ToString) -> Self {
        Self::Setting {
            setting: setting.to_string(),
            advice: advice.to_string(),
        }
    }

    pub(crate) fn damaged(place: &str, detail: impl ToString) -> Self {
        unbraid_table::Error::damaged(place, detail).into()
    }

    pub(crate) fn reading(place: &str, cause: io::Error) -> Self {
        unbraid_table::Error::reading(place, cause).into()
    }
}

impl From<Error> for unbraid_core::Error {
    fn from(error: Error) -> Self {
        match error {
            Error::File(error) => error.into(),
            Error::Interrupted => Self::Interrupted { saved: None },
            _ => Self::Data(error.to_string()),
        }
    }
}
