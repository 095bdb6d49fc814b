//! `sweep.json`: which runs belong to a sweep.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use unbraid_core::Result;
use unbraid_core::files::read_json;
use unbraid_core::run_files::MANIFEST;

/// The runs of a sweep.
#[derive(Default, Serialize, Deserialize)]
pub struct Manifest {
    /// The version of the file.
    pub format: u64,
    /// The runs that the sweep's file names.
    pub runs: Vec<ListedRun>,
    /// Runs that have begun, but that the sweep's file no longer names. They are remembered in case
    /// it names them again.
    #[serde(default)]
    pub former: Vec<ListedRun>,
}

/// One run in a [`Manifest`].
#[derive(Clone, Serialize, Deserialize)]
pub struct ListedRun {
    /// The variant and its grid point.
    pub name: String,
    /// The name of its variant.
    pub variant: String,
    /// Each of the grid's settings, as `KEY=VALUE`.
    pub point: Vec<String>,
    /// Its seed.
    pub seed: u64,
    /// Its folder relative to the sweep's, with `/` as the separator.
    pub folder: String,
}

impl Manifest {
    /// The manifest in the folder `sweep`, if there is one.
    pub fn read(sweep: &Path) -> Result<Option<Self>> {
        let advice = "delete it and run its sweep again, or name the folders below it";
        read_json(&sweep.join(MANIFEST), advice)
    }
}

/// The folder of the sweep that lists the run in `path`, if one does.
pub(crate) fn sweep_of(path: &Path) -> Option<PathBuf> {
    let path = path.canonicalize().ok()?;
    let sweep = path
        .ancestors()
        .find(|above| above.join(MANIFEST).is_file())?;
    let runs = Manifest::read(sweep).ok()??.runs;
    (runs.iter().any(|run| sweep.join(&run.folder) == path)).then(|| sweep.to_owned())
}
