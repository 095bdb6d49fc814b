//! Collects bytes as they are converted, in memory or in a file.

use std::fs::File;
use std::io::{self, Seek, Write};
use std::ops::Deref;
use std::path::PathBuf;

use memmap2::Mmap;
use unbraid_core::{Error, Result};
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

/// Where a [`Spool`] puts its bytes.
pub(super) enum Medium {
    Memory(Vec<u8>),
    File(File),
    /// The bytes are only counted.
    Nowhere,
}

/// Collects the pixels of a conversion.
pub(crate) struct Spool {
    /// The cache's folder if the medium is a file, and otherwise the source, for messages.
    place: PathBuf,
    medium: Medium,
    len: usize,
}

impl Spool {
    pub(super) fn new(place: impl Into<PathBuf>, medium: Medium) -> Self {
        Self {
            place: place.into(),
            medium,
            len: 0,
        }
    }

    /// A spool for intermediate bytes: a nameless file if this one is a file, and otherwise memory.
    pub fn scratch(&self) -> Result<Self> {
        let medium = match self.medium {
            Medium::File(_) => tempfile::tempfile_in(&self.place).map(Medium::File),
            _ => Ok(Medium::Memory(Vec::new())),
        };
        Ok(Self::new(
            &self.place,
            medium.map_err(Error::writing(&self.place))?,
        ))
    }

    /// Forgets what was written, and makes room for at most `count` records of `stride` bytes.
    pub fn start(&mut self, count: usize, stride: usize) -> Result<()> {
        self.len = 0;
        match &mut self.medium {
            Medium::Memory(bytes) => {
                // The old buffer is freed before the new one is allocated.
                *bytes = Vec::new();
                *bytes = reserve(&self.place.to_string_lossy(), count.saturating_mul(stride))?;
            }
            Medium::File(file) => (file.set_len(0).and_then(|()| file.rewind()))
                .map_err(Error::writing(&self.place))?,
            Medium::Nowhere => {}
        }
        Ok(())
    }

    pub fn write(&mut self, more: &[u8]) -> Result<()> {
        self.len += more.len();
        match &mut self.medium {
            Medium::Memory(bytes) => bytes.extend_from_slice(more),
            Medium::File(file) => file.write_all(more).map_err(Error::writing(&self.place))?,
            Medium::Nowhere => {}
        }
        Ok(())
    }

    /// The bytes that were kept, and the number that were written.
    pub fn finish(self) -> Result<(Bytes, usize)> {
        let bytes = match self.medium {
            Medium::Memory(bytes) => Bytes::Memory(bytes),
            Medium::File(file) => Bytes::map(&file).map_err(Error::writing(&self.place))?,
            Medium::Nowhere => Bytes::Memory(Vec::new()),
        };
        Ok((bytes, self.len))
    }
}
