//! How a long call runs: its threads and device, who hears of its progress, and how it reads tables.

use std::fmt;
use std::str::FromStr;
use std::sync::Arc;

use unbraid_table::{Encoding, Frames, TableOptions};

use crate::{Error, Frame, Result};

/// More threads than this only slow the work down, and may exhaust the system's.
const MAX_THREADS: usize = 1024;

/// A part of a long call.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Stage {
    /// Timing a few steps, to turn a budget into a number of them.
    Measuring,
    /// Training several initial weights briefly, to go on with the best.
    Starting,
    /// Taking steps. An interruption now is answered with a checkpoint.
    Training,
    /// Taking the steps of all of a sweep's runs. An interruption is answered with their checkpoints.
    Sweeping,
    /// Turning samples into codes.
    Encoding,
    /// Turning codes into samples.
    Decoding,
    /// Reading images into the cache. The total is 0 while it is unknown.
    Converting,
    /// Writing images.
    Writing,
    /// Computing metrics.
    Scoring,
    /// Finding the transport plans of a gap.
    Matching,
    /// Fetching a file. The units are bytes, and the total is 0 if the server does not give it.
    Downloading,
    /// Reading a file to check it. The units are bytes.
    Verifying,
}

impl fmt::Display for Stage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Measuring => "measuring speed",
            Self::Starting => "trying starts",
            Self::Training => "training",
            Self::Sweeping => "sweeping",
            Self::Encoding => "encoding",
            Self::Decoding => "decoding",
            Self::Converting => "converting",
            Self::Writing => "writing",
            Self::Scoring => "scoring",
            Self::Matching => "matching",
            Self::Downloading => "downloading",
            Self::Verifying => "verifying",
        })
    }
}

/// Hears how a call is going, and can stop it. Every method does nothing by default.
#[allow(unused_variables)]
pub trait Monitor: Send + Sync {
    /// Something that was inferred or decided.
    fn note(&self, text: &str) {}

    /// A reason to doubt a result.
    fn warning(&self, text: &str) {}

    /// A stage starts, with `done` of its `total` units behind it. Stages do not nest.
    fn begin(&self, stage: Stage, done: u64, total: u64) {}

    /// The stage has `done` units behind it. While training, `losses` are those of the last step.
    fn advance(&self, done: u64, losses: &[(&str, f64)]) {}

    /// The stage is over, whether or not it succeeded.
    fn end(&self) {}

    /// Polled often. On `true` the call saves what it can and returns [`Error::Interrupted`].
    fn interrupted(&self) -> bool {
        false
    }
}

struct Silent;

impl Monitor for Silent {}

/// Where a method takes its steps. All else, such as encoding and scoring, runs on the CPU.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Device {
    /// `cpu`
    #[default]
    Cpu,
    /// `gpu`: the fastest graphics adapter. It needs the cargo feature `gpu`.
    Gpu,
}

impl FromStr for Device {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        match name.to_lowercase().as_str() {
            "cpu" => Ok(Self::Cpu),
            "gpu" => Ok(Self::Gpu),
            _ => Err(Error::Setting(format!(
                "the device is cpu, or gpu for a card of any maker, not '{name}'"
            ))),
        }
    }
}

/// What a call runs with. By default it uses every core and reports nothing.
#[derive(Clone)]
#[non_exhaustive]
pub struct Context {
    /// The number of threads. Results do not depend on it.
    pub threads: Option<usize>,
    /// Where to train. It is not stored with a run, which may go on elsewhere.
    pub device: Device,
    /// Who hears of notes, warnings and progress.
    pub monitor: Arc<dyn Monitor>,
    /// The encoding of text files, such as `windows-1252`. The default is UTF-8.
    pub encoding: Option<String>,
    pub(crate) frames: Frames,
}

impl Default for Context {
    fn default() -> Self {
        Self {
            threads: None,
            device: Device::Cpu,
            monitor: Arc::new(Silent),
            encoding: None,
            frames: Frames::default(),
        }
    }
}

/// The encoding that a user has named, or else UTF-8.
pub(crate) fn encoding(name: Option<&str>) -> Result<Encoding> {
    let named = name.map(str::parse::<Encoding>).transpose();
    Ok(named
        .map_err(|error| Error::Setting(error.to_string()))?
        .unwrap_or_default())
}

impl Context {
    /// Lets a source give `name` in place of a file's path.
    pub fn add_table(&mut self, name: &str, frame: Frame) {
        self.frames.insert(name, frame.0);
    }

    /// How tables are read if the call makes no other choice.
    pub(crate) fn table_options(&self) -> Result<TableOptions> {
        Ok(TableOptions {
            encoding: encoding(self.encoding.as_deref())?,
            frames: self.frames.clone(),
            ..TableOptions::default()
        })
    }

    /// Runs a reader of tables. The monitor hears of the `notes` that it adds, even if it fails.
    pub(crate) fn read<T>(
        &self,
        notes: &mut Vec<String>,
        reader: impl FnOnce(&mut Vec<String>) -> std::result::Result<T, unbraid_table::Error>,
    ) -> Result<T> {
        let earlier = notes.len();
        let read = reader(notes);
        notes[earlier..]
            .iter()
            .for_each(|note| self.monitor.note(note));
        read.map_err(Error::table)
    }

    /// Reads codes for a model. It knows their width, so a few rows are no sign of a transposed table.
    pub(crate) fn read_codes(&self, source: &str) -> Result<unbraid_table::Codes> {
        let options = self.table_options()?;
        self.read(&mut Vec::new(), |notes| {
            let read = unbraid_table::read_codes(source, &options, notes);
            notes.retain(|note| !note.contains("more columns than rows"));
            read
        })
    }

    /// The same context, with a monitor that hears nothing.
    pub(crate) fn silent(&self) -> Self {
        Self {
            monitor: Arc::new(Silent),
            ..self.clone()
        }
    }

    /// Runs `work` inside a pool of its own: from outside, each kernel would have to wake the
    /// pool, and a global pool does not survive a fork.
    pub(crate) fn install<T: Send>(&self, work: impl FnOnce() -> Result<T> + Send) -> Result<T> {
        if let Some(threads) = self.threads.filter(|n| !(1..=MAX_THREADS).contains(n)) {
            return Err(Error::Setting(format!(
                "the number of threads must be from 1 to {MAX_THREADS}, not {threads}; \
                 leave it out to use every core"
            )));
        }
        let pool = rayon::ThreadPoolBuilder::new()
            .num_threads(self.threads.unwrap_or(0))
            .build()
            .map_err(|cause| {
                Error::Resources(format!(
                    "cannot start threads: {cause}; try fewer --threads"
                ))
            })?;
        let result = pool.install(work);
        #[cfg(feature = "train")]
        unbraid_learn::Buffer::release_idle();
        result
    }

    /// Runs `work` as one stage.
    pub(crate) fn stage<T>(
        &self,
        stage: Stage,
        done: u64,
        total: u64,
        work: impl FnOnce() -> T,
    ) -> T {
        self.monitor.begin(stage, done, total);
        let result = work();
        self.monitor.end();
        result
    }

    /// Reports progress in a stage that has nothing to save.
    pub(crate) fn advance(&self, done: u64) -> Result<()> {
        self.monitor.advance(done, &[]);
        match self.monitor.interrupted() {
            true => Err(Error::Interrupted { saved: None }),
            false => Ok(()),
        }
    }
}
