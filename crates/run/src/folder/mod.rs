//! A run's folder: creating and locking it, and the files in it.

pub mod checkpoint;
pub mod log;
pub mod manifest;
pub(crate) mod model;
pub mod scores;
pub mod status;
mod tensorboard;
pub mod tensors;

use std::path::{Path, PathBuf};
use std::{fs, io};

use unbraid_core::files::{self, PARTIAL};
use unbraid_core::run_files::{
    CONFIG, FAIR_KIND, FLOW_NAMES, LOCK, LOG, MODEL, RECORDS, RESULTS, SKIPPED, STATUS,
};
use unbraid_core::text::typed;
use unbraid_core::{Context, Error, Lock, Result};

/// A run folder that no other process writes to while this value lives.
pub struct Folder {
    path: PathBuf,
    /// The folders that were created for it, innermost first.
    made: Vec<PathBuf>,
    _lock: Lock,
}

impl Folder {
    /// Creates and locks `path` for a new run. It may exist, but must hold no file that a run would
    /// replace.
    pub fn create(path: &Path, context: &Context) -> Result<Self> {
        if path.is_file() {
            return Err(Error::Setting(format!(
                "'{}' is a file; a run needs a folder, so choose another name with --out",
                path.display()
            )));
        }
        // If there is a lock file, try the lock first: "in use" is a clearer error than "already
        // exists".
        if !path.join(LOCK).exists() {
            refuse_to_replace(path)?;
        }
        let made = path
            .ancestors()
            .take_while(|folder| !folder.exists())
            .map(Path::to_owned)
            .collect();
        let folder = Self::lock(path, context)?;
        refuse_to_replace(path)?;
        Ok(Self { made, ..folder })
    }

    /// Creates and locks the first free folder of `stem`, `stem-2`, `stem-3` and so on.
    pub fn create_numbered(stem: &str, context: &Context) -> Result<Self> {
        let mut path = PathBuf::from(stem);
        for number in 2.. {
            match Self::create(&path, context) {
                Err(Error::RunExists { .. } | Error::Locked { .. }) => {}
                result => return result,
            }
            path = format!("{stem}-{number}").into();
        }
        unreachable!("there are fewer folders than numbers")
    }

    /// Locks an existing folder.
    pub fn lock(path: &Path, context: &Context) -> Result<Self> {
        let folder = Self {
            path: path.to_owned(),
            made: Vec::new(),
            _lock: Lock::new(path, context)?,
        };
        // Remove any temporary files that a killed process left behind.
        folder.remove(|name| {
            let ours = RECORDS
                .iter()
                .chain(&RESULTS)
                .any(|file| name.starts_with(&format!(".{file}.")));
            ours && name.ends_with(PARTIAL)
        })?;
        Ok(folder)
    }

    /// Where the folder is.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// The path of the file `name` in the folder.
    pub fn file(&self, name: &str) -> PathBuf {
        self.path.join(name)
    }

    /// Removes the scores and pictures of a model that is about to change.
    pub fn remove_results(&self) -> Result<()> {
        self.remove(|name| RESULTS.contains(&name))
    }

    /// Copies the model of `step`, with its log and results, to the subfolder `step-N`, which is
    /// then a run of its own. `config` gives the text of `config.toml` for a folder. Returns the
    /// subfolder.
    pub fn keep_model(&self, step: u64, config: impl Fn(&Path) -> String) -> Result<PathBuf> {
        let kept = self.file(&format!("step-{step}"));
        // The copy exists already if an earlier resume stopped before its first step.
        if !kept.join(MODEL).exists() {
            files::write_folder(&kept, |folder| {
                let names = [MODEL, STATUS, LOG, FLOW_NAMES].iter().chain(&RESULTS);
                for name in names.filter(|name| self.file(name).exists()) {
                    fs::copy(self.file(name), folder.join(name))?;
                }
                fs::write(folder.join(CONFIG), config(folder))
            })?;
        }
        Ok(kept)
    }

    /// Undoes [`Self::create`] for a run that could not start.
    pub fn discard(self) {
        // Errors are ignored here, so that the caller reports why the run could not start.
        let _ = self.remove(|name| {
            RECORDS.contains(&name) || [LOCK, SKIPPED].contains(&name) || tensorboard::is_ours(name)
        });
        drop(self._lock);
        for folder in self.made {
            let _ = fs::remove_dir(folder);
        }
    }

    fn remove(&self, unwanted: impl Fn(&str) -> bool) -> Result<()> {
        let remove = || -> io::Result<()> {
            for entry in fs::read_dir(&self.path)? {
                let entry = entry?;
                if entry.file_name().to_str().is_some_and(&unwanted) {
                    fs::remove_file(entry.path())?;
                }
            }
            Ok(())
        };
        remove().map_err(Error::writing(&self.path))
    }
}

fn refuse_to_replace(path: &Path) -> Result<()> {
    match RECORDS
        .iter()
        .chain(&RESULTS)
        .chain(&[SKIPPED])
        .find(|file| path.join(file).exists())
    {
        Some(&file) => Err(Error::RunExists {
            path: path.to_owned(),
            file: file.into(),
            command: if is_fair_fit(path) {
                "fair fit"
            } else {
                "train"
            },
        }),
        None => Ok(()),
    }
}

/// Whether the folder `path` holds a fair fit.
pub fn is_fair_fit(path: &Path) -> bool {
    let config = unbraid_core::settings::read_toml(&path.join(CONFIG));
    config.is_ok_and(|config| config.get("kind") == Some(&FAIR_KIND.into()))
}

fn run_inside(path: &Path) -> Option<PathBuf> {
    let inside = fs::read_dir(path).ok()?.flatten().map(|entry| entry.path());
    inside.filter(|run| run.join(MODEL).exists()).min()
}

/// The path of the file `name` in the run at `path`. If it is missing, the error explains what the
/// folder is instead.
pub fn require(path: &Path, name: &str) -> Result<PathBuf> {
    let file = path.join(name);
    let reason = match file.try_exists() {
        _ if is_fair_fit(path) => "it holds a fair fit, which `unbraid fair` takes".into(),
        Ok(true) => return Ok(file),
        _ if path.is_file() => "it is a file; give the folder that `unbraid train` made".into(),
        Err(cause) => return Err(Error::reading(&file)(cause)),
        Ok(false) if !path.exists() => "it does not exist; check the path".into(),
        Ok(false) if path.join(CONFIG).exists() => format!(
            "it has no {name}; if its training was cut short, run: unbraid train --resume {}",
            typed(path)
        ),
        Ok(false) if let Some(run) = run_inside(path) => {
            format!("it holds runs; name one, such as {}", typed(&run))
        }
        Ok(false) => {
            format!("it has no {name}; give the folder that `unbraid train` made, or train anew")
        }
    };
    Err(Error::NotARun {
        path: path.to_owned(),
        reason,
    })
}
