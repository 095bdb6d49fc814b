//! `log.jsonl` and the TensorBoard events that mirror it.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{self, ErrorKind, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};
use std::time::{SystemTime, UNIX_EPOCH};

use serde::{Deserialize, Serialize};
use unbraid_core::run_files::LOG;
use unbraid_core::{Error, Result, files};
use unbraid_report::Curve;

use super::{Folder, tensorboard};
use crate::Losses;

/// The final losses are means over this many steps, as in the summary of training.
const FINAL_STEPS: u64 = 100;

/// How much of the log's end is read for the final losses. It holds those steps several times over.
const TAIL_BYTES: u64 = 16 << 10;

/// One line of the log: the mean losses over the steps since the previous line.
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

/// Each term's mean over the last steps. A long run's log has megabytes, so only its tail is read.
pub fn final_losses(log: &Path) -> io::Result<BTreeMap<String, f64>> {
    let mut file = match File::open(log) {
        Err(cause) if cause.kind() == ErrorKind::NotFound => return Ok(BTreeMap::new()),
        file => file?,
    };
    let mut tail = Vec::new();
    file.seek(SeekFrom::Start(
        file.metadata()?.len().saturating_sub(TAIL_BYTES),
    ))?;
    file.take(TAIL_BYTES).read_to_end(&mut tail)?;
    let lines = tail.rsplit(|&byte| byte == b'\n');
    let lines = Vec::from_iter(lines.filter_map(|line| serde_json::from_slice(line).ok()));
    Ok(final_means(lines.iter()))
}

/// Each term's mean over the last steps. `lines` must be in reverse order, newest first.
pub(crate) fn final_means<'a>(lines: impl Iterator<Item = &'a Line>) -> BTreeMap<String, f64> {
    let mut lines = lines.peekable();
    let start = lines
        .peek()
        .map_or(0, |last| last.step.saturating_sub(FINAL_STEPS));
    let mut sums: BTreeMap<String, [f64; 2]> = BTreeMap::new();
    while let Some(line) = lines.next_if(|line| line.step > start) {
        // Weight each line by the steps that it covers, since a run's last line may cover fewer.
        let since = lines.peek().map_or(start, |before| before.step.max(start));
        let steps = line.step.saturating_sub(since) as f64;
        for (name, value) in line.losses.iter() {
            let [sum, count] = sums.entry(name.to_owned()).or_default();
            (*sum, *count) = (*sum + steps * value, *count + steps);
        }
    }
    let means = sums
        .into_iter()
        .map(|(name, [sum, count])| (name, sum / count));
    means.collect()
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

        // Start a new event file, because a running TensorBoard would not notice that the old one
        // was shortened.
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

    /// Syncs the log to disk, so that after a crash it is never behind the checkpoint.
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

/// A curve for each loss term that the first line has.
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_final_loss_weighs_each_line_by_its_steps() {
        let line = |(step, kl)| Line {
            step,
            time: 0.0,
            losses: Losses::new(&[("kl", kl)]),
        };
        let lines = [(175, 1.0), (150, 2.0), (100, 4.0), (50, 9.0)].map(line);
        let expected = (25.0 * 4.0 + 50.0 * 2.0 + 25.0 * 1.0) / 100.0;
        assert_eq!(final_means(lines.iter())["kl"], expected);
    }
}
