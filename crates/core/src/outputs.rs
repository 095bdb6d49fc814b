//! Keeps a command's output from overwriting its inputs or the files of a run.

use std::path::Path;

use crate::files::{file_of, format_of};
use crate::run_files::is_own_file;
use crate::{Context, Error, Result};

/// Refuses an output that would replace one of the `sources`, a file in a folder of them, or a file
/// that belongs to a run or a fit.
pub fn protect<'a>(out: &Path, sources: impl IntoIterator<Item = &'a str>) -> Result<()> {
    let Ok(target) = out.canonicalize() else {
        return Ok(());
    };
    let holds = |path: &Path| path == target || (target.is_file() && target.starts_with(path));
    let mut files = sources.into_iter().filter_map(file_of);
    if files.any(|file| {
        Path::new(file)
            .canonicalize()
            .is_ok_and(|path| holds(&path))
    }) {
        return Err(Error::Setting(format!(
            "writing '{}' would replace the input, or a file in its folder; choose another name",
            target.display()
        )));
    }
    if is_own_file(&target) {
        return Err(Error::Setting(format!(
            "'{}' is one of the files of a run or a fit, and is never replaced; choose another name",
            out.display()
        )));
    }
    Ok(())
}

/// Refuses to overwrite an existing `side` file with different `bytes`. A side file is written next
/// to `out`, so the user never named it.
pub fn protect_side_file(side: &Path, bytes: &[u8], out: &Path) -> Result<()> {
    let is_same = || std::fs::read(side).is_ok_and(|old| old == bytes);
    match side.symlink_metadata().is_ok() && !is_same() {
        true => Err(Error::Setting(format!(
            "'{}' goes with '{}' and already exists, but only the file that --out names is \
             replaced; remove it, or choose another name",
            side.display(),
            out.display()
        ))),
        false => Ok(()),
    }
}

/// Notes that `out` is about to be replaced. It is for outputs such as CSV files, where a mistyped
/// name could be that of the user's own table.
pub fn tell_of_replacing(out: &Path, context: &Context) {
    if out.is_file() {
        (context.monitor).note(&format!("replacing '{}'", out.display()));
    }
}

/// Requires the suffix `.html`, so that a page cannot overwrite a table. The command line checks
/// this before any slow work.
pub fn check_page_name(path: &Path) -> Result<()> {
    format_of(path, &[("html", ()), ("htm", ())])?;
    protect(path, [])
}
