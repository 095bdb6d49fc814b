//! Writes the files that a variant's program reads, and builds the command that starts it.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use ndarray::{Array1, Array2};
use serde_json::{Map, json};
use unbraid_core::{Context, Error, Lock, Result, files};
use unbraid_data::Dataset;
use unbraid_run::config::Config;
use unbraid_run::data::write_samples;
use unbraid_table::write::npy::to_npy;

use super::template::Template;
use super::variant::{DRAWING_KEYS, Program, WORK, reading_keys, text};
use super::{Job, child};

/// One attempt's files. All paths are absolute, since the program runs in another folder.
pub(super) struct Inputs<'a> {
    pub job: &'a Job,
    pub config: &'a Config,
    pub data: &'a dyn Dataset,
    /// The run's folder.
    pub run: &'a Path,
    /// A folder for the files that only this attempt needs.
    pub scratch: &'a Path,
    /// The file that the program is to write.
    pub codes: &'a Path,
    pub context: &'a Context,
}

impl Inputs<'_> {
    pub fn command(&self) -> Result<Command> {
        match &self.job.variant.program {
            Program::Command(line) => {
                let template = Template::new(line);
                template.check(&self.job.variant)?;
                let values = template.names.iter().map(|name| self.value(name));
                Ok(child::shell(
                    &template.script,
                    &values.collect::<Result<Vec<_>>>()?,
                ))
            }
            Program::Python(function) => {
                let request = self.request(function)?.into();
                Ok(child::python(
                    self.job.python.as_deref(),
                    "_variant",
                    request,
                ))
            }
        }
    }

    /// What a placeholder stands for. A file is written only if the command asks for it.
    fn value(&self, name: &str) -> Result<OsString> {
        let variant = &self.job.variant;
        Ok(match name {
            "data" => self.samples()?.into(),
            "factors" => self.factors()?.into(),
            "weights" => self.weights()?.into(),
            "source" => self.config.data().into(),
            "settings" => self.json("settings.json", &json!(variant.settings))?.into(),
            "seed" => variant.seed.to_string().into(),
            "folder" => self.run.join(WORK).into(),
            "codes" => self.codes.into(),
            _ => match variant.settings.get(name) {
                Some(value) => text(value).into(),
                None => variant.data[name].as_str().into(),
            },
        })
    }

    /// The file that tells `python/unbraid/_variant.py` what to do.
    fn request(&self, function: &str) -> Result<PathBuf> {
        let (variant, values) = (&self.job.variant, self.config.settings.table());
        let reading = reading_keys().into_iter();
        let reading =
            reading.filter_map(|key| Some((key.name.into(), json!(values.get(key.name)?))));
        let request = json!({
            "function": function,
            "data": Map::from_iter(reading),
            "settings": variant.settings,
            "seed": variant.seed,
            "shift": variant.shift(),
            "weights": self.weights()?.to_string_lossy(),
            "folder": self.run.join(WORK).to_string_lossy(),
            "codes": self.codes.to_string_lossy(),
        });
        self.json("request.json", &request)
    }

    /// The samples, which all runs on this data share. The first run to need them writes them.
    fn samples(&self) -> Result<PathBuf> {
        let mut reading = self.job.variant.data.clone();
        reading.retain(|name, _| DRAWING_KEYS.iter().all(|key| key.name != name));
        let key = crc32c::crc32c(format!("{}{reading:?}", self.data.fingerprint()).as_bytes());
        let path = self.job.shared.join(format!("samples-{key:08x}.npy"));
        while !path.exists() {
            self.context.check_interrupt()?;
            match Lock::new(&self.job.shared, self.context) {
                Err(Error::Locked { .. }) => std::thread::sleep(Duration::from_millis(100)),
                Err(error) => return Err(error),
                Ok(_lock) if !path.exists() => write_samples(self.data, &path, self.context)?,
                Ok(_) => {}
            }
        }
        Ok(path)
    }

    fn factors(&self) -> Result<PathBuf> {
        let shape = (self.data.len(), self.data.factors().len());
        let values = Array2::from_shape_fn(shape, |(row, k)| self.data.factor_value(row, k));
        self.file("factors.npy", &to_npy(values.view()))
    }

    /// How likely our own runs are to draw each row.
    fn weights(&self) -> Result<PathBuf> {
        let loader = self.config.loader(self.data)?;
        let weights = Array1::from_shape_fn(self.data.len(), |row| loader.sampler().weight(row));
        self.file("weights.npy", &to_npy((&weights / weights.sum()).view()))
    }

    fn json(&self, name: &str, value: &serde_json::Value) -> Result<PathBuf> {
        self.file(name, value.to_string().as_bytes())
    }

    fn file(&self, name: &str, bytes: &[u8]) -> Result<PathBuf> {
        let path = self.scratch.join(name);
        files::write(&path, bytes).map(|()| path)
    }
}
