//! How a long call runs: its threads, its device, its progress monitor and how it reads tables.

use std::any::Any;
use std::collections::BTreeMap;
use std::str::FromStr;
use std::sync::Arc;

use crate::routine::is_routine;
use crate::{Error, Monitor, Result, Silent, Stage};

/// More threads than this only slow the work down, and may exceed the system's limit.
const MAX_THREADS: usize = 1024;

/// The device that trains a model. Everything else, such as encoding and scoring, runs on the CPU.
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
                "the device must be cpu, or gpu for a graphics card of any maker, not '{name}'"
            ))),
        }
    }
}

/// A table in memory, which [`Context::add_table`] takes. `Frame` is the one such type.
pub trait MemoryTable {
    /// Erases the table's type, because this crate cannot depend on the crate that defines `Frame`.
    #[doc(hidden)]
    fn erase(self) -> Arc<dyn Any + Send + Sync>;
}

/// What a call runs with. By default it uses every core and reports nothing.
#[derive(Clone)]
#[non_exhaustive]
pub struct Context {
    /// The number of threads. Results do not depend on it.
    pub threads: Option<usize>,
    /// The device to train on. It is not stored with a run, which may be resumed on another.
    pub device: Device,
    /// Receives notes, warnings and progress, and can cancel the call.
    pub monitor: Arc<dyn Monitor>,
    /// The encoding of text files, such as `windows-1252`. The default is UTF-8.
    pub encoding: Option<String>,
    /// The tables in memory, by name.
    #[doc(hidden)]
    pub tables: BTreeMap<String, Arc<dyn Any + Send + Sync>>,
}

impl Default for Context {
    fn default() -> Self {
        Self {
            threads: None,
            device: Device::Cpu,
            monitor: Arc::new(Silent),
            encoding: None,
            tables: BTreeMap::new(),
        }
    }
}

impl Context {
    /// Registers a table in memory, so that `name` can be used wherever a file's path is expected.
    pub fn add_table(&mut self, name: &str, frame: impl MemoryTable) {
        self.tables.insert(name.to_owned(), frame.erase());
    }

    /// The same context, with a monitor that ignores everything.
    #[doc(hidden)]
    pub fn silent(&self) -> Self {
        Self {
            monitor: Arc::new(Silent),
            ..self.clone()
        }
    }

    /// Runs `work` inside a new thread pool. If it ran outside the pool, every kernel would have to
    /// wake the workers. Rayon's global pool is not used, because it does not survive a fork.
    #[doc(hidden)]
    pub fn install<T: Send>(&self, work: impl FnOnce() -> Result<T> + Send) -> Result<T> {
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
        pool.install(work)
    }

    /// Sends each note to the monitor, as a detail if it is routine.
    #[doc(hidden)]
    pub fn notes(&self, notes: impl IntoIterator<Item = impl AsRef<str>>) {
        for note in notes {
            match is_routine(note.as_ref()) {
                true => self.monitor.detail(note.as_ref()),
                false => self.monitor.note(note.as_ref()),
            }
        }
    }

    /// Sends each warning to the monitor.
    #[doc(hidden)]
    pub fn warnings(&self, warnings: impl IntoIterator<Item = impl AsRef<str>>) {
        (warnings.into_iter()).for_each(|warning| self.monitor.warning(warning.as_ref()));
    }

    /// Runs `work`, and tells the monitor when this stage begins and ends.
    #[doc(hidden)]
    pub fn stage<T>(&self, stage: Stage, done: u64, total: u64, work: impl FnOnce() -> T) -> T {
        self.monitor.begin(stage, done, total);
        let result = work();
        self.monitor.end();
        result
    }

    /// Reports progress, and fails if the monitor asks to stop. Use it only in stages that have
    /// nothing to save on interruption.
    #[doc(hidden)]
    pub fn advance(&self, done: u64) -> Result<()> {
        self.monitor.advance(done, &[]);
        self.check_interrupt()
    }

    /// Fails if the monitor asks to stop.
    #[doc(hidden)]
    pub fn check_interrupt(&self) -> Result<()> {
        match self.monitor.interrupted() {
            true => Err(Error::Interrupted { saved: None }),
            false => Ok(()),
        }
    }
}
