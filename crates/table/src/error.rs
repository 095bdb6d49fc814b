//! The ways in which a table or its file can be wrong.

use std::io;

use unbraid_core::text::{quote, tuple};

/// The result of reading a table.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a source could not be read. `place` is a path, or `path:member` inside a file.
#[derive(Debug, thiserror::Error)]
#[allow(missing_docs, reason = "each message shows what its fields mean")]
pub enum Error {
    /// The file ends early.
    #[error("'{place}' is cut off: {detail}; download or save it again")]
    Truncated { place: String, detail: String },

    /// The file contradicts its format or its checksum.
    #[error("'{place}' is damaged: {detail}; download or save it again")]
    Damaged { place: String, detail: String },

    /// The data is within the limits but does not fit in this machine's memory.
    #[error("{0}")]
    OutOfMemory(String),

    /// The file is ambiguous, and its two interpretations give different results.
    #[error("'{place}' can be read in two ways: {readings}")]
    TwoReadings { place: String, readings: String },

    /// The file is missing, unreadable or unsuitable. The text says why, and what to try.
    #[error("{0}")]
    Unfit(String),
}

#[allow(missing_docs, reason = "each message shows what it is for")]
impl Error {
    pub fn not_found(place: &str, suggestion: Option<String>) -> Self {
        let advice = match suggestion {
            Some(nearest) => format!("did you mean '{nearest}'?"),
            None => "check the path and the current folder".to_owned(),
        };
        Self::Unfit(format!("'{place}' does not exist; {advice}"))
    }

    pub fn damaged(place: &str, detail: impl ToString) -> Self {
        let (place, detail) = (place.to_owned(), detail.to_string());
        Self::Damaged { place, detail }
    }

    pub fn truncated(place: &str, detail: impl ToString) -> Self {
        let (place, detail) = (place.to_owned(), detail.to_string());
        Self::Truncated { place, detail }
    }

    pub fn two_readings(place: &str, readings: impl ToString) -> Self {
        let (place, readings) = (place.to_owned(), readings.to_string());
        Self::TwoReadings { place, readings }
    }

    pub fn holds(place: &str, found: &str, advice: &str) -> Self {
        Self::Unfit(format!("'{place}' holds {found}; {advice}"))
    }

    pub fn column(place: &str, column: &str, detail: &str) -> Self {
        let column = quote(column);
        Self::Unfit(format!("the column {column} of '{place}' {detail}"))
    }

    /// The error for a bad cell. `problem` continues the sentence that names the value `found`.
    pub fn cell(place: &str, column: &str, row: usize, found: &str, problem: &str) -> Self {
        let detail = format!("holds {found} in row {row} (counting from 0){problem}");
        Self::column(place, column, &detail)
    }

    pub fn line(place: &str, line: usize, detail: &str) -> Self {
        Self::Unfit(format!("cannot read line {line} of '{place}': {detail}"))
    }

    pub fn empty(place: &str, shape: &[usize]) -> Self {
        let shape = tuple(shape);
        Self::Unfit(format!(
            "'{place}' is empty, with the shape {shape}; check the code that saved it"
        ))
    }

    /// The error for an unknown member. `choices` lists the members of the file.
    pub fn no_member(place: &str, part: &str, choices: &str) -> Self {
        Self::Unfit(format!(
            "'{place}' has no member '{part}'; choose from {choices}"
        ))
    }

    pub fn which_member(place: &str, wanted: &str, choices: &str) -> Self {
        Self::Unfit(format!(
            "cannot tell which member of '{place}' holds the {wanted}; \
             write '{place}:MEMBER' with one of {choices}"
        ))
    }

    /// The error for a code that is not finite. `at` gives the row, and the line if there is one.
    pub(crate) fn bad_code(place: &str, found: &str, at: &str, column: &str) -> Self {
        let found = format!("{found} in row {at}, column {}", quote(column));
        let advice =
            "every code must be a finite number, so correct it, or drop the row from both tables";
        Self::holds(place, &found, advice)
    }

    pub(crate) fn too_much_text(place: &str) -> Self {
        Self::damaged(
            place,
            "it claims more text than a file of its size can hold",
        )
    }

    /// Turns a failed read into an error that blames the system, a cut-off file or damage.
    pub fn reading(place: &str) -> impl Fn(io::Error) -> Self + Copy {
        move |cause| match (cause.raw_os_error(), cause.kind()) {
            (Some(_), _) => Self::Unfit(format!(
                "cannot read '{place}': {cause}; check its permissions and the disk it is on"
            )),
            (_, io::ErrorKind::UnexpectedEof) => {
                Self::truncated(place, "it ends in the middle of its data")
            }
            _ => Self::damaged(place, cause),
        }
    }
}

impl From<Error> for unbraid_core::Error {
    fn from(error: Error) -> Self {
        match error {
            Error::OutOfMemory(text) => Self::Resources(text),
            _ => Self::Data(error.to_string()),
        }
    }
}
