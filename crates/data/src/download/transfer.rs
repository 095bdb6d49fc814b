//! Downloads into `FILE.part`, resuming from the bytes that it already holds.

use std::fs::{self, File};
use std::io::{self, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};
use std::thread;
use std::time::{Duration, Instant, SystemTime};

use unbraid_core::{Context, Error, Result, Stage};
use ureq::Proxy;
use ureq::http::Uri;

use super::entry::RemoteFile;
use super::http::{POLL, Reply, Stop, shown};
use super::verify::{HEAD_BYTES, disk_failure, impostor, wrong_length};

/// The most attempts in a row that may fail without bringing new bytes.
const ATTEMPTS: u32 = 4;
/// The same limit for a rate-limiting server. Its waits add up to more than five minutes.
const ATTEMPTS_WHEN_BUSY: u32 = 10;
/// The longest wait that a server may ask for.
const LONGEST_WAIT: Duration = Duration::from_secs(15 * 60);

/// Where files come from and where they go.
#[derive(Clone, Copy)]
pub struct Request<'a> {
    /// The folder that holds a folder for each data set.
    pub home: &'a Path,
    /// The address of a folder with the same file names, to use in place of the publisher's.
    pub mirror: Option<&'a str>,
    /// The proxy to go through, such as that of [`Proxy::try_from_env`].
    pub proxy: Option<&'a Proxy>,
    /// The wait before the first retry. Each further one is twice as long.
    pub pause: Duration,
    /// Its monitor gets the progress, and may interrupt the download.
    pub context: &'a Context,
}

pub(super) struct Transfer<'a> {
    pub file: &'a RemoteFile,
    pub address: Uri,
    /// Where the file belongs once it is verified.
    pub path: PathBuf,
    pub request: Request<'a>,
}

impl Transfer<'_> {
    pub fn part(&self) -> PathBuf {
        self.path.with_added_extension("part")
    }

    /// The file that records the partial download's address and its ETag or modification date.
    fn version_file(&self) -> PathBuf {
        self.path
            .with_file_name(format!(".{}.version", self.file.name))
    }

    pub fn shown(&self) -> String {
        shown(&self.address.to_string())
    }

    fn length(&self) -> u64 {
        fs::metadata(self.part()).map_or(0, |part| part.len())
    }

    /// Renames the partial download, or with `None` removes it.
    pub fn finish(&self, name: Option<&Path>) -> Result<()> {
        let part = self.part();
        match name {
            Some(name) => fs::rename(&part, name).map_err(disk_failure(name))?,
            None => fs::remove_file(&part).map_err(disk_failure(&part))?,
        }
        let _ = fs::remove_file(self.version_file());
        Ok(())
    }

    pub fn wrong_reply(&self, flaw: String, aside: Option<PathBuf>) -> Error {
        let fate = match aside {
            Some(aside) => format!("set aside as '{}'", aside.display()),
            None => "not kept".to_owned(),
        };
        Error::Download(format!(
            "what {} sent {flaw}, so it was {fate}. Try again later, name a mirror with --from, \
             or fetch the file in a browser and save it as '{}'",
            self.shown(),
            self.path.display()
        ))
    }

    /// Completes the partial download. Returns whether it was put together from several replies.
    pub fn run(&self) -> Result<bool> {
        let (mut furthest, mut failures, mut use_ranges) = (self.length(), 0, true);
        let reason = loop {
            let (reason, attempts, asked) = match self.attempt(&mut use_ranges) {
                Ok(joined) => return Ok(joined),
                Err(Stop::Local(error)) => return Err(error),
                Err(Stop::Wrong(flaw)) => return Err(self.wrong_reply(flaw, None)),
                Err(Stop::Refused(reason)) => break reason,
                Err(Stop::Busy(reason, Some(wait))) if wait > LONGEST_WAIT => {
                    let minutes = wait.as_secs().div_ceil(60);
                    break format!("{reason}, and asks for a wait of {minutes} minutes");
                }
                Err(Stop::Busy(reason, wait)) => (reason, ATTEMPTS_WHEN_BUSY, wait),
                Err(Stop::Retry(reason)) => (reason, ATTEMPTS, None),
            };
            failures = if self.length() > furthest {
                1
            } else {
                failures + 1
            };
            furthest = furthest.max(self.length());
            if failures >= attempts {
                break reason;
            }
            let wait = asked.unwrap_or(self.request.pause * (1 << (failures - 1)));
            let note = format!("{reason}; trying again in {} s", wait.as_secs_f64().ceil());
            self.request.context.monitor.note(&note);
            let until = Instant::now() + wait;
            while Instant::now() < until {
                self.request.context.check_interrupt()?;
                thread::sleep(POLL);
            }
        };
        let kept = match self.length() {
            0 => String::new(),
            kept => format!(
                "The {kept} bytes so far are kept, and the same command goes on from there. "
            ),
        };
        Err(Error::Download(format!(
            "cannot download {}: {reason}. {kept}Try again later, name a mirror with --from, \
             or fetch it some other way and save it as '{}'",
            self.shown(),
            self.path.display()
        )))
    }

    fn attempt(&self, use_ranges: &mut bool) -> Result<bool, Stop> {
        let size = self.file.size;
        // A bad range costs one fresh start, after which a cut can be resumed again.
        let resume = std::mem::replace(use_ranges, true);
        let held = Some(self.length()).filter(|&held| resume && held <= size.limit());
        let held = held.unwrap_or(0);
        if size.exact() == Some(held) {
            return Ok(true);
        }
        let mut headers = Vec::new();
        if held > 0 {
            headers.push(("Range", format!("bytes={held}-")));
            headers.extend(self.version().map(|version| ("If-Range", version)));
        }
        let Request { proxy, context, .. } = self.request;
        let reply = Reply::request(&self.address, headers, proxy, context)?;
        let range = reply.header("content-range").and_then(content_range);
        let status = reply.head.status();
        let (start, total) = match (status.as_u16(), range) {
            (200, _) => (
                0,
                reply.header("content-length").and_then(|n| n.parse().ok()),
            ),
            (206, Some((Some(start), total))) if start == held => (start, total),
            (416, Some((None, Some(total)))) if held > 0 && total == held => return Ok(true),
            (206 | 416, _) => {
                *use_ranges = false;
                return Err(Stop::Retry(
                    "the server did not send the range that was asked for".to_owned(),
                ));
            }
            (408 | 429 | 500.., _) => {
                let reason = format!("the server answered {status}");
                return Err(match reply.header("retry-after").and_then(retry_after) {
                    None if status != 429 => Stop::Retry(reason),
                    wait => Stop::Busy(reason, wait),
                });
            }
            _ => return Err(Stop::Refused(format!("the server answered {status}"))),
        };
        if start > 0 {
            context
                .monitor
                .status(&format!("going on from byte {start}"));
        }
        context.stage(
            Stage::Downloading,
            start,
            total.or(size.exact()).unwrap_or(0),
            || self.receive(&reply, start, total),
        )?;
        Ok(start > 0)
    }

    fn receive(&self, reply: &Reply, start: u64, total: Option<u64>) -> Result<(), Stop> {
        let (context, size, path) = (self.request.context, self.file.size, self.part());
        // The reply is checked before anything is overwritten, so a login page destroys no earlier
        // bytes.
        let (mut chunk, mut ended) = (Vec::new(), false);
        while start == 0 && chunk.len() < HEAD_BYTES && !ended {
            let more = reply.next(context)?;
            ended = more.is_empty();
            chunk.extend(more);
        }
        let flaw = if start == 0 { impostor(&chunk) } else { None };
        if let Some(flaw) = flaw.or_else(|| wrong_length(size, total?)) {
            return Err(Stop::Wrong(flaw));
        }

        // Not buffered, so that all that has arrived outlives a killed process.
        let part = match start {
            0 => File::create(&path),
            _ => File::options().write(true).open(&path),
        };
        let mut part = part.map_err(disk_failure(&path))?;
        // Where locks hold within one node only, another node may be writing the same file. Both
        // then put the same bytes in the same places, which appending would not.
        (part.seek(SeekFrom::Start(start))).map_err(disk_failure(&path))?;
        self.save_version(reply)
            .map_err(disk_failure(&self.version_file()))?;
        let mut done = start;
        loop {
            done += chunk.len() as u64;
            if done > size.limit() {
                drop(part);
                self.finish(None)?;
                return Err(Stop::Wrong(format!(
                    "is larger than the file can be, which is {} bytes",
                    size.limit()
                )));
            }
            part.write_all(&chunk).map_err(disk_failure(&path))?;
            context.monitor.advance(done, &[]);
            if ended {
                break;
            }
            chunk = reply.next(context)?;
            ended = chunk.is_empty();
        }
        if total.or(size.exact()).is_some_and(|total| done < total) {
            return Err(Stop::Retry("the reply ended early".to_owned()));
        }
        Ok(part.sync_all().map_err(disk_failure(&path))?)
    }

    /// The recorded ETag or date for `If-Range`. `None` for another address, whose tags would
    /// differ.
    fn version(&self) -> Option<String> {
        let text = fs::read_to_string(self.version_file()).ok()?;
        let (address, version) = text.split_once('\n')?;
        let is_header = !version.is_empty() && version.chars().all(|c| matches!(c, ' '..='~'));
        (is_header && address == self.shown()).then(|| version.to_owned())
    }

    fn save_version(&self, reply: &Reply) -> io::Result<()> {
        // If-Range may not carry a weak tag.
        let tag = reply.header("etag").filter(|tag| !tag.starts_with("W/"));
        let version = tag.or(reply.header("last-modified")).unwrap_or_default();
        fs::write(self.version_file(), format!("{}\n{version}", self.shown()))
    }
}

/// The wait that a `Retry-After` header asks for, in seconds or as a date.
fn retry_after(text: &str) -> Option<Duration> {
    if let Ok(seconds) = text.parse() {
        return Some(Duration::from_secs(seconds));
    }
    let date = httpdate::parse_http_date(text).ok()?;
    date.duration_since(SystemTime::now()).ok()
}

/// The first byte and the whole length in `bytes 5-9/10`. Either may be `*`.
fn content_range(text: &str) -> Option<(Option<u64>, Option<u64>)> {
    let (range, total) = text.strip_prefix("bytes ")?.split_once('/')?;
    let start = range
        .split_once('-')
        .and_then(|(start, _)| start.parse().ok());
    Some((start, total.parse().ok()))
}
