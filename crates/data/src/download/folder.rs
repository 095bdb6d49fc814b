//! Fetches the files that a data set's folder lacks, and verifies them all.

use std::fs;
use std::path::{Path, PathBuf};

use serde::Serialize;
use unbraid_core::files::lossy;
use unbraid_core::{Context, Error, Lock, Result};
use ureq::http::Uri;

use super::entry::{Checksum, PublishedSet};
use super::http;
use super::transfer::{Request, Transfer};
use super::verify::{Verification, disk_failure, verify};

/// A verified file of a data set.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct DownloadedFile {
    /// Where it lies.
    #[serde(serialize_with = "lossy")]
    pub path: PathBuf,
    /// Its length in bytes.
    pub bytes: u64,
    /// Whether this call fetched it, rather than found it.
    pub downloaded: bool,
    /// Whether it has a published checksum. If not, it was read through and is a whole archive.
    pub checksum_matches: bool,
}

/// Fetches the files of `entry` that are missing, and verifies them all.
pub fn get(entry: &PublishedSet, request: Request) -> Result<Vec<DownloadedFile>> {
    let (folder, context) = (request.home.join(entry.name), request.context);
    let addresses =
        (0..entry.files.len()).map(|index| address(entry, index, request.mirror, &folder));
    let addresses = addresses.collect::<Result<Vec<_>, _>>()?;
    // A complete folder is only read, so it may be shared and read-only.
    let _lock = match entry.is_present(request.home) {
        true => None,
        false => Some(Lock::new(&folder, context).map_err(|error| match error {
            Error::Write { path, cause } => disk_failure(&path)(cause),
            error => error,
        })?),
    };
    let (mut stored, mut missing) = (Vec::new(), Vec::new());
    for (file, address) in entry.files.iter().zip(addresses) {
        if let Some(path) = entry.locate(file, request.home) {
            let verdict = verify(&path, file, context)?;
            stored.push(accept(path, verdict, false, context)?);
        } else if entry.needs_browser() && request.mirror.is_none() {
            missing.push((file.name, address.to_string()));
        } else {
            let path = folder.join(file.name);
            let transfer = Transfer {
                file,
                address,
                path,
                request,
            };
            let verdict = fetch(&transfer).inspect_err(|error| {
                if matches!(error, Error::Interrupted { .. }) && transfer.part().exists() {
                    context.monitor.note(&format!(
                        "'{}' is kept, and the same command goes on from there",
                        transfer.part().display()
                    ));
                }
            })?;
            stored.push(accept(transfer.path, verdict, true, context)?);
        }
    }
    if missing.is_empty() {
        return Ok(stored);
    }
    let (name, page) = (entry.name, entry.home_page);
    let links = missing
        .iter()
        .map(|(file, from)| format!("  {file} from {from}\n"));
    let fallback = match missing.iter().all(|(_, from)| from == page) {
        true => String::new(),
        false => format!(". If a link has died, look at {page}"),
    };
    Err(Error::Data(format!(
        "'{name}' is on Google Drive, which needs a browser. Fetch\n{}into the folder '{}', \
         without unpacking, then run `unbraid data get {name}` again to verify{fallback}",
        String::from_iter(links),
        folder.display()
    )))
}

fn address(entry: &PublishedSet, index: usize, mirror: Option<&str>, folder: &Path) -> Result<Uri> {
    let address = match mirror {
        Some(mirror) => format!(
            "{}/{}",
            mirror.trim_end_matches('/'),
            entry.files[index].name
        ),
        None => entry.address(index),
    };
    let is_folder = !mirror.is_some_and(|mirror| mirror.contains(['?', '#']));
    let parsed = http::parse(&address).filter(|_| is_folder);
    parsed.ok_or_else(|| {
        Error::Setting(format!(
            "the mirror '{}' is not the address of a folder, such as https://example.org/data/; \
             to use files on a disk, copy them into '{}'",
            http::shown(mirror.unwrap_or(&address)),
            folder.display()
        ))
    })
}

/// Downloads one file. It gets its final name only after it has passed verification.
fn fetch(transfer: &Transfer) -> Result<Verification> {
    let (file, context) = (transfer.file, transfer.request.context);
    context
        .monitor
        .status(&format!("downloading {}", transfer.shown()));
    let mut may_repeat = true;
    loop {
        let joined = transfer.run()?;
        let flaw = match verify(&transfer.part(), file, context)? {
            Verification::Wrong(flaw) => flaw,
            verdict => return transfer.finish(Some(&transfer.path)).map(|()| verdict),
        };
        // Without a reliable checksum the check may be wrong, so the download is kept aside.
        let aside = matches!(file.checksum, Checksum::EarlierMd5(_) | Checksum::Unknown)
            .then(|| transfer.path.with_added_extension("rejected"));
        transfer.finish(aside.as_deref())?;
        if aside.is_some() || !(joined && may_repeat) {
            return Err(transfer.wrong_reply(flaw, aside));
        }
        context
            .monitor
            .note(&format!("the resumed file {flaw}; starting afresh"));
        may_repeat = false;
    }
}

fn accept(
    path: PathBuf,
    verdict: Verification,
    downloaded: bool,
    context: &Context,
) -> Result<DownloadedFile> {
    let checksum_matches = matches!(verdict, Verification::Exact);
    match verdict {
        // The file may be the user's only copy.
        Verification::Wrong(flaw) => return Err(Error::Data(format!(
                "'{}' {flaw}. It was left as it is; move or delete it and run the command again or, \
                 to use it all the same, give its path as the data", path.display()))),
        Verification::Whole { doubt: Some(doubt) } => context.monitor.warning(&format!(
            "'{}' {doubt}. It is a whole archive, so it is kept; the publisher may have repacked it",
            path.display()
        )),
        Verification::Whole { doubt: None } | Verification::Exact => {}
    }
    let bytes = fs::metadata(&path).map_err(disk_failure(&path))?.len();
    Ok(DownloadedFile {
        path,
        bytes,
        downloaded,
        checksum_matches,
    })
}
