//! Using a trained model.

mod batches;
mod data;
pub(crate) mod decode;
pub(crate) mod encode;
pub(crate) mod prior;
pub(crate) mod table_file;
mod traverse_options;
mod unseen;

use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use unbraid_core::run_files::{CONFIG, MODEL};
use unbraid_core::{Context, Error, Result, outputs};
use unbraid_data::Form;

use crate::config::Config;
use crate::folder::model::{self, Model};
use crate::folder::{self, status};
use crate::hardware::isa;
pub use decode::{Decoded, DecodedColumn};
pub use encode::{EncodeOptions, Encoded, Encoder};
pub use table_file::text as cell_text;
pub use traverse_options::TraverseOptions;

/// A run folder's model, as of its latest checkpoint.
///
/// The folder may have moved, and may still be training. Only the report and the traversals look
/// for the training data.
pub struct Run {
    pub(crate) path: PathBuf,
    #[doc(hidden)]
    pub model: Model,
    plan: OnceLock<Option<Plan>>,
}

/// The settings that every call needs. They are kept, since reading `config.toml` takes far longer
/// than encoding a sample.
struct Plan {
    /// The steps that training was to take.
    steps: u64,
    /// The columns of the training table that were its factors. A new table may have them too.
    own_factors: Option<String>,
}

impl Run {
    /// Loads the model in the folder `path`.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref().to_owned();
        let model = model::read(&folder::require(&path, MODEL)?, isa()?)?;
        Ok(Self {
            path,
            model,
            plan: OnceLock::new(),
        })
    }

    /// Whether `source` names a run rather than a table. Any folder does, unless it is a
    /// partitioned Parquet table.
    #[doc(hidden)]
    pub fn is_named_by(source: &str) -> bool {
        Path::new(source).is_dir() && !unbraid_table::is_parquet_folder(source)
    }

    /// The run folder.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// The steps that the model was trained for.
    pub fn step(&self) -> u64 {
        self.model.step
    }

    /// Dimensions of the code.
    pub fn latents(&self) -> usize {
        self.model.size.latents
    }

    /// The height, width and channels of the model's images. `None` if it takes a table.
    pub fn image_shape(&self) -> Option<[usize; 3]> {
        let image = self.form().image()?;
        Some([image.height, image.width, image.channels])
    }

    /// The names of the model's columns. `None` if it takes images.
    pub fn columns(&self) -> Option<Vec<&str>> {
        match self.form() {
            Form::Row(schema) => Some(schema.columns.iter().map(|c| &*c.name).collect()),
            Form::Image(_) => None,
        }
    }

    /// The shape of its images, or the schema of its table.
    #[doc(hidden)]
    pub fn form(&self) -> &Form {
        &self.model.input.form
    }

    pub(crate) fn config(&self) -> Result<Config> {
        Config::read(&folder::require(&self.path, CONFIG)?, &Context::default())
    }

    /// `None` if `config.toml` cannot be read.
    fn plan(&self) -> Option<&Plan> {
        let read = || {
            let config = self.config().ok()?;
            Some(Plan {
                steps: config.steps(),
                own_factors: self.columns().and_then(|_| data::own_factors(&config)),
            })
        };
        self.plan.get_or_init(read).as_ref()
    }

    /// A warning if training stopped short of its steps.
    pub(crate) fn unfinished(&self) -> Option<String> {
        let step = self.step();
        let steps = Some(self.plan()?.steps).filter(|&steps| step < steps)?;
        let state = if status::has_diverged(&self.path) {
            "diverged"
        } else {
            "is not finished"
        };
        Some(format!(
            "training {state}: this is the model of step {step} of {steps}"
        ))
    }

    pub(crate) fn warn_if_unfinished(&self, context: &Context) {
        if let Some(warning) = self.unfinished() {
            context.monitor.warning(&warning);
        }
    }

    /// Refuses an output that would replace the training data, or one of the `sources`.
    #[doc(hidden)]
    pub fn protect(&self, out: &Path, sources: &[Option<&str>]) -> Result<()> {
        let trained_on = unbraid_core::run_files::sources_to_protect(&self.path, out)?;
        let sources = sources.iter().copied().flatten();
        outputs::protect(out, sources.chain(trained_on.iter().map(String::as_str)))
    }

    /// Like [`Self::protect`], and also refuses to write pictures into the folder of training
    /// images, which would change the data set.
    pub(crate) fn protect_pictures(&self, out: &Path, sources: &[Option<&str>]) -> Result<()> {
        let is_inside = |folder: &Path| {
            let out = std::path::absolute(out).ok()?;
            let nearest = out
                .ancestors()
                .find_map(|place| place.canonicalize().ok())?;
            Some(nearest.starts_with(folder.canonicalize().ok()?))
        };
        if let Ok(config) = self.config()
            && self.form().image().is_some()
            && is_inside(config.data().as_ref()) == Some(true)
            && is_inside(&self.path) == Some(false)
        {
            return Err(Error::Setting(format!(
                "'{}' would add to the pictures that the run was trained on; \
                 choose a place outside '{}', or in the run's folder",
                out.display(),
                config.data()
            )));
        }
        self.protect(out, sources)
    }

    /// Protects as an output of decoded or edited samples needs, which is pictures unless it is an array.
    pub(crate) fn protect_samples(&self, out: &Path, sources: &[Option<&str>]) -> Result<()> {
        match (out.extension()).is_some_and(|end| end == "npy" || end == "npz") {
            true => self.protect(out, sources),
            false => self.protect_pictures(out, sources),
        }
    }
}

impl std::fmt::Debug for Run {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Run")
            .field("path", &self.path)
            .field("step", &self.step())
            .finish_non_exhaustive()
    }
}
