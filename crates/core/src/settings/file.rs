//! Reads TOML files of settings.

use std::fs::File;
use std::io::{self, ErrorKind, Read};
use std::path::Path;

use toml::{Table, Value};

use crate::{Error, Result, STORED_FORMAT};

/// A configuration is a few hundred bytes; anything this long is some other file.
const MAX_BYTES: u64 = 1 << 20;

/// Removes the keys `version` and `format` from `values`, and returns the format. Fails if the file
/// at `path` is newer than this library.
pub fn take_format(path: &Path, values: &mut Table) -> Result<u64> {
    values.remove("version");
    match values.remove("format") {
        None => Ok(1),
        Some(Value::Integer(format)) if format > STORED_FORMAT as i64 => {
            let (path, format) = (path.to_owned(), format as u64);
            Err(Error::NewerFormat { path, format })
        }
        Some(Value::Integer(format @ 1..)) => Ok(format as u64),
        Some(other) => Err(Error::Setting(format!(
            "in '{}': 'format' must be from 1 to {STORED_FORMAT}, not {other}",
            path.display()
        ))),
    }
}

/// The settings in the TOML file at `path`.
pub fn read_toml(path: &Path) -> Result<Table> {
    read_text(path)?.parse().map_err(|error| {
        Error::Setting(format!(
            "'{}' is not a TOML file of settings, with lines like `lr = 0.001` and \
             `method = \"beta-vae\"`, with quotes around text and schedules:\n{error}",
            path.display()
        ))
    })
}

fn read_text(path: &Path) -> Result<String> {
    match File::open(path).and_then(|file| io::read_to_string(file.take(MAX_BYTES + 1))) {
        Ok(text) if text.len() as u64 <= MAX_BYTES && !text.contains('\0') => Ok(text),
        Err(cause) if cause.kind() != ErrorKind::InvalidData => Err(Error::reading(path)(cause)),
        _ => Err(Error::Setting(format!(
            "'{}' is not a TOML file of settings, which must be saved as UTF-8; \
             a run's config.toml is an example of one",
            path.display()
        ))),
    }
}
