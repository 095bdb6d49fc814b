//! Brings a data set's folder to the point where every file is there and verified.

use std::fs::{self, File, TryLockError};
use std::path::{Path, PathBuf};

use ureq::http::Uri;

use super::transfer::Transfer;
use super::verify::{Verdict, verify};
use super::{Checksum, DownloadError, Entry, Progress, RemoteFile, Request, http};

/// A file that is in its place.
#[derive(Clone, Debug)]
pub struct Stored {
    /// Where it lies.
    pub path: PathBuf,
    /// Its length.
    pub bytes: u64,
    /// Whether it was fetched now, rather than found.
    pub downloaded: bool,
    /// Whether it has the published checksum. If not, it was found to be a whole archive.
    pub checksum_matches: bool,
}

/// Fetches the files of `entry` that are missing, and verifies them all.
pub fn get(entry: &Entry, request: Request) -> Result<Vec<Stored>, DownloadError> {
    let folder = request.home.join(entry.name);
    let addresses =
        (0..entry.files.len()).map(|index| address(entry, index, request.mirror, &folder));
    let addresses = addresses.collect::<Result<Vec<_>, _>>()?;
    // A complete folder is only read, so it may be shared and read-only.
    let _lock = match entry.is_present(request.home) {
        true => None,
        false => Some(lock(&folder, request.progress)?),
    };
    let (mut stored, mut missing) = (Vec::new(), Vec::new());
    for (file, address) in entry.files.iter().zip(addresses) {
        if let Some(path) = entry.locate(file, request.home) {
            let verdict = verify(&path, file, request.progress)?;
            stored.push(accept(path, verdict, false, request.progress)?);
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
            let verdict = fetch(&transfer, file, request.progress).inspect_err(|error| {
                if matches!(error, DownloadError::Interrupted) && transfer.part().exists() {
                    request.progress.note(&format!(
                        "'{}' is kept, and the same command goes on from there",
                        transfer.part().display()
                    ));
                }
            })?;
            stored.push(accept(transfer.path, verdict, true, request.progress)?);
        }
    }
    match missing.is_empty() {
        true => Ok(stored),
        false => Err(DownloadError::NeedsBrowser {
            name: entry.name,
            home_page: entry.home_page,
            files: missing,
            folder,
        }),
    }
}

fn address(
    entry: &Entry,
    index: usize,
    mirror: Option<&str>,
    folder: &Path,
) -> Result<Uri, DownloadError> {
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
    parsed.ok_or_else(|| DownloadError::BadMirror {
        address: http::shown(mirror.unwrap_or(&address)),
        folder: folder.to_owned(),
    })
}

fn lock(folder: &Path, progress: &dyn Progress) -> Result<File, DownloadError> {
    fs::create_dir_all(folder).map_err(DownloadError::disk(folder))?;
    let path = folder.join(".lock");
    let lock = File::options()
        .create(true)
        .append(true)
        .read(true)
        .open(&path);
    let lock = lock.map_err(DownloadError::disk(&path))?;
    match lock.try_lock() {
        Ok(()) => {}
        Err(TryLockError::WouldBlock) => {
            return Err(DownloadError::Locked {
                folder: folder.to_owned(),
            });
        }
        // Some cluster file systems have no locks, and a collision would still fail verification.
        Err(TryLockError::Error(cause)) => progress.warning(&format!(
            "cannot lock '{}' ({cause}), so run only one download of it at a time",
            folder.display()
        )),
    }
    Ok(lock)
}

/// Gives the file its name only once it has passed.
fn fetch(
    transfer: &Transfer,
    file: &RemoteFile,
    progress: &dyn Progress,
) -> Result<Verdict, DownloadError> {
    progress.note(&format!("downloading {}", transfer.shown()));
    let mut may_repeat = true;
    loop {
        let joined = transfer.run()?;
        let flaw = match verify(&transfer.part(), file, progress)? {
            Verdict::Wrong(flaw) => flaw,
            verdict => return transfer.finish(Some(&transfer.path)).map(|()| verdict),
        };
        // With no checksum to rely on, hours of download are not thrown away on our word alone.
        let aside = matches!(file.checksum, Checksum::EarlierMd5(_) | Checksum::Unknown)
            .then(|| transfer.path.with_added_extension("rejected"));
        transfer.finish(aside.as_deref())?;
        if aside.is_some() || !(joined && may_repeat) {
            return Err(transfer.wrong_reply(flaw, aside));
        }
        progress.note(&format!("the resumed file {flaw}; starting afresh"));
        may_repeat = false;
    }
}

fn accept(
    path: PathBuf,
    verdict: Verdict,
    downloaded: bool,
    progress: &dyn Progress,
) -> Result<Stored, DownloadError> {
    let checksum_matches = matches!(verdict, Verdict::Exact);
    match verdict {
        Verdict::Wrong(flaw) => return Err(DownloadError::WrongFile { path, flaw }),
        Verdict::Whole { doubt: Some(doubt) } => progress.warning(&format!(
            "'{}' {doubt}. It is a whole archive, so it is kept; the publisher may have repacked it",
            path.display()
        )),
        Verdict::Whole { doubt: None } | Verdict::Exact => {}
    }
    let bytes = fs::metadata(&path)
        .map_err(DownloadError::disk(&path))?
        .len();
    Ok(Stored {
        path,
        bytes,
        downloaded,
        checksum_matches,
    })
}
