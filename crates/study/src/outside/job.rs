//! Starts or finishes one run of an outside variant: trains it if it has no codes, and scores them.

use std::fs::{self, File};
use std::io::Read;
use std::path::{Path, PathBuf};

use ndarray::Array2;
use serde::{Deserialize, Serialize};
use unbraid_core::run_files::{CONFIG, ERROR};
use unbraid_core::settings::Layer;
use unbraid_core::{Context, Error, FORMAT, Result, Stage, files};
use unbraid_data::Dataset;
use unbraid_metrics::{Codes, Scores};
use unbraid_run::config::Config;
use unbraid_run::data::open::open;
use unbraid_run::evaluation::outside::OutsideCodes;
use unbraid_run::folder::Folder;
use unbraid_run::folder::status::{State, Status};
use unbraid_run::train::record_error;
use unbraid_table::read_model_codes;
use unbraid_table::write::npy::to_npy;

use super::inputs::Inputs;
use super::variant::{CODES, RECORD, WORK};
use super::{OutsideVariant, Record, child, data_config};

/// All that the program has printed, over all its attempts.
const OUTPUT: &str = "output.log";
/// The name of the program's file of codes, without its extension, until that has been read.
const UNCHECKED: &str = "unchecked-codes";
/// The subfolder for the files that only one attempt needs.
const SCRATCH: &str = ".attempt";

/// All that is needed to do one such run, on any machine that sees the same files.
#[derive(Serialize, Deserialize)]
pub(crate) struct Job {
    pub variant: OutsideVariant,
    /// The metrics to compute. If there are none, the run gets the default ones and a page.
    pub metrics: Vec<String>,
    /// The folder in which the program runs, which is that of the sweep's file.
    pub directory: PathBuf,
    /// The folder of the files that the sweep's runs share.
    pub shared: PathBuf,
    /// The interpreter for a Python function.
    pub python: Option<PathBuf>,
}

impl Job {
    /// Starts or finishes the run in `path`. An error is also written to its `error.txt`.
    pub fn finish(&self, path: &Path, context: &Context) -> Result<Scores> {
        Self::check_folder(path)?;
        let path = std::path::absolute(path).map_err(Error::reading(path))?;
        let folder = Folder::lock(&path, context)?;
        let _ = fs::remove_file(path.join(ERROR));
        unbraid_run::pool::install(context, || self.attempt(&folder, context))
            .inspect_err(|error| record_error(&path, error))
    }

    /// Refuses a folder that holds one of our own runs.
    pub fn check_folder(path: &Path) -> Result<()> {
        match path.join(CONFIG).exists() {
            true => Err(Error::Setting(format!(
                "'{}' holds a run that unbraid trained; rename the variant, or choose another --out",
                path.display()
            ))),
            false => Ok(()),
        }
    }

    fn attempt(&self, folder: &Folder, context: &Context) -> Result<Scores> {
        let variant = &self.variant;
        let config = data_config(&[Layer::given(&Vec::from_iter(variant.data.clone()))])?;
        let data = &*open(config.data(), config.open_options()?, context)?.dataset;
        if let Some(stored) = Record::of_begun(folder.path())? {
            stored.check_same(variant, folder.path())?;
            if stored.fingerprint != data.fingerprint() {
                return Err(Error::Setting(format!(
                    "'{}' has changed since the run began on it; restore it, or choose another --out",
                    config.data()
                )));
            }
        }
        let record = Record {
            format: FORMAT,
            variant: variant.clone(),
            fingerprint: data.fingerprint(),
        };
        files::write_json(&folder.file(RECORD), &record)?;
        let values = if folder.file(CODES).exists() {
            read_codes(&folder.file(CODES), data, context)?
        } else {
            folder.remove_results()?;
            Status::new(State::Running, 0, 1).write(folder)?;
            let scratch = folder.file(SCRATCH);
            let trained = self.train(folder.path(), &scratch, &config, data, context);
            let _ = fs::remove_dir_all(scratch);
            let values = trained?;
            files::write(&folder.file(CODES), &to_npy(values.view()))?;
            values
        };
        Status::new(State::Done, 1, 1).write(folder)?;
        let codes = OutsideCodes {
            values,
            is_quantised: variant.settings.get("discrete_latents") == Some(&true.into()),
        };
        codes.score_into(folder.path(), data, &self.metrics, variant.seed, context)
    }

    /// Runs the program, and returns the codes that it wrote.
    fn train(
        &self,
        run: &Path,
        scratch: &Path,
        config: &Config,
        data: &dyn Dataset,
        context: &Context,
    ) -> Result<Array2<f32>> {
        // A killed attempt may have left a part of its codes.
        let _ = fs::remove_dir_all(scratch);
        for folder in [scratch, &run.join(WORK)] {
            fs::create_dir_all(folder).map_err(Error::writing(folder))?;
        }
        let (codes, log) = (&scratch.join(CODES), &run.join(OUTPUT));
        let inputs = Inputs {
            job: self,
            config,
            data,
            run,
            scratch,
            codes,
            context,
        };
        let mut command = inputs.command()?;
        let train = || child::run_logged(&mut command, &self.directory, log, context);
        context.stage(Stage::Training, 0, 1, train)?;
        if !codes.exists() {
            return Err(child::failure("it ended without writing the file {codes}"));
        }
        // Codes that cannot be read are kept, since they may be all that is left of a long training.
        let written = named_by_format(codes);
        let kept = run
            .join(UNCHECKED)
            .with_extension(written.extension().unwrap_or_default());
        fs::rename(written, &kept).map_err(Error::writing(&kept))?;
        let values = read_codes(&kept, data, context).map_err(|error| {
            child::failure(format!(
                "{error}. The codes are kept in '{}'; corrected and saved beside that as {CODES}, they need no new training",
                kept.display()
            ))
        })?;
        let _ = fs::remove_file(kept);
        Ok(values)
    }
}

/// Renames the file at `path` to `.csv` if it holds text, which a shell's tools write more easily.
fn named_by_format(path: &Path) -> PathBuf {
    let mut start = [0; 6];
    let read = File::open(path).and_then(|mut file| file.read_exact(&mut start));
    let csv = path.with_extension("csv");
    match read.is_ok()
        && start.is_ascii()
        && !start.starts_with(b"PK")
        && fs::rename(path, &csv).is_ok()
    {
        true => csv,
        false => path.to_owned(),
    }
}

fn read_codes(path: &Path, data: &dyn Dataset, context: &Context) -> Result<Array2<f32>> {
    let read = read_model_codes(&path.to_string_lossy(), context)?;
    let values = Codes::read(read.values).to_f32();
    let (rows, noun) = (data.len(), data.form().noun());
    let is_reordered = (read.ids.as_deref().zip(data.ids())).is_some_and(|(own, ids)| own != ids);
    let flaw = match values.nrows() {
        found if found != rows => format!("there are codes for {found} samples"),
        _ if is_reordered => "the codes' ids are not those of the data".into(),
        _ => return Ok(values),
    };
    Err(Error::Data(format!(
        "{flaw}; give a row of codes for each of the {rows} {noun}, in their order"
    )))
}
