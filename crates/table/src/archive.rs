//! Zip archives and gzip streams, which hold `.npz` arrays, workbooks and compressed text.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};

use flate2::bufread::MultiGzDecoder;
use zip::ZipArchive;
use zip::result::ZipError;

use crate::{Error, Result};

pub(crate) type Archive = ZipArchive<BufReader<File>>;

/// Reads the list of members.
pub fn open_archive(path: &str) -> Result<Archive> {
    let file = File::open(path).map_err(Error::reading(path))?;
    ZipArchive::new(BufReader::new(file)).map_err(|cause| match cause {
        ZipError::InvalidArchive(_) => Error::truncated(
            path,
            "it starts as a zip archive but does not end in a valid list of members",
        ),
        _ => zip_error(path, cause),
    })
}

pub(crate) fn member_names(archive: &Archive) -> Vec<String> {
    let names = archive.file_names_raw().map(String::from_utf8_lossy);
    names.map(String::from).collect()
}

/// Converts a zip error, telling damage apart from an unsupported compression or encryption.
pub fn zip_error(place: &str, cause: ZipError) -> Error {
    match cause {
        ZipError::Io(cause) => Error::reading(place)(cause),
        ZipError::UnsupportedArchive(_) | ZipError::CompressionMethodNotSupported(_) => {
            Error::Unfit(format!(
                "'{place}' cannot be unpacked: {cause}; save it with numpy.savez or numpy.savez_compressed"
            ))
        }
        _ => Error::damaged(place, cause),
    }
}

/// The contents of `reader`, decompressed if they are gzip.
pub fn gunzipped<'a>(reader: impl Read + 'a) -> io::Result<Box<dyn Read + 'a>> {
    let mut reader = BufReader::with_capacity(1 << 15, reader);
    Ok(match reader.fill_buf()? {
        [0x1f, 0x8b, ..] => Box::new(MultiGzDecoder::new(reader)),
        _ => Box::new(reader),
    })
}
