//! Starts or resumes a run, as sweeps and `--or-resume` need.

use std::fs;
use std::path::Path;

use unbraid_core::run_files::{CONFIG, ERROR};
use unbraid_core::{Context, Error, Result, files};
use unbraid_learn::Seat;

use super::session::{carry_on, start};
use super::{Results, Summary};
use crate::config::Config;
use crate::config::keys::{DATA, FACTORS};
use crate::folder::Folder;

/// Starts the run in `path`, or resumes the one there, which must have the same settings.
///
/// A `seat` puts the run in a pack on a GPU. An error is also written to `error.txt` in the folder, since such runs are often unattended.
pub fn finish(
    path: &Path,
    mut config: Config,
    results: &Results,
    seat: Option<Seat>,
    context: &Context,
) -> Result<Summary> {
    let forget_error = || drop(fs::remove_file(path.join(ERROR)));
    let result = if path.join(CONFIG).exists() {
        let folder = Folder::lock(path, context)?;
        let mut stored = Config::read(&folder.file(CONFIG), context)
            .inspect_err(|error| record_error(path, error))?;
        config.follow_migration_of(&stored)?;
        config.check_same(&stored, path, "choose another --out")?;
        stored.custom = config.custom.clone();
        // The data may lie elsewhere on this machine. Its fingerprint must still match.
        for key in [DATA, FACTORS] {
            config
                .settings
                .text(key)
                .map(|source| stored.set(key, source))
                .transpose()?;
        }
        forget_error();
        carry_on(&folder, stored, results, seat, context)
    } else {
        Folder::create(path, context).and_then(|folder| {
            forget_error();
            start(folder, config, results, seat, context)
        })
    };
    result.inspect_err(|error| record_error(path, error))
}

/// Writes `error` to the run's `error.txt`. Divergence and interruption are skipped because
/// `status.json` records them, and a locked run because another process owns it.
pub fn record_error(path: &Path, error: &Error) {
    if !matches!(
        error,
        Error::Diverged { .. } | Error::Interrupted { .. } | Error::Locked { .. }
    ) {
        // On a full disk this fails too, and the first error is the one to report.
        let _ = files::write(&path.join(ERROR), (error.for_storing() + "\n").as_bytes());
    }
}
