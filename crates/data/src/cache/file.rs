//! The layout of a cache file: the pixels, a description in JSON, and a footer with their checksum.

use std::fs::File;
use std::io::{self, Seek, SeekFrom, Write};
use std::path::Path;

use xxhash_rust::xxh3::Xxh3;

use super::pixels::{Converted, Pixels};
use super::spool::Bytes;

/// Ends every cache file. Raise its number if a conversion would give other pixels or notes.
const MAGIC: &[u8; 16] = b"unbraid pixels 2";
/// Pixels up to this size are checked in full at every opening.
const CHECKED_IN_FULL: usize = 1 << 26;
/// For larger pixel data, only this many evenly spread blocks are checked.
const PROBES: usize = 256;
const PROBE_BYTES: usize = 4096;

/// Appends the description to a file that holds the converted pixels, and syncs it.
pub(super) fn finish(mut file: &File, converted: &Converted, stamp: u128) -> io::Result<()> {
    let (manifest, pixels) = converted;
    let description = serde_json::to_vec(&(pixels.hash(), manifest))?;
    let (len, check) = (
        pixels.bytes().len(),
        checksum(pixels.bytes(), &description, stamp),
    );
    file.seek(SeekFrom::End(0))?;
    file.write_all(&description)?;
    file.write_all(&[&(len as u64).to_le_bytes()[..], &check, MAGIC].concat())?;
    file.sync_all()
}

/// The conversion at `path`, unless it is missing, damaged, of another version or out of date.
pub(super) fn read(path: &Path, stamp: u128) -> Option<Converted> {
    let bytes = Bytes::map(&File::open(path).ok()?).ok()?;
    let (rest, check) = bytes.strip_suffix(MAGIC)?.split_last_chunk()?;
    let (rest, len) = rest.split_last_chunk()?;
    let len = usize::try_from(u64::from_le_bytes(*len)).ok()?;
    let (pixels, description) = rest.split_at_checked(len)?;
    if checksum(pixels, description, stamp) != *check {
        return None;
    }
    let (hash, manifest) = serde_json::from_slice(description).ok()?;
    let pixels = Pixels::new(&manifest, bytes, len, Some(hash));
    Some((manifest, pixels))
}

fn checksum(pixels: &[u8], description: &[u8], stamp: u128) -> [u8; 8] {
    let mut hasher = Xxh3::with_seed(pixels.len() as u64);
    hasher.update(&stamp.to_le_bytes());
    hasher.update(description);
    if pixels.len() <= CHECKED_IN_FULL {
        hasher.update(pixels);
    } else {
        let step = (pixels.len() - PROBE_BYTES) / (PROBES - 1);
        (0..PROBES).for_each(|probe| hasher.update(&pixels[probe * step..][..PROBE_BYTES]));
    }
    hasher.digest().to_le_bytes()
}
