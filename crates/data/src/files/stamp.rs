//! A number that changes whenever a file's contents do.

use std::fs::{self, File, Metadata};
use std::io::{self, BufRead, BufReader};
use std::path::Path;

use xxhash_rust::xxh3::Xxh3;

pub(crate) fn stamp(path: &Path) -> io::Result<u64> {
    fs::metadata(path).map(|metadata| stamp_of(path, &metadata))
}

/// A file's stamp. The modification time is not enough, since archives and `cp -p` set it freely.
pub(super) fn stamp_of(path: &Path, metadata: &Metadata) -> u64 {
    let changed = time_of_change(metadata);
    let facts = (
        metadata.len(),
        metadata.modified().ok(),
        metadata.permissions(),
        changed,
    );
    let mut hasher = Xxh3::new();
    hasher.update(format!("{facts:?}").as_bytes());
    if changed.is_none() {
        // A file that cannot be read is reported when it is converted.
        hash_contents(path, &mut hasher).ok();
    }
    hasher.digest()
}

/// The file's ctime, which only the system sets. `None` if another change could still get the same
/// ctime, as on a disk that counts whole seconds.
#[cfg(unix)]
fn time_of_change(metadata: &Metadata) -> Option<(i64, i64)> {
    use std::os::unix::fs::MetadataExt;

    let (seconds, nanoseconds) = (metadata.ctime(), metadata.ctime_nsec());
    let now = std::time::UNIX_EPOCH
        .elapsed()
        .unwrap_or_default()
        .as_secs();
    let is_settled = nanoseconds != 0 || now.cast_signed().abs_diff(seconds) > 2;
    is_settled.then_some((seconds, nanoseconds))
}

#[cfg(not(unix))]
fn time_of_change(_: &Metadata) -> Option<(i64, i64)> {
    None
}

fn hash_contents(path: &Path, hasher: &mut Xxh3) -> io::Result<()> {
    let mut file = BufReader::with_capacity(1 << 16, File::open(path)?);
    while let bytes @ [_, ..] = file.fill_buf()? {
        hasher.update(bytes);
        let len = bytes.len();
        file.consume(len);
    }
    Ok(())
}
