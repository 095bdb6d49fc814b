//! Takes bytes as they are converted, into memory or into a file.

use std::fs::File;
use std::io::{self, Seek, Write};
use std::ops::Deref;
use std::path::{Path, PathBuf};

use memmap2::Mmap;

use super::unwritable;
use crate::Error;
use unbraid_table::limits::reserve;

/// Bytes that no longer change.
pub(crate) enum Bytes {
    Memory(Vec<u8>),
    Mapped(Mmap),
}

impl Bytes {
    #[allow(unsafe_code, reason = "a file cannot be mapped without it")]
    pub(super) fn map(file: &File) -> io::Result<Self> {
        // SAFETY: the mapped bytes must not change or be cut off. Only the cache's own files come
        // here, and from then on they are only appended to, replaced by renaming, or unlinked,
        // each of which leaves a mapping as it is.
        unsafe { Mmap::map(file) }.map(Self::Mapped)
    }

    /// Starts to read a part of a mapped file, and does not wait for it.
    #[cfg_attr(not(unix), allow(unused_variables))]
    pub fn prefetch(&self, start: usize, len: usize) {
        #[cfg(unix)]
        if let Self::Mapped(map) = self {
            map.advise_range(memmap2::Advice::WillNeed, start, len).ok();
        }
    }
}

impl Deref for Bytes {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        match self {
            Self::Memory(bytes) => bytes,
            Self::Mapped(map) => map,
        }
    }
}

pub(crate) enum Spool {
    Memory {
        place: String,
        bytes: Vec<u8>,
    },
    File {
        folder: PathBuf,
        file: File,
    },
    /// Only counts the bytes.
    Tally {
        place: String,
        len: usize,
    },
}

impl Spool {
    pub(super) fn in_memory(place: &str) -> Self {
        Self::Memory {
            place: place.to_owned(),
            bytes: Vec::new(),
        }
    }

    pub(super) fn in_file(folder: &Path, file: File) -> Self {
        let folder = folder.to_owned();
        Self::File { folder, file }
    }

    /// Another spool in the same medium, which leaves no trace.
    pub fn scratch(&self) -> Result<Self, Error> {
        match self {
            Self::Memory { place, .. } | Self::Tally { place, .. } => Ok(Self::in_memory(place)),
            Self::File { folder, .. } => tempfile::tempfile_in(folder)
                .map(|file| Self::in_file(folder, file))
                .map_err(|cause| unwritable(folder, cause)),
        }
    }

    /// Forgets what was written, and makes room for at most `count` records of `stride` bytes.
    pub fn start(&mut self, count: usize, stride: usize) -> Result<(), Error> {
        match self {
            Self::Memory { place, bytes } => {
                *bytes = Vec::new();
                *bytes = reserve(place, count.saturating_mul(stride))?;
                Ok(())
            }
            Self::Tally { len, .. } => {
                *len = 0;
                Ok(())
            }
            Self::File { folder, file } => (file.set_len(0).and_then(|()| file.rewind()))
                .map_err(|cause| unwritable(folder, cause)),
        }
    }

    pub fn write(&mut self, more: &[u8]) -> Result<(), Error> {
        match self {
            Self::Memory { bytes, .. } => {
                bytes.extend_from_slice(more);
                Ok(())
            }
            Self::Tally { len, .. } => {
                *len += more.len();
                Ok(())
            }
            Self::File { folder, file } => file
                .write_all(more)
                .map_err(|cause| unwritable(folder, cause)),
        }
    }

    pub fn finish(self) -> Result<Bytes, Error> {
        match self {
            Self::Memory { bytes, .. } => Ok(Bytes::Memory(bytes)),
            Self::Tally { .. } => Ok(Bytes::Memory(Vec::new())),
            Self::File { folder, file } => {
                Bytes::map(&file).map_err(|cause| unwritable(&folder, cause))
            }
        }
    }
}
