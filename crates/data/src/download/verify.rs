//! Checks that a file is the one that was published.

use std::fs::File;
use std::io::{self, BufReader, Read, Seek, SeekFrom};
use std::path::Path;

use flate2::read::MultiGzDecoder;
use md5::Md5;
use sha2::{Digest, Sha256};
use unbraid_core::text::printable;
use unbraid_core::{Context, Error, Result, Stage};
use unbraid_table::{FileKind, identify_bytes};
use zip::ZipArchive;

use super::entry::{Checksum, RemoteFile, Size};

/// Enough of a file to tell a web page or a pointer from data.
pub(super) const HEAD_BYTES: usize = 512;

pub(super) enum Verification {
    /// It has the published checksum.
    Exact,
    /// It is a whole archive, but no checksum confirms that it is the published one.
    Whole { doubt: Option<String> },
    /// It is not the file. The text completes "the file ...".
    Wrong(String),
}

/// Describes `head` if it starts a web page, a Git LFS pointer or an empty file in place of data.
pub(super) fn impostor(head: &[u8]) -> Option<String> {
    let format = identify_bytes(&head[..head.len().min(HEAD_BYTES)]);
    matches!(
        format,
        FileKind::WebPage | FileKind::LfsPointer | FileKind::Empty
    )
    .then(|| format!("is {}, not the data", format.description()))
}

/// Turns a failure to read or write a downloaded file into an error.
pub(super) fn disk_failure(path: &Path) -> impl FnOnce(io::Error) -> Error {
    move |cause| {
        Error::Download(format!(
            "cannot use '{}': {cause}; check the free space and permissions there, \
             or set UNBRAID_DATA to another folder",
            path.display()
        ))
    }
}

pub(super) fn wrong_length(size: Size, length: u64) -> Option<String> {
    if length > size.limit() {
        Some(format!(
            "is larger than the file can be: {length} bytes, against {}",
            size.limit()
        ))
    } else {
        let exact = size.exact().filter(|&exact| length < exact)?;
        Some(format!("is too short: {length} bytes, against {exact}"))
    }
}

pub(super) fn verify(path: &Path, file: &RemoteFile, context: &Context) -> Result<Verification> {
    let verdict = judge(path, file, context);
    context.check_interrupt()?;
    verdict.map_err(disk_failure(path))
}

fn judge(path: &Path, file: &RemoteFile, context: &Context) -> io::Result<Verification> {
    let mut head = Vec::new();
    let opened = File::open(path)?;
    let length = opened.metadata()?.len();
    opened.take(HEAD_BYTES as u64).read_to_end(&mut head)?;
    if let Some(flaw) = impostor(&head).or_else(|| wrong_length(file.size, length)) {
        return Ok(Verification::Wrong(flaw));
    }
    let compared = match file.checksum {
        Checksum::Md5(sum) | Checksum::EarlierMd5(sum) => {
            Some(("MD5", pass(path, context, digest::<Md5>)?, sum))
        }
        Checksum::Sha256(sum) => Some(("SHA-256", pass(path, context, digest::<Sha256>)?, sum)),
        Checksum::Unknown => None,
    };
    let doubt = match compared {
        Some((_, found, sum)) if found == sum => return Ok(Verification::Exact),
        Some((_, found, sum)) if matches!(file.checksum, Checksum::EarlierMd5(_)) => Some(format!(
            "has the MD5 {found}, not the {sum} that was recorded for an earlier host"
        )),
        Some((kind, found, sum)) => {
            return Ok(Verification::Wrong(format!(
                "has the wrong checksum: {kind} {found}, against {sum}"
            )));
        }
        None => None,
    };
    let is_gzip = file.name.ends_with(".gz");
    match pass(path, context, |from| read_archive(from, is_gzip)) {
        Ok(()) => Ok(Verification::Whole { doubt }),
        Err(cause) if cause.raw_os_error().is_some() => Err(cause),
        Err(cause) => Ok(Verification::Wrong(format!(
            "{}is not a whole {} archive ({})",
            doubt.map_or_else(String::new, |doubt| format!("{doubt}, and ")),
            if is_gzip { "gzip" } else { "zip" },
            printable(&cause.to_string())
        ))),
    }
}

/// Reads the file once with `read`, and reports that as a stage of its own.
fn pass<T>(
    path: &Path,
    context: &Context,
    read: impl FnOnce(Watched) -> io::Result<T>,
) -> io::Result<T> {
    let file = File::open(path)?;
    let length = file.metadata()?.len();
    let watched = Watched {
        file,
        done: 0,
        length,
        context,
    };
    context.stage(Stage::Verifying, 0, length, || read(watched))
}

fn digest<D: Digest>(mut from: Watched) -> io::Result<String> {
    let (mut hasher, mut buffer) = (D::new(), vec![0; 1 << 18]);
    while let length @ 1.. = from.read(&mut buffer)? {
        hasher.update(&buffer[..length]);
    }
    Ok(hasher
        .finalize()
        .iter()
        .map(|byte| format!("{byte:02x}"))
        .collect())
}

/// Reads an archive to its end, which checks the CRCs that it carries.
fn read_archive(from: Watched, is_gzip: bool) -> io::Result<()> {
    if is_gzip {
        return io::copy(&mut MultiGzDecoder::new(from), &mut io::sink()).map(drop);
    }
    let mut archive = ZipArchive::new(BufReader::new(from))?;
    for index in 0..archive.len() {
        io::copy(&mut archive.by_index(index)?, &mut io::sink())?;
    }
    Ok(())
}

/// A file that reports how much of it has been read, and fails once the user interrupts.
struct Watched<'a> {
    file: File,
    done: u64,
    length: u64,
    context: &'a Context,
}

impl Read for Watched<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.file.read(buffer)?;
        self.done += count as u64;
        let advanced = self.context.advance(self.done.min(self.length));
        advanced.map(|()| count).map_err(io::Error::other)
    }
}

impl Seek for Watched<'_> {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        self.file.seek(to)
    }
}
