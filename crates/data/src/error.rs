//! The ways in which a source can be wrong.

use std::io;

use crate::Format;
use crate::limits::{MAX_SIDE, MAX_VALUES, MIN_SIDE};

/// Why a source could not be read. `place` is a path, or `path:member` inside an archive.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each message shows what its fields mean")]
pub enum Error {
    /// Nothing exists at the path, and no data set has that name.
    #[error("'{place}' does not exist; {}", match suggestion {
        Some(nearest) => format!("did you mean '{nearest}'?"),
        None => "check the path and the current folder".to_owned(),
    })]
    NotFound {
        place: String,
        suggestion: Option<String>,
    },

    /// The name of a published data set that has to be supplied as a file.
    #[error(
        "'{name}' is not built in; give the path of its images as an .npz or .npy file, \
         or use '{lookalike}', which is rendered and needs no download"
    )]
    NotBuiltIn {
        name: String,
        lookalike: &'static str,
    },

    /// The operating system refused to read the file.
    #[error("cannot read '{place}': {cause}; check its permissions and the disk it is on")]
    Io { place: String, cause: io::Error },

    /// The file is something other than a NumPy array or archive.
    #[error("'{place}' is {}, not a NumPy array or archive; {}", found.description(), found.advice())]
    WrongFormat { place: String, found: Format },

    /// The file ends early.
    #[error("'{place}' is cut off: {detail}; download or save it again")]
    Truncated { place: String, detail: String },

    /// The file contradicts its format or its checksum.
    #[error("'{place}' is damaged: {detail}; download or save it again")]
    Damaged { place: String, detail: String },

    /// The archive is encrypted, or compressed with something other than deflate.
    #[error(
        "'{place}' cannot be unpacked: {detail}; save it with numpy.savez or numpy.savez_compressed"
    )]
    UnsupportedArchive { place: String, detail: String },

    /// The array holds pickled Python objects.
    #[error(
        "'{place}' holds pickled Python objects, which are never loaded because they can run code; \
         save plain numbers instead, such as numpy.array(x.tolist(), dtype='float32')"
    )]
    Pickled { place: String },

    /// The array holds something other than real numbers.
    #[error(
        "'{place}' holds {found} where real numbers are needed; \
         save a plain numeric array, such as x.astype('float32')"
    )]
    NotNumeric { place: String, found: String },

    /// The header claims more values than any data set has.
    #[error(
        "'{place}' claims the shape {}, above the limit of {MAX_VALUES} values; \
         if that is its real size, save a subset",
        tuple(shape)
    )]
    TooLarge { place: String, shape: Vec<usize> },

    /// The data is within the limits but does not fit in this machine's memory.
    #[error(
        "'{place}' needs {} MB of memory, which is not available; use fewer rows or smaller images",
        bytes.div_ceil(1_000_000)
    )]
    OutOfMemory { place: String, bytes: usize },

    /// A part was named in a file that has none.
    #[error("'{place}' is a single array with no member '{part}'; leave out ':{part}'")]
    NoMembers { place: String, part: String },

    /// The archive lacks the member that was named.
    #[error("'{place}' has no member '{part}'; choose from {}", list(choices))]
    UnknownMember {
        place: String,
        part: String,
        choices: Vec<String>,
    },

    /// No member was named, and none or several would do.
    #[error(
        "cannot tell which member of '{place}' holds the {wanted}; \
         write '{place}:MEMBER' with one of {}",
        list(choices)
    )]
    AmbiguousMember {
        place: String,
        wanted: &'static str,
        choices: Vec<String>,
    },

    /// The array's axes do not fit its use.
    #[error("'{place}' has the shape {}, {advice}", tuple(shape))]
    Shape {
        place: String,
        shape: Vec<usize>,
        advice: &'static str,
    },

    /// The array has no rows, or nothing in them.
    #[error(
        "'{place}' is empty, with the shape {}; check the code that saved it",
        tuple(shape)
    )]
    Empty { place: String, shape: Vec<usize> },

    /// A pixel is NaN or infinite, or a factor is infinite.
    #[error(
        "'{place}' holds {value} in row {row} (counting from 0); replace the value or drop the row"
    )]
    NotFinite {
        place: String,
        row: usize,
        value: f64,
    },

    /// The pixels span neither 0 to 1 nor 0 to 255.
    #[error(
        "the pixels of '{place}' run from {min} to {max}, but must span 0 to 1 or 0 to 255; \
         rescale them, such as (x - x.min()) / (x.max() - x.min())"
    )]
    PixelRange { place: String, min: f32, max: f32 },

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

    /// The factors do not have one row for each image.
    #[error(
        "there are {images} images, but the factors in '{place}' have the shape {}; {}",
        tuple(shape),
        if shape.get(1) == Some(images) {
            "they look transposed, so save them with one row per image (x.T)"
        } else {
            "give factors with one row per image, in the same order"
        }
    )]
    RowCount {
        place: String,
        shape: Vec<usize>,
        images: usize,
    },

    /// Factors were given for a data set that is rendered from its own.
    #[error("'{name}' is rendered from its own factors; leave out the factors '{place}'")]
    OwnFactors { name: &'static str, place: String },
}

/// A shape as NumPy prints it.
pub(crate) fn tuple(shape: &[usize]) -> String {
    let sizes: Vec<String> = shape.iter().map(usize::to_string).collect();
    let comma = if sizes.len() == 1 { "," } else { "" };
    format!("({}{comma})", sizes.join(", "))
}

/// Items joined by commas, cut short where they would flood a terminal.
pub(crate) fn list(items: &[String]) -> String {
    const SHOWN: usize = 12;
    match items.split_at_checked(SHOWN) {
        Some((shown, rest)) if !rest.is_empty() => {
            format!("{} and {} more", shown.join(", "), rest.len())
        }
        _ => items.join(", "),
    }
}
