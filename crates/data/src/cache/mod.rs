//! Converts a source to pixels once, and memory-maps the cached result from then on.
//!
//! A cache file is named after its source's path and the conversion's options, and records a stamp
//! of the source's files. So a source that has changed replaces its old conversion.

mod file;
mod manifest;
mod pixels;
mod spool;

use std::fmt::Debug;
use std::fs::{self, File, TryLockError};
use std::path::{Path, PathBuf};
use std::thread::sleep;
use std::time::Duration;

use unbraid_core::{Error, Result};
use xxhash_rust::xxh3::xxh3_128;

use crate::OpenOptions;
use spool::Medium;

pub(crate) use manifest::{Depth, Manifest};
pub(crate) use pixels::{Converted, Pixels};
pub(crate) use spool::Spool;

const WAIT: Duration = Duration::from_millis(50);
/// A temporary file that has not been written to for this long is taken to be abandoned.
const ABANDONED: Duration = Duration::from_secs(24 * 60 * 60);

/// Identifies a conversion: its source, its options and the state of the source's files.
pub(crate) struct Key<'a> {
    place: &'a str,
    name: String,
    stamp: u128,
}

impl<'a> Key<'a> {
    /// `recipe` holds every option that affects the result. `stamp` changes when the source does.
    pub fn new(place: &'a str, recipe: impl Debug, stamp: impl Debug) -> Self {
        let path = fs::canonicalize(place).unwrap_or_else(|_| place.into());
        let hash = |text: String| xxh3_128(text.as_bytes());
        Self {
            place,
            name: format!("{:032x}", hash(format!("{path:?} {recipe:?}"))),
            stamp: hash(format!("{stamp:?}")),
        }
    }

    /// The key of the picture files in the `part` of the folder, archive or table at `place`.
    pub fn of_pictures(
        place: &'a str,
        part: impl Debug,
        stamp: impl Debug,
        how: &OpenOptions,
    ) -> Self {
        let (fit, scaling) = (how.preparation().fit, how.scaling());
        let recipe = (
            part,
            how.size,
            how.channels,
            fit,
            how.filter,
            scaling,
            how.alpha,
            how.as_stored,
        );
        Self::new(place, recipe, stamp)
    }
}

/// Writes a source's pixels to a spool, and describes them.
pub(crate) trait Convert: FnMut(&mut Spool) -> Result<Manifest> {}

impl<F: FnMut(&mut Spool) -> Result<Manifest>> Convert for F {}

fn run(mut spool: Spool, mut convert: impl Convert) -> Result<Converted> {
    let manifest = convert(&mut spool)?;
    let (bytes, len) = spool.finish()?;
    // Pixels that were only counted cannot be hashed.
    let hash = (bytes.len() < len).then_some(0);
    let pixels = Pixels::new(&manifest, bytes, len, hash);
    Ok((manifest, pixels))
}

/// Runs `convert`, and keeps its pixels on the heap.
pub(crate) fn in_memory(place: &str, convert: impl Convert) -> Result<Converted> {
    run(Spool::new(place, Medium::Memory(Vec::new())), convert)
}

/// The cached result of `convert`, which runs if needed. Without a usable cache it runs in memory.
pub(crate) fn converted(
    key: &Key,
    options: &OpenOptions,
    notes: &mut Vec<String>,
    mut convert: impl Convert,
) -> Result<Converted> {
    if options.without_pixels {
        return run(Spool::new(key.place, Medium::Nowhere), convert);
    }
    let problem = match options
        .cache_folder()
        .map(|folder| cached(&folder, key, options, &mut convert))
    {
        Some(Err(Error::Write { path, cause })) => {
            format!("cannot write to '{}': {cause}", path.display())
        }
        Some(result) => return result,
        None => "this account has no cache folder".to_owned(),
    };
    notes.push(format!(
        "{problem}; the images are held in memory and converted anew each time, \
         unless UNBRAID_DATA names a folder with room for them"
    ));
    in_memory(key.place, convert)
}

fn cached(
    folder: &Path,
    key: &Key,
    options: &OpenOptions,
    convert: impl Convert,
) -> Result<Converted> {
    let path = folder.join(format!("{}.pixels", key.name));
    if let Some(converted) = file::read(&path, key.stamp) {
        return Ok(converted);
    }
    let failed = |cause| Error::writing(folder)(cause);
    fs::create_dir_all(folder).map_err(failed)?;
    let _lock = ConversionLock::wait(folder, &key.name, options)?;
    if let Some(converted) = file::read(&path, key.stamp) {
        return Ok(converted);
    }
    remove_leftovers(folder, &key.name);
    let mut temporary = tempfile::Builder::new();
    // The usual 0600 would hide the result from others who share the folder.
    #[cfg(unix)]
    temporary.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o666));
    let temporary = temporary
        .suffix(".tmp")
        .prefix(&key.name)
        .tempfile_in(folder);
    let temporary = temporary.map_err(failed)?;
    // The lock tells other processes that this file is still being written.
    temporary.as_file().try_lock().ok();
    let medium = Medium::File(temporary.as_file().try_clone().map_err(failed)?);
    let converted = run(Spool::new(folder, medium), convert)?;
    file::finish(temporary.as_file(), &converted, key.stamp).map_err(failed)?;
    let file = temporary
        .persist(&path)
        .map_err(|error| failed(error.error))?;
    file.unlock().ok();
    Ok(converted)
}

/// The lock on converting one source. The system releases it if the process is killed.
///
/// The lock only saves work. Two processes at once would each write their own file and rename it,
/// so the lock's file may be removed at any time, and a disk without locks does no harm.
struct ConversionLock {
    path: PathBuf,
    _lock: File,
}

impl ConversionLock {
    fn wait(folder: &Path, name: &str, options: &OpenOptions) -> Result<Self> {
        let path = folder.join(format!("{name}.lock"));
        let lock = File::create(&path).or_else(|cause| File::open(&path).map_err(|_| cause));
        let lock = lock.map_err(Error::writing(folder))?;
        while let Err(TryLockError::WouldBlock) = lock.try_lock() {
            options.progress.report(0, 0)?;
            sleep(WAIT);
        }
        Ok(Self { path, _lock: lock })
    }
}

impl Drop for ConversionLock {
    fn drop(&mut self) {
        fs::remove_file(&self.path).ok();
    }
}

/// Removes the files that killed conversions left, except the lock of `name`, which we hold.
///
/// A free lock does not prove that its process is gone: Lustre's `localflock` locks only within one
/// node. So a file must also be old.
fn remove_leftovers(folder: &Path, name: &str) {
    for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
        let found = entry.file_name().to_string_lossy().into_owned();
        let is_leftover =
            found.ends_with(".tmp") || (found.ends_with(".lock") && !found.starts_with(name));
        let open = || File::options().write(true).open(entry.path());
        let modified = entry.metadata().and_then(|metadata| metadata.modified());
        let is_old = modified.is_ok_and(|time| time.elapsed().is_ok_and(|age| age > ABANDONED));
        if is_leftover && is_old && open().is_ok_and(|file| file.try_lock().is_ok()) {
            fs::remove_file(entry.path()).ok();
        }
    }
}
