//! A folder of Parquet files that are the parts of one table.

use std::fs;
use std::path::{Path, PathBuf};

use percent_encoding::percent_decode_str;
use unbraid_core::text::quoted;

use crate::limits::MAX_NESTING;
use crate::spelling::counting_order;
use crate::{Error, Result};

/// What Hugging Face calls the parts of a data set that are not to be mixed.
const SPLITS: [&str; 5] = ["train", "test", "validation", "valid", "dev"];

/// Whether `path` is a folder of Parquet files. Metadata and documents beside them are allowed.
pub fn is_parquet_folder(path: &str) -> bool {
    let mut found = Vec::new();
    Path::new(path).is_dir() && walk(Path::new(path), 0, &mut found).is_some() && !found.is_empty()
}

fn walk(folder: &Path, depth: usize, found: &mut Vec<PathBuf>) -> Option<()> {
    for entry in fs::read_dir(folder).ok().filter(|_| depth < MAX_NESTING)? {
        let path = entry.ok()?.path();
        let name = path.file_name()?.to_string_lossy().to_lowercase();
        match name.rsplit('.').next()? {
            _ if name.starts_with(['.', '_']) => {}
            _ if path.is_dir() => walk(&path, depth + 1, found)?,
            "parquet" | "parq" | "pq" => found.push(path),
            "md" | "json" | "crc" | "txt" | "license" => {}
            _ => return None,
        }
    }
    Some(())
}

/// The files of the table at `path` in natural order, and the source's `part` without its split.
pub(super) fn files<'a>(
    path: &str,
    part: Option<&'a str>,
) -> Result<(Vec<String>, Option<&'a str>)> {
    let mut found = Vec::new();
    if walk(Path::new(path), 0, &mut found).is_none() || found.is_empty() {
        return Ok((vec![path.to_owned()], part));
    }
    let mut files = Vec::from_iter(found.iter().map(|file| file.to_string_lossy().into_owned()));
    files.sort_by(|a, b| counting_order(a, b));
    let split = |file: &String| {
        let mut words = file[path.len()..].split(['/', '\\', '-', '.']);
        words.find_map(|word| SPLITS.into_iter().find(|split| *split == word))
    };
    let is_present = |name: &&str| files.iter().any(|file| split(file) == Some(name));
    let splits = Vec::from_iter(SPLITS.into_iter().filter(is_present));
    let (first, rest) = part.map_or(("", ""), |part| part.split_once(':').unwrap_or((part, "")));
    if splits.contains(&first) {
        files.retain(|file| split(file) == Some(first));
        return Ok((files, Some(rest).filter(|rest| !rest.is_empty())));
    } else if let [one, _, ..] = splits[..] {
        let found = format!("the splits {}", quoted(&splits));
        let advice = format!("name one, as in '{path}:{one}'");
        return Err(Error::holds(path, &found, &advice));
    }
    Ok((files, part))
}

/// The partition columns and values in a file's path below `root`, such as `year=2024`.
pub(super) fn partitions(root: &str, file: &str) -> Vec<(String, String)> {
    let decoded = |text| percent_decode_str(text).decode_utf8_lossy().into_owned();
    let folders = file[root.len()..].rsplit(['/', '\\']).skip(1);
    let pairs = folders.filter_map(|folder| folder.split_once('='));
    let mut all = Vec::from_iter(pairs.map(|(name, value)| match value {
        "__HIVE_DEFAULT_PARTITION__" => (decoded(name), String::new()),
        _ => (decoded(name), decoded(value)),
    }));
    all.reverse();
    all
}
