//! The dense arrays of a version 5 MAT-file, as their stored bytes.

use std::io::{self, BufReader};

use flate2::bufread::ZlibDecoder;

use super::stream::{COMPRESSED, Header, Stream};
use super::{DOUBLE, UINT64};
use crate::Error;
use crate::Number;
use crate::formats::store::out::{Take, pump};
use crate::limits::count_values;

/// The type and the bytes of the values that follow `header`, if the array is dense and real.
pub(super) fn values(stream: &mut Stream, header: &Header) -> Result<Option<(Number, u64)>, Error> {
    if header.complex || !(DOUBLE..=UINT64).contains(&header.class) {
        return Ok(None);
    }
    let len = count_values(stream.place, &header.shape)?;
    let tag = stream.tag()?;
    let (number, _) = stream.numbers(tag)?;
    if tag.len != len as u64 * number.size as u64 {
        return Err(stream.damaged("its values do not match its shape"));
    }
    Ok(Some((number, tag.len)))
}

/// Passes on `len` bytes and reads the rest, since zlib compares its checksum only at the end.
pub(super) fn pump_to_end(stream: &mut Stream, len: u64, take: Take) -> Result<(), Error> {
    let place = stream.place;
    if pump(place, stream, len, take)? {
        io::copy(stream, &mut io::sink()).map_err(|cause| Error::reading(place, cause))?;
    }
    Ok(())
}

/// The shape and the column-major values of the byte array `name`, in a file that is in memory.
pub fn matlab_array_in(
    place: &str,
    file: &[u8],
    name: &str,
    most_bytes: u64,
) -> Result<(Vec<usize>, Vec<u8>), Error> {
    let Some((&[.., order @ (b'M' | b'I')], mut rest)) = file.split_first_chunk::<128>() else {
        return Err(Error::damaged(place, "it is not a MAT-file"));
    };
    let big_endian = order == b'I';
    while !rest.is_empty() {
        let tag = Stream::new(place, rest, big_endian).tag()?;
        let end = usize::try_from(tag.end).unwrap_or(usize::MAX);
        let (variable, next) = rest.split_at(end.min(rest.len()));
        rest = next;
        let mut stream = match variable.get(8..).filter(|_| tag.kind == COMPRESSED) {
            Some(packed) => {
                Stream::new(place, BufReader::new(ZlibDecoder::new(packed)), big_endian)
            }
            None => Stream::new(place, variable, big_endian),
        };
        let header = stream.header()?;
        if header.name == name
            && let Some((number, len)) = values(&mut stream, &header)?
            && number.is_byte()
            && len <= most_bytes
        {
            let mut all = Vec::new();
            pump_to_end(&mut stream, len, &mut |bytes| {
                all.extend_from_slice(bytes);
                Ok(true)
            })?;
            return Ok((header.shape, all));
        }
    }
    Err(Error::damaged(
        place,
        format!("it has no array of bytes called '{name}'"),
    ))
}
