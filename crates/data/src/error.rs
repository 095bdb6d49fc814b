//! The errors that several readers give. `place` is a path, or `path:member` inside an archive.

use std::fmt::Display;
use std::io;

use unbraid_core::Error;
use unbraid_core::text::tuple;

/// A folder, archive or picture cannot give the images that were asked of it.
pub(crate) fn bad_images(place: &str, detail: impl Display) -> Error {
    Error::Data(format!("cannot read the images of '{place}': {detail}"))
}

/// The images cannot give the sequences that were asked of them.
pub(crate) fn bad_sequences(place: &str, detail: impl Display) -> Error {
    Error::Data(format!("cannot take sequences from '{place}': {detail}"))
}

/// A setting is wrong in itself, or for this data.
pub(crate) fn bad_setting(setting: impl Display, advice: impl Display) -> Error {
    Error::Data(format!("cannot use {setting}: {advice}"))
}

/// An array's axes do not fit its use.
pub(crate) fn bad_shape(place: &str, shape: &[usize], advice: &str) -> Error {
    Error::Data(format!(
        "'{place}' has the shape {}, {advice}",
        tuple(shape)
    ))
}

pub(crate) fn damaged(place: &str, detail: impl Display) -> Error {
    unbraid_table::Error::damaged(place, detail).into()
}

pub(crate) fn two_readings(place: &str, readings: impl Display) -> Error {
    unbraid_table::Error::two_readings(place, readings).into()
}

pub(crate) fn read_failure(place: &str) -> impl Fn(io::Error) -> Error + Copy {
    move |cause| unbraid_table::Error::reading(place)(cause).into()
}
