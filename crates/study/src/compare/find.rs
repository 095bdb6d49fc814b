//! Finds what to compare: the runs that a sweep lists, and any other runs and files of scores below a
//! folder.

use std::collections::HashSet;
use std::fs;
use std::path::{Path, PathBuf};

use unbraid_core::run_files::{CHECKPOINT, CONFIG, ERROR, LOG, MODEL, STATUS};
use unbraid_core::{Error, Result};
use unbraid_run::folder::is_fair_fit;
use unbraid_run::folder::manifest::{ListedRun, Manifest};

use super::imported::Imported;
use crate::outside;

/// Where a run is, or will be.
pub(super) struct Location {
    pub path: PathBuf,
    /// What was read, if this is a file of scores and not a run's folder.
    pub imported: Option<Imported>,
    /// The folder of the sweep that lists it, and its entry there.
    pub listed: Option<(PathBuf, ListedRun)>,
}

impl From<Imported> for Location {
    fn from(imported: Imported) -> Self {
        Self {
            path: imported.path.clone(),
            imported: Some(imported),
            listed: None,
        }
    }
}

/// Every run in `folders` once, in their order.
pub(super) fn runs(folders: &[&Path], warnings: &mut Vec<String>) -> Result<Vec<Location>> {
    let mut places = Vec::new();
    for &folder in folders {
        let before = places.len();
        let reason = if folder.is_file() {
            let above = folder.parent().unwrap_or(folder);
            places.extend(Imported::from_file(folder, above).map(Location::from));
            "it is a file, and not a .json file from `unbraid score --json`; \
             give one of those, or the folder that `unbraid sweep` or `unbraid train` made"
        } else if !folder.try_exists().map_err(Error::reading(folder))? {
            "it does not exist; check the path"
        } else {
            walk([folder, folder], &mut HashSet::new(), &mut places, warnings)?;
            "there is no run in or below it; give a folder that `unbraid sweep` or `unbraid train` made, \
             or one with .json files from `unbraid score --json`"
        };
        if places.len() == before {
            let folder = folder.display();
            return Err(Error::Data(format!("cannot compare '{folder}': {reason}")));
        }
    }
    // A run that is also named by itself keeps the name that its sweep gave it.
    let in_sweeps = places.iter().filter(|place| place.listed.is_some());
    let in_sweeps: HashSet<_> = in_sweeps.map(|place| identity(&place.path)).collect();
    let mut seen = HashSet::new();
    places.retain(|place| {
        let identity = identity(&place.path);
        (place.listed.is_some() || !in_sweeps.contains(&identity)) && seen.insert(identity)
    });
    Ok(places)
}

fn identity(path: &Path) -> PathBuf {
    path.canonicalize().unwrap_or_else(|_| path.to_owned())
}

/// Collects the runs in and below `folder`, which is `root` or lies below it. `seen` stops cycles of symbolic links.
fn walk(
    [root, folder]: [&Path; 2],
    seen: &mut HashSet<PathBuf>,
    places: &mut Vec<Location>,
    warnings: &mut Vec<String>,
) -> Result<()> {
    if !seen.insert(identity(folder)) || is_fair_fit(folder) {
        return Ok(());
    }
    if let Some(Manifest { runs, former, .. }) = Manifest::read(folder)? {
        warnings.extend(former.first().map(|ListedRun { folder: first, .. }| {
            format!(
                "there are {} run(s) that the sweep no longer names, such as '{}'; they count only if \
                 its file names them again, or if their folders are named here",
                former.len(),
                folder.join(first).display()
            )
        }));
        places.extend(runs.into_iter().map(|entry| Location {
            path: folder.join(&entry.folder),
            imported: None,
            listed: Some((folder.to_owned(), entry)),
        }));
        return Ok(());
    }
    // Other programs use these file names too, so a run needs at least two of them.
    let marks = [
        CONFIG,
        STATUS,
        LOG,
        MODEL,
        CHECKPOINT,
        ERROR,
        outside::RECORD,
    ]
    .iter();
    if marks
        .filter(|name| folder.join(name).exists())
        .nth(1)
        .is_some()
    {
        let path = folder.to_owned();
        places.push(Location {
            path,
            imported: None,
            listed: None,
        });
        return Ok(());
    }
    let entries = fs::read_dir(folder)
        .map_err(Error::reading(folder))?
        .flatten();
    let shown = entries.filter(|entry| !entry.file_name().as_encoded_bytes().starts_with(b"."));
    let mut below = Vec::from_iter(shown.map(|entry| entry.path()));
    below.sort_by_cached_key(|path| in_natural_order(path));
    for path in below {
        if !path.is_dir() {
            places.extend(Imported::from_file(&path, root).map(Location::from));
            continue;
        }
        match walk([root, &path], seen, places, warnings) {
            Err(error @ Error::Read { .. }) => warnings.push(format!("left out a folder: {error}")),
            result => result?,
        }
    }
    Ok(())
}

/// A sort key by which `beta4` comes before `beta16`.
fn in_natural_order(path: &Path) -> Vec<(usize, Vec<u8>)> {
    let name = path.file_name().unwrap_or_default().as_encoded_bytes();
    let parts = name.chunk_by(|a, b| a.is_ascii_digit() == b.is_ascii_digit());
    let digits = |part: &[u8]| part.iter().filter(|byte| byte.is_ascii_digit()).count();
    parts.map(|part| (digits(part), part.to_vec())).collect()
}
