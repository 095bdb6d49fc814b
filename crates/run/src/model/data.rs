//! Opens data as a trained model needs it.

use ndarray::Axis;
use unbraid_core::{Context, Error, Result};
use unbraid_data::{
    Dataset, Form, OpenOptions, Opened, Preparation, RangeRule, RowOptions, Schema,
};
use unbraid_learn::Samples;

use crate::EncodeOptions;
use crate::config::Config;
use crate::config::keys::FACTORS;
use crate::config::reading::{self, FACTOR_KEYS, FILE_KEYS};
use crate::data::open::{check_settings, open};
use crate::model::Run;

/// If more than this share of the pixels is clipped, the images are probably in another range.
const MANY_CLIPPED: f64 = 0.1;

impl Run {
    /// The data that `options` names, or else the training data.
    #[doc(hidden)]
    pub fn data(&self, options: &EncodeOptions, context: &Context) -> Result<Opened> {
        self.warn_if_unfinished(context);
        let is_of_factors =
            |(name, _): &(String, _)| FACTOR_KEYS.iter().any(|key| key.name == name);
        match &options.data {
            Some(source) => self.new_data(source, options, context),
            None if options.settings.iter().all(is_of_factors) => {
                self.labelled_data(options.factors.as_deref(), &options.settings, context)
            }
            None => Err(Error::Setting(
                "the training data is read as it was in training; leave out --set, or name DATA"
                    .into(),
            )),
        }
    }

    /// Opens `source`, and preprocesses it as the training data was.
    pub(crate) fn new_data(
        &self,
        source: &str,
        options: &EncodeOptions,
        context: &Context,
    ) -> Result<Opened> {
        self.new_data_with(source, options, self.columns_wanted(), context)
    }

    /// Like [`Self::new_data`], with the options for the `rows` of a table.
    pub(crate) fn new_data_with(
        &self,
        source: &str,
        options: &EncodeOptions,
        rows: Option<RowOptions>,
        context: &Context,
    ) -> Result<Opened> {
        let (form, stored) = (self.form(), self.model.input.preparation);
        let settings = reading::given(&[FILE_KEYS, FACTOR_KEYS].concat(), &options.settings)?;
        check_settings(source, form, &settings)?;
        let given = reading::open_options(&settings)?;
        let infers_range = given.range.or(stored.range).is_none();
        let options = OpenOptions {
            size: form.image().map(|image| (image.height, image.width)),
            channels: form.image().map(|image| image.channels),
            fit: given.fit.or(Some(stored.fit)),
            filter: Some(stored.filter),
            red: stored.red,
            range: given.range.or(stored.range),
            band_range: stored.band_range.filter(|_| given.range.is_none()),
            // This rule applies only to models of format 1, which store no pixel convention.
            range_rule: RangeRule::Extremes,
            convention: stored.convention,
            alpha: stored.alpha,
            factors: options.factors.clone(),
            rows,
            ..given
        };
        let own = self
            .plan()
            .and_then(|plan| plan.own_factors.clone())
            .filter(|_| options.factors.is_none())
            .map(|factors| {
                let factors = Some(factors);
                open(
                    source,
                    OpenOptions {
                        factors,
                        ..options.clone()
                    },
                    context,
                )
            });
        let opened = match own {
            Some(Ok(opened)) => opened,
            _ => open(source, options, context)?,
        };
        let inferred = opened
            .preparation
            .range
            .filter(|_| infers_range)
            .map(|[low, high]| {
                format!(
                    "the pixels are scaled from {} to {}, which the training data was not; \
                 if that is wrong, give --set pixel_range=LOW,HIGH",
                    low as f32, high as f32
                )
            });
        let clipped = (opened.clipped > MANY_CLIPPED).then(|| {
            format!(
                "{:.0}% of the pixels lie outside the range that they are read in, and are \
                 clipped; if they have another range, give --set pixel_range=LOW,HIGH",
                100.0 * opened.clipped
            )
        });
        let strays = strays(&*opened.dataset, stored);
        for warning in [inferred, clipped, strays].into_iter().flatten() {
            context.monitor.warning(&warning);
        }
        Ok(opened)
    }

    /// The data that the model was trained on.
    pub(crate) fn training_data(&self, context: &Context) -> Result<Opened> {
        self.labelled_data(None, &[], context)
    }

    /// The training data, optionally with other `factors`. `settings` may only have
    /// [`FACTOR_KEYS`].
    fn labelled_data(
        &self,
        factors: Option<&str>,
        settings: &[(String, String)],
        context: &Context,
    ) -> Result<Opened> {
        let mut config = self.config()?;
        if factors.is_some() {
            config.unset_factor_keys();
        }
        config.set_factor_keys(settings)?;
        check_settings(
            config.data(),
            self.form(),
            &reading::given(FACTOR_KEYS, settings)?,
        )?;
        let (source, mut options) = (config.data(), config.open_options()?);
        options.factors = factors.map(str::to_owned).or(options.factors);
        options.factor_sizes.take_if(|_| factors.is_some());
        options.rows = self.columns_wanted();
        if let Some(wanted) = options.sequences.take_if(|_| factors.is_some()) {
            // The new factors are only for scoring, so the sequences still come from the original
            // ones.
            let own = self.training_data(context)?.dataset;
            options.sequences = own.sequences().and_then(|own| own.alike(wanted));
            return open(source, options, context);
        }
        let is_as_trained = factors.is_none() && settings.is_empty();
        match open(source, options, context) {
            Ok(opened) => config
                .check_data(&*opened.dataset, &self.path)
                .map(|()| opened),
            Err(Error::Data(message)) if is_as_trained => Err(config.moved(&message, &self.path)),
            Err(error) => Err(error),
        }
    }

    /// The options that read a table with the model's columns. `None` if the model takes images.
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

/// The factors of a run on a table, if they are columns of that table.
pub(super) fn own_factors(config: &Config) -> Option<String> {
    let factors = config.settings.text(FACTORS)?;
    let columns = factors
        .strip_prefix(config.data())
        .and_then(|rest| rest.strip_prefix(':'));
    let is_source = std::path::Path::new(factors).is_absolute();
    columns
        .or((!is_source).then_some(factors))
        .map(str::to_owned)
}

/// The number of new samples that are checked for being in other units than the training data.
pub(super) const LOOKED_AT: usize = 200;

/// A warning if new data seems to be in other units than the training data.
fn strays(data: &dyn Dataset, preparation: Preparation) -> Option<String> {
    let rows = Vec::from_iter((0..data.len()).step_by(data.len().div_ceil(LOOKED_AT)));
    let samples = Samples::gather(data, &rows);
    match data.form() {
        Form::Row(schema) => stray_numbers(&samples, &schema),
        Form::Image(_) => stray_pixels(samples.values(), preparation),
    }
}

/// A warning if some columns of new `samples` seem to be in other units.
pub(super) fn stray_numbers(samples: &Samples, schema: &Schema) -> Option<String> {
    /// A value is far if it lies so many scale units outside the training range.
    const FAR: f64 = 20.0;
    // Counts are relative to their row's total, so they have no unit.
    if schema.typical_total.is_some() {
        return None;
    }
    let view = samples.view();
    let far = schema
        .numbers()
        .zip(view.axis_iter(Axis(1)))
        .filter(|((_, number), values)| {
            let [low, high] = number.range.map(|end| (end - number.mean) / number.scale);
            let is_far = |&&x: &&f32| f64::from(x) < low - FAR || f64::from(x) > high + FAR;
            2 * values.iter().filter(is_far).count() > values.iter().filter(|x| !x.is_nan()).count()
        });
    let names = Vec::from_iter(far.take(5).map(|((name, _), _)| format!("'{name}'")));
    (!names.is_empty()).then(|| {
        format!(
            "most values of {} lie far outside those of the training data, so the codes mean \
             little; check their unit",
            names.join(", ")
        )
    })
}

/// A warning if new `pixels`, which run from 0 to 1, seem to have been stored in another range.
fn stray_pixels(pixels: &[f32], preparation: Preparation) -> Option<String> {
    let [low, high] = preparation.range?;
    let zero = (-low / (high - low)) as f32;
    (zero > 0.1 && pixels.iter().all(|&pixel| pixel > zero - 0.01)).then(|| {
        format!(
            "the model takes pixels from {} to {}, and these seem never to be negative; \
             if they have another range, give --set pixel_range=LOW,HIGH",
            low as f32, high as f32
        )
    })
}
