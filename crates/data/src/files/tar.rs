//! Tar archives, plain or gzipped, which can be read only from the start.

use std::fs::File;
use std::io::{self, BufReader, Read};

use tar::{Archive, Entry};
use unbraid_core::Result;
use unbraid_table::gunzipped;

use crate::error::read_failure;

/// Records whether the input ran out. A whole archive has an end marker before that happens.
pub(super) struct Input {
    reader: BufReader<Box<dyn Read>>,
    ended: bool,
}

impl Read for Input {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.reader.read(buffer)?;
        self.ended |= count == 0 && !buffer.is_empty();
        Ok(count)
    }
}

/// Passes on each member with its index until `take` returns false. Returns whether the end of the
/// archive was reached, in which case the archive is whole.
pub(super) fn each_member(
    path: &str,
    mut take: impl FnMut(usize, &mut Entry<Input>) -> Result<bool>,
) -> Result<bool> {
    let failed = read_failure(path);
    let reader = File::open(path).and_then(gunzipped).map_err(failed)?;
    let reader = BufReader::with_capacity(1 << 16, reader);
    let mut archive = Archive::new(Input {
        reader,
        ended: false,
    });
    let members = archive.entries().map_err(failed)?.enumerate();
    let mut outcomes = members.map(|(index, member)| take(index, &mut member.map_err(failed)?));
    let stop = outcomes.find(|outcome| !matches!(outcome, Ok(true)));
    let mut input = archive.into_inner();
    if input.ended {
        return Err(failed(io::ErrorKind::UnexpectedEof.into()));
    }
    // gzip compares its checksum only at the end.
    stop.unwrap_or_else(|| {
        io::copy(&mut input, &mut io::sink())
            .map(|_| true)
            .map_err(failed)
    })
}
