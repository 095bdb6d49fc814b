//! Using a trained model.

mod encode;
mod grid;
mod page;
mod pictures;
mod prior;
mod report;
mod survey;

use std::path::{Path, PathBuf};

use unbraid_data::{Dataset, ImageShape, OpenOptions};

use crate::config::Config;
use crate::config::keys::FACTORS;
use crate::error::typed;
use crate::folder::model::{self, Model};
use crate::folder::{self, CONFIG, MODEL, status};
use crate::{Context, Error, Result, images};
pub use encode::{EncodeOptions, Encoded};
pub use report::Report;

/// A run folder's model, as of its latest checkpoint.
///
/// The folder may have moved, and may still be training. Only the report and the traversals look
/// for the training data.
pub struct Run {
    path: PathBuf,
    model: Model,
}

impl Run {
    /// Loads the model in the folder `path`.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref().to_owned();
        let model = model::read(&folder::require(&path, MODEL)?, images::isa()?)?;
        Ok(Self { path, model })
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

    /// The height, width and channels of the model's images.
    pub fn image_shape(&self) -> [usize; 3] {
        let image = self.model.image;
        [image.height, image.width, image.channels]
    }

    fn config(&self) -> Result<Config> {
        Config::read(&folder::require(&self.path, CONFIG)?, &Context::default())
    }

    /// A warning if training stopped short of its steps.
    fn unfinished(&self) -> Option<String> {
        let (step, steps) = (self.step(), self.config().ok()?.steps());
        let state = if status::has_diverged(&self.path) {
            "diverged"
        } else {
            "is not finished"
        };
        (step < steps)
            .then(|| format!("training {state}: this is the model of step {step} of {steps}"))
    }

    fn warn_if_unfinished(&self, context: &Context) {
        if let Some(warning) = self.unfinished() {
            context.monitor.warning(&warning);
        }
    }

    /// The images of `source` at the model's size.
    fn open_data(
        &self,
        source: &str,
        factors: Option<&str>,
        context: &Context,
    ) -> Result<Box<dyn Dataset>> {
        let ImageShape {
            height,
            width,
            channels,
        } = self.model.image;
        let options = OpenOptions {
            size: Some((height, width)),
            factors: factors.map(str::to_owned),
        };
        let data = images::open(source, &options, context)?;
        if data.shape().channels != channels {
            let kind = |channels| if channels == 1 { "grey" } else { "colour" };
            return Err(Error::Data(format!(
                "'{source}' has {} images, but the model was trained on {} ones; convert them first",
                kind(data.shape().channels),
                kind(channels)
            )));
        }
        Ok(data)
    }

    /// The images that the model was trained on, with `factors` in place of their own if given.
    fn training_data(&self, factors: Option<&str>, context: &Context) -> Result<Box<dyn Dataset>> {
        let config = self.config()?;
        let source = config.data();
        let moved = |message: String| {
            let run = typed(&self.path);
            Error::Data(format!(
                "{message}. If the training data has moved, run: unbraid train DATA --resume {run}"
            ))
        };
        let data = self.open_data(source, factors.or(config.settings.text(FACTORS)), context);
        match data {
            Ok(data) if config.fingerprint == Some(data.fingerprint()) => Ok(data),
            Ok(_) => Err(moved(format!(
                "'{source}' no longer holds the images that the run was trained on"
            ))),
            Err(Error::Data(message)) if factors.is_none() => Err(moved(message)),
            Err(error) => Err(error),
        }
    }

    /// Samples that go through a network at once: enough for every thread, and few enough to cache.
    fn batch_size(&self) -> usize {
        ((1 << 19) / (self.model.image.height * self.model.image.width)).clamp(1, 512)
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
