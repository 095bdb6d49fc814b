//! Writing files so that a crash or a full disk never leaves half of one.

use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize, Serializer};

use crate::{Error, FORMAT, Result};

/// The suffix of a temporary file that is still being written.
pub const PARTIAL: &str = ".partial";

/// Replaces `path` atomically. A file that is replaced keeps its permissions.
pub fn write(path: &Path, bytes: &[u8]) -> Result<()> {
    write_with(path, |file| file.write_all(bytes))
}

/// Writes indented JSON, like [`write`].
pub fn write_json(path: &Path, value: &impl Serialize) -> Result<()> {
    write_with(path, |file| {
        serde_json::to_writer_pretty(&mut *file, value)?;
        writeln!(file)
    })
}

/// Reads a JSON file that unbraid wrote, if it exists. `advice` says how to repair a damaged one.
pub fn read_json<T: DeserializeOwned>(path: &Path, advice: &str) -> Result<Option<T>> {
    #[derive(Deserialize)]
    struct Header {
        format: Option<u64>,
    }
    let bytes = match fs::read(path) {
        Err(cause) if cause.kind() == io::ErrorKind::NotFound => return Ok(None),
        bytes => bytes.map_err(Error::reading(path))?,
    };
    let damaged = |cause| Error::Damaged {
        path: path.to_owned(),
        detail: format!("it is cut off or was not written by unbraid ({cause}); {advice}"),
    };
    // The format number is parsed first, because a newer format may lack the keys that `T` needs.
    let Header { format } = serde_json::from_slice(&bytes).map_err(damaged)?;
    match format.filter(|&format| format > FORMAT) {
        Some(format) => Err(Error::NewerFormat {
            path: path.to_owned(),
            format,
        }),
        None => serde_json::from_slice(&bytes).map(Some).map_err(damaged),
    }
}

/// Replaces `path` with what `fill` writes, like [`write`]. Missing folders are made.
pub fn write_with(
    path: &Path,
    fill: impl FnOnce(&mut BufWriter<File>) -> io::Result<()>,
) -> Result<()> {
    let partial = partial(path);
    let folder = Path::new(".").join(path.parent().unwrap_or(Path::new("")));
    let replace = || {
        fs::create_dir_all(&folder)?;
        let mut file = BufWriter::new(File::create(&partial)?);
        keep_permissions(path, &partial)?;
        fill(&mut file)?;
        file.into_inner()?.sync_all()?;
        fs::rename(&partial, path)
    };
    replace().map_err(|cause| {
        let _ = fs::remove_file(&partial);
        Error::writing(path)(cause)
    })?;
    // Makes the rename durable. Windows and some network file systems cannot sync a folder.
    let _ = File::open(folder).and_then(|folder| folder.sync_all());
    Ok(())
}

/// Creates the folder `path` atomically, with the files that `fill` writes in it.
pub fn write_folder(path: &Path, fill: impl FnOnce(&Path) -> io::Result<()>) -> Result<()> {
    let is_empty = fs::read_dir(path).is_ok_and(|mut entries| entries.next().is_none());
    if (path.exists() && !is_empty) || path.file_name().is_none() {
        return Err(Error::Setting(format!(
            "'{}' exists, and nothing in it is replaced; name a new folder",
            path.display()
        )));
    }
    let partial = partial(path);
    let make = || {
        fs::create_dir_all(&partial)?;
        keep_permissions(path, &partial)?;
        fill(&partial)?;
        if is_empty {
            fs::remove_dir(path)?;
        }
        fs::rename(&partial, path)
    };
    make().map_err(|cause| {
        let _ = fs::remove_dir_all(&partial);
        Error::writing(path)(cause)
    })
}

/// Gives `new` the permissions of `old`, if that exists, before anything private is written to it.
fn keep_permissions(old: &Path, new: &Path) -> io::Result<()> {
    match fs::metadata(old).map(|old| old.permissions()) {
        // A file system without permissions may refuse even to set those that it shows.
        Ok(kept) if kept != fs::metadata(new)?.permissions() => fs::set_permissions(new, kept),
        _ => Ok(()),
    }
}

fn partial(path: &Path) -> PathBuf {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    path.with_file_name(format!(".{name}.{}{PARTIAL}", std::process::id()))
}

/// Looks up the extension of `path` in `formats`, ignoring letter case.
pub fn format_of<T: Copy>(path: &Path, formats: &[(&str, T)]) -> Result<T> {
    let extension = path.extension().unwrap_or_default();
    let found = formats
        .iter()
        .find(|(name, _)| extension.eq_ignore_ascii_case(name));
    found.map(|&(_, format)| format).ok_or_else(|| {
        let names: Vec<_> = formats.iter().map(|(name, _)| format!(".{name}")).collect();
        Error::Setting(format!(
            "cannot tell what to write to '{}'; end the name in {}",
            path.display(),
            names.join(" or ")
        ))
    })
}

/// The path in a source of the form `PATH` or `PATH:PART`: the longest such prefix that exists.
pub fn file_of(source: &str) -> Option<&str> {
    let ends = source.rmatch_indices(':').map(|(colon, _)| colon);
    let mut files = [source.len()]
        .into_iter()
        .chain(ends)
        .map(|end| &source[..end]);
    files.find(|file| Path::new(file).exists())
}

/// A source without its folder, if its path is absolute. A page that may be shared shows this,
/// because such a path can reveal the user's name. Any `:PART` is kept.
pub fn without_folder(source: &str) -> &str {
    let file = file_of(source).unwrap_or(source);
    if !Path::new(file).has_root() {
        return source;
    }
    let file = file.trim_end_matches(std::path::is_separator);
    &source[file.rfind(std::path::is_separator).map_or(0, |at| at + 1)..]
}

/// Serialises a path even if it is not Unicode.
pub fn lossy<S: Serializer>(path: &Path, serializer: S) -> std::result::Result<S::Ok, S::Error> {
    serializer.collect_str(&path.display())
}

/// Serialises several paths like [`lossy`].
pub fn all_lossy<S: Serializer>(
    paths: &[PathBuf],
    serializer: S,
) -> std::result::Result<S::Ok, S::Error> {
    serializer.collect_seq(paths.iter().map(|path| path.to_string_lossy()))
}

/// Serialises pairs of name and value as one object, in their order.
pub fn as_map<S: Serializer>(
    pairs: &[(String, impl Serialize)],
    serializer: S,
) -> std::result::Result<S::Ok, S::Error> {
    serializer.collect_map(pairs.iter().map(|(name, value)| (name, value)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_failed_write_leaves_the_old_file_and_nothing_else() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("model");
        write(&path, b"old").unwrap();
        let error = write_with(&path, |file| {
            file.write_all(b"half of the new")?;
            Err(io::ErrorKind::StorageFull.into())
        });
        assert!(error.unwrap_err().to_string().contains("free some space"));
        assert_eq!(fs::read(&path).unwrap(), b"old");
        assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 1);
    }
}
