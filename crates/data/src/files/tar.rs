//! Tar archives, plain or gzipped, which can be read only from the start.

use std::collections::HashMap;
use std::fs::File;
use std::io::{self, BufReader, Read};

use flate2::bufread::MultiGzDecoder;
use tar::Archive;

use super::{Container, Tree, Visitor, stamp};
use crate::{Error, OpenOptions, Skipped};
use unbraid_table::name_from_bytes;

/// Notices the end of its input, which a whole archive announces before it comes.
struct Input {
    reader: Box<dyn Read>,
    ended: bool,
}

impl Read for Input {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.reader.read(buffer)?;
        self.ended |= count == 0 && !buffer.is_empty();
        Ok(count)
    }
}

fn open(path: &str, gzip: bool) -> Result<Archive<Input>, Error> {
    let file = File::open(path).map_err(|cause| Error::reading(path, cause))?;
    let file = BufReader::with_capacity(1 << 16, file);
    let reader: Box<dyn Read> = match gzip {
        true => Box::new(BufReader::with_capacity(1 << 16, MultiGzDecoder::new(file))),
        false => Box::new(file),
    };
    Ok(Archive::new(Input {
        reader,
        ended: false,
    }))
}

impl Tree {
    pub fn tar(path: &str, gzip: bool) -> Result<Self, Error> {
        let stamp = stamp(path.as_ref()).map_err(|cause| Error::reading(path, cause))?;
        Ok(Self::new(path, Container::Tar { gzip }, stamp))
    }

    /// Finds the entries of a tar archive, and checks that it is whole. Others are listed already.
    pub fn list(&mut self, options: &OpenOptions) -> Result<(), Error> {
        let Container::Tar { gzip } = self.container else {
            return Ok(());
        };
        let place = self.place.clone();
        let failed = |cause| Error::reading(&place, cause);
        (self.entries, self.skipped) = (Vec::new(), Vec::new());
        let mut archive = open(&place, gzip)?;
        let mut members = archive.entries().map_err(failed)?.enumerate();
        let listed = members.try_for_each(|(index, member)| {
            let member = member.map_err(failed)?;
            let (kind, name) = (member.header().entry_type(), member.path_bytes());
            if kind.is_file() || kind.is_gnu_sparse() {
                self.add_member(&name_from_bytes(&name), index);
            } else if !kind.is_dir() && !kind.is_pax_global_extensions() {
                self.skipped
                    .push(Skipped::new(&name_from_bytes(&name), "a link or device"));
            }
            options.report(0, 0)
        });
        let mut input = archive.into_inner();
        if input.ended {
            return Err(failed(io::ErrorKind::UnexpectedEof.into()));
        }
        listed?;
        // gzip compares its checksum only at the end.
        io::copy(&mut input, &mut io::sink()).map_err(failed)?;
        self.sort();
        Ok(())
    }
}

/// Passes on the members whose indices are the keys of `positions`, each with its value.
pub(super) fn visit(
    path: &str,
    gzip: bool,
    mut positions: HashMap<usize, usize>,
    take: Visitor,
) -> Result<(), Error> {
    let failed = |cause| Error::reading(path, cause);
    let mut archive = open(path, gzip)?;
    let mut members = archive.entries().map_err(failed)?.enumerate();
    while !positions.is_empty() {
        let cut_off = || failed(io::ErrorKind::UnexpectedEof.into());
        let (index, member) = members.next().ok_or_else(cut_off)?;
        let mut member = member.map_err(failed)?;
        if let Some(at) = positions.remove(&index) {
            take(at, Ok(&mut member))?;
        }
    }
    Ok(())
}
