//! Opens data as a trained model needs it.

use unbraid_data::{Form, OpenOptions, Opened, RowOptions};

use super::{EncodeOptions, Run};
use crate::config::reading::{self, FILE_KEYS};
use crate::data::open::{check_settings, open};
use crate::error::typed;
use crate::{Context, Error, Result};

impl Run {
    /// The data that `options` names, or else the training data.
    pub(super) fn data(&self, options: &EncodeOptions, context: &Context) -> Result<Opened> {
        self.warn_if_unfinished(context);
        match (&options.data, &options.settings[..]) {
            (Some(source), _) => self.new_data(source, options, context),
            (None, []) => self.training_data(options.factors.as_deref(), context),
            (None, _) => Err(Error::Setting(
                "the training data is read as it was in training; leave out --set, or name DATA"
                    .into(),
            )),
        }
    }

    /// Prepared as the training data was.
    fn new_data(&self, source: &str, options: &EncodeOptions, context: &Context) -> Result<Opened> {
        let (form, stored) = (self.form(), self.model.input.preparation);
        let settings = reading::given(FILE_KEYS, &options.settings)?;
        check_settings(source, form, &settings)?;
        let given = reading::open_options(&settings)?;
        let options = OpenOptions {
            size: form.image().map(|image| (image.height, image.width)),
            channels: form.image().map(|image| image.channels),
            fit: given.fit.or(Some(stored.fit)),
            filter: Some(stored.filter),
            range: given.range.or(stored.range),
            factors: options.factors.clone(),
            rows: self.columns_wanted(),
            ..given
        };
        open(source, options, context)
    }

    /// The data that the model was trained on, with `factors` in place of its own if given.
    pub(super) fn training_data(&self, factors: Option<&str>, context: &Context) -> Result<Opened> {
        let config = self.config()?;
        let (source, mut options) = (config.data(), config.open_options()?);
        options.factors = factors.map(str::to_owned).or(options.factors);
        options.factor_sizes.take_if(|_| factors.is_some());
        options.rows = self.columns_wanted();
        let moved = |message: String| {
            let run = typed(&self.path);
            Error::Data(format!(
                "{message}. If the training data has moved, run: unbraid train DATA --resume {run}"
            ))
        };
        match open(source, options, context) {
            Ok(opened) if config.fingerprint == Some(opened.dataset.fingerprint()) => Ok(opened),
            Ok(_) => Err(moved(format!(
                "'{source}' no longer holds the {} that the run was trained on",
                self.form().noun()
            ))),
            Err(Error::Data(message)) if factors.is_none() => Err(moved(message)),
            Err(error) => Err(error),
        }
    }

    /// `None` if the model takes images.
    pub(crate) fn columns_wanted(&self) -> Option<RowOptions> {
        let Form::Row(schema) = self.form() else {
            return None;
        };
        Some(RowOptions {
            like: Some(schema.clone()),
            ..RowOptions::default()
        })
    }
}
