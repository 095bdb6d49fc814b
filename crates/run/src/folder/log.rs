//! `log.jsonl` and the TensorBoard events that mirror it.

use std::fs::{self, File};
use std::io::{ErrorKind, Write};
use std::path::{Path, PathBuf};
use std::time::{SystemTime, UNIX_EPOCH};

use serde::{Deserialize, Serialize};
use unbraid_core::run_files::LOG;
use unbraid_core::{Error, Result, files};
use unbraid_report::Curve;

use super::{Folder, tensorboard};
use crate::Losses;

/// The mean losses of the steps since the line before.
#[derive(Serialize, Deserialize)]
pub struct Line {
    /// The steps taken so far.
    pub step: u64,
    /// Seconds since 1970.
    pub time: f64,
    /// The mean of each term.
    #[serde(flatten)]
    pub losses: Losses,
}

impl Line {
    fn to_events(&self) -> Vec<u8> {
        tensorboard::scalars(self.step, self.time, &self.losses)
    }

    fn to_json(&self) -> Vec<u8> {
        let mut bytes = serde_json::to_vec(self).expect("a line is plain data");
        bytes.push(b'\n');
        bytes
    }
}

/// The lines up to `step`. A line that a crash cut short is passed over.
pub fn read(run: &Path, step: u64) -> Result<Vec<Line>> {
    let path = run.join(LOG);
    let bytes = match fs::read(&path) {
        Err(cause) if cause.kind() == ErrorKind::NotFound => Vec::new(),
        bytes => bytes.map_err(Error::reading(&path))?,
    };
    let lines = bytes
        .split(|&byte| byte == b'\n')
        .filter_map(|line| serde_json::from_slice(line).ok());
    Ok(lines.filter(|line: &Line| line.step <= step).collect())
}

/// Both logs, open for appending.
pub(crate) struct Log {
    lines: Appender,
    events: Appender,
}

impl Log {
    /// Starts after `step`. Later lines are dropped, since those steps will be taken again.
    pub fn open(folder: &Folder, step: u64) -> Result<Self> {
        let kept = read(folder.path(), step)?;
        let path = folder.file(LOG);
        files::write(
            &path,
            &kept.iter().flat_map(Line::to_json).collect::<Vec<u8>>(),
        )?;
        let lines = Appender::open(path)?;

        // A TensorBoard that is watching notices a new file, but not a shortened one.
        folder.remove(tensorboard::is_ours)?;
        let mut events = Appender::open(folder.file(&tensorboard::file_name(now())))?;
        let mut bytes = tensorboard::header(now());
        bytes.extend(kept.iter().flat_map(Line::to_events));
        events.append(&bytes)?;
        Ok(Self { lines, events })
    }

    pub fn append(&mut self, step: u64, losses: Losses) -> Result<()> {
        let time = now();
        let line = Line { step, time, losses };
        self.lines.append(&line.to_json())?;
        self.events.append(&line.to_events())
    }

    /// Puts the lines on the disk, so that a checkpoint never outlives them.
    pub fn sync(&self) -> Result<()> {
        self.lines
            .file
            .sync_data()
            .map_err(Error::writing(&self.lines.path))
    }
}

struct Appender {
    path: PathBuf,
    file: File,
}

impl Appender {
    fn open(path: PathBuf) -> Result<Self> {
        let file = File::options().create(true).append(true).open(&path);
        let file = file.map_err(Error::writing(&path))?;
        Ok(Self { path, file })
    }

    fn append(&mut self, bytes: &[u8]) -> Result<()> {
        self.file
            .write_all(bytes)
            .map_err(Error::writing(&self.path))
    }
}

fn now() -> f64 {
    let since = SystemTime::now()
        .duration_since(UNIX_EPOCH)
        .unwrap_or_default();
    since.as_micros() as f64 / 1e6
}

/// Each term of the first line, by step.
pub fn curves(lines: &[Line]) -> Vec<Curve> {
    let names = lines
        .first()
        .into_iter()
        .flat_map(|line| line.losses.iter());
    let curve = |(name, _): (&str, f64)| Curve {
        name: name.into(),
        points: lines
            .iter()
            .filter_map(|line| Some((line.step, line.losses.get(name)?)))
            .collect(),
        last: None,
    };
    names.map(curve).collect()
}
