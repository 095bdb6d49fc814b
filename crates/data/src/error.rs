//! The ways in which a source can be wrong.

use std::io;

use crate::Format;
use crate::limits::{MAX_CELLS, MAX_COLUMNS, MAX_MEMBERS, MAX_SIDE, MAX_VALUES, MIN_SIDE};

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

    /// The name of a published data set whose files are not all there.
    #[error(
        "'{name}' is not downloaded yet; run `unbraid data get {name}`, or give the path of your copy{}",
        lookalike.map_or_else(String::new, |name| format!(", or use '{name}', which needs no download"))
    )]
    NotDownloaded {
        name: &'static str,
        lookalike: Option<&'static str>,
    },

    /// The operating system refused to read the file.
    #[error("cannot read '{place}': {cause}; check its permissions and the disk it is on")]
    Io { place: String, cause: io::Error },

    /// The file is something other than images.
    #[error("'{place}' is {}, not images that can be read; {}", found.description(), found.advice())]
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

    /// The file is sound and may be a table, but it holds no images.
    #[error("'{place}' holds no images; if its rows are images, save x.reshape(-1, height, width)")]
    NotImages { place: String },

    /// A folder, archive or picture cannot give the images that were asked of it.
    #[error("cannot read the images of '{place}': {detail}")]
    Images { place: String, detail: String },

    /// The images cannot give the sequences that were asked of them.
    #[error("cannot take sequences from '{place}': {detail}")]
    Sequences { place: String, detail: String },

    /// A table's rows cannot be paired with pictures by their names.
    #[error("cannot match the rows of '{place}' with the pictures: {detail}")]
    UnmatchedNames { place: String, detail: String },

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

    /// The factors do not have one row for each image.
    #[error(
        "there are {images} images, but the factors in '{place}' have the shape {}; {}",
        tuple(shape),
        if shape.get(1) == Some(images) {
            "they look transposed, so save them with one row per image (x.T)"
        } else {
            "give factors with one row per image (or per sequence), in the same order, and NA where they are unknown"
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

    /// The file is in none of the formats that hold tables.
    #[error("'{place}' is {}, not a table; {}", found.description(), found.table_advice())]
    NotATable { place: String, found: Format },

    /// The file is sound, but holds something that cannot be read as a table.
    #[error("'{place}' holds {found}; {advice}")]
    Unreadable {
        place: String,
        found: String,
        advice: &'static str,
    },

    /// A table is not like the one that a model was trained on.
    #[error("'{place}' does not have the model's columns: {detail}")]
    OtherColumns { place: String, detail: String },

    /// A line of text does not fit its table.
    #[error("cannot read line {line} of '{place}': {detail}")]
    Malformed {
        place: String,
        line: usize,
        detail: String,
    },

    /// Two readings remain, and they give different results.
    #[error("'{place}' can be read in two ways: {readings}")]
    TwoReadings { place: String, readings: String },

    /// The table is larger than any that can be scored.
    #[error(
        "'{place}' claims {rows} rows of {columns} columns, above the limit of {MAX_CELLS} cells \
         and {MAX_COLUMNS} columns; if that is its real size, save a subset"
    )]
    TableTooLarge {
        place: String,
        rows: usize,
        columns: usize,
    },

    /// The file has too many arrays to list.
    #[error(
        "'{place}' has more than the limit of {MAX_MEMBERS} arrays; save the ones needed to a new file"
    )]
    TooManyMembers { place: String },

    /// The table lacks the column that was named.
    #[error("'{place}' has no column '{name}'; choose from {}", list(choices))]
    UnknownColumn {
        place: String,
        name: String,
        choices: Vec<String>,
    },

    /// A column cannot serve as it was meant to.
    #[error("the column {} of '{place}' {detail}", quote(column))]
    UnusableColumn {
        place: String,
        column: String,
        detail: String,
    },

    /// A code is NaN, infinite, missing or not a number.
    #[error(
        "'{place}' holds {found} in row {row} (counting from 0{}), column {}, \
         but every code must be a finite number; correct it, or drop the row from both tables",
        line.map_or_else(String::new, |line| format!("; line {line}")),
        quote(column)
    )]
    BadCode {
        place: String,
        row: usize,
        line: Option<usize>,
        column: String,
        found: String,
    },

    /// Two tables, each given by its use, place and shape, do not have a row for every sample.
    #[error(
        "the {} in '{}' have the shape {}, and the {} in '{}' the shape {}; {}",
        tables[0].0, tables[0].1, tuple(&tables[0].2),
        tables[1].0, tables[1].1, tuple(&tables[1].2),
        if *transposed {
            "rows must be samples, but one or both look transposed, so pass --transpose"
        } else {
            "both need one row per sample, so check for missing rows or a missing header"
        }
    )]
    UnequalRows {
        tables: Box<[(&'static str, String, [usize; 2]); 2]>,
        transposed: bool,
    },

    /// An id is repeated or missing.
    #[error(
        "the ids in the column {} of '{place}' must all differ, but {detail}; \
         correct them, name another column with --id, or pass --id none to pair rows by position",
        quote(column)
    )]
    DuplicateIds {
        place: String,
        column: String,
        detail: String,
    },

    /// One table has ids that the other lacks.
    #[error("the two tables have different ids: {detail}; {advice}")]
    UnmatchedIds { detail: String, advice: String },

    /// Every column is an id, constant or empty.
    #[error(
        "'{place}' has no factors: each column is an id, constant or empty; \
         name one with --discrete or --continuous to use it all the same"
    )]
    NoFactors { place: String },
}

impl Error {
    pub(crate) fn damaged(place: &str, detail: impl ToString) -> Self {
        Self::Damaged {
            place: place.to_owned(),
            detail: detail.to_string(),
        }
    }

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

    pub(crate) fn too_much_text(place: &str) -> Self {
        Self::damaged(
            place,
            "it claims more text than a file of its length can hold",
        )
    }

    pub(crate) fn unusable(place: &str, column: &str, detail: impl ToString) -> Self {
        Self::UnusableColumn {
            place: place.to_owned(),
            column: column.to_owned(),
            detail: detail.to_string(),
        }
    }

    /// Tells a failure of the system from a file that is cut off or does not unpack.
    pub(crate) fn reading(place: &str, cause: io::Error) -> Self {
        if cause.raw_os_error().is_some() {
            Self::Io {
                place: place.to_owned(),
                cause,
            }
        } else if cause.kind() == io::ErrorKind::UnexpectedEof {
            Self::Truncated {
                place: place.to_owned(),
                detail: "it ends in the middle of its data".to_owned(),
            }
        } else {
            Self::damaged(place, cause)
        }
    }
}

/// Text from a file, with any control character written out so that it cannot drive a terminal.
pub(crate) fn printable(text: &str) -> String {
    let mut shown = String::with_capacity(text.len());
    for character in text.chars() {
        match character.is_control() {
            true => shown.extend(character.escape_default()),
            false => shown.push(character),
        }
    }
    shown
}

/// Text from a file in quotes, cut short if it is long.
pub(crate) fn quote(text: &str) -> String {
    match text.char_indices().nth(60) {
        Some((end, _)) => format!("'{}...'", printable(&text[..end])),
        None => format!("'{}'", printable(text)),
    }
}

pub(crate) fn quote_all(texts: &[String]) -> Vec<String> {
    texts.iter().map(|text| quote(text)).collect()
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
