//! Which latent follows each factor, and how much the factor changes along it.

use ndarray::Array1;
use serde::{Deserialize, Serialize};
use unbraid_core::{Context, Error, FactorKind, Result};
use unbraid_data::Dataset;
use unbraid_report::Latent;

use crate::config::Config;
use crate::evaluation::sample::{EncodedSample, own_options};
use crate::model::Encoder;
use crate::{Run, folder};

/// A latent follows a factor only if a straight line explains this share of the factor's variance.
const LEAST_R2: f64 = 0.1;

/// If fewer of the encoded rows have a tied factor's label, the labelled rows are encoded instead.
const ENOUGH_LABELS: usize = 200;
const MOST_LABELS: usize = 5000;

/// The factors of a run's training data, for the model of one step.
#[derive(Serialize, Deserialize)]
pub(crate) struct FactorAxes {
    pub step: u64,
    pub factors: Vec<FactorAxis>,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct FactorAxis {
    pub name: String,
    /// Whether it has three or more classes in no order, so that an amount of it means nothing.
    pub is_unordered: bool,
    pub line: Option<Line>,
}

/// The least-squares line that predicts a factor from one latent.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub(crate) struct Line {
    pub latent: usize,
    /// The factor's change for each unit of the latent.
    pub slope: f64,
    pub r2: f64,
    /// If the line was fitted to labels that training saw too, how many there are.
    pub seen_labels: Option<usize>,
}

impl Line {
    /// `None` unless the line explains enough of the known `levels`, and more than chance would.
    fn fit(latent: usize, codes: impl Iterator<Item = f32>, levels: &[f64]) -> Option<Self> {
        let pairs = codes.map(f64::from).zip(levels.iter().copied());
        let (z, y): (Vec<f64>, Vec<f64>) = pairs.filter(|(_, level)| !level.is_nan()).unzip();
        let centred = |values: Vec<f64>| {
            let values = Array1::from(values);
            Some(&values - values.mean()?)
        };
        let (z, y) = (centred(z)?, centred(y)?);
        let slope = z.dot(&y) / z.dot(&z);
        let r2 = slope * z.dot(&y) / y.dot(&y);
        // By chance, r² times the rows is about a squared standard normal number.
        (r2 >= LEAST_R2 && r2 * z.len() as f64 > 9.0).then_some(Self {
            latent,
            slope,
            r2,
            seen_labels: None,
        })
    }
}

impl Run {
    /// What the report stored about this model, or else what its training data shows now.
    pub(super) fn factor_axes(&self, context: &Context) -> Result<FactorAxes> {
        if let Some(stored) = self.stored_axes() {
            return Ok(stored);
        }
        let (config, silent) = (self.config()?, context.silent());
        let data = self.training_data(&silent).map_err(|error| match error {
            Error::Data(reason) => Error::Data(format!(
                "the run has no report, so only its training data shows which latent follows a \
                 factor; move a latent such as z0 instead, or bring the data back: {reason}"
            )),
            other => other,
        })?;
        let (data, options) = (&*data.dataset, own_options(&config).point_values());
        let encoded = EncodedSample::new(self, data, &options, context)?;
        let is_scorable = encoded.is_scorable(data) && !data.factors().is_empty();
        let scores = is_scorable.then(|| encoded.score(self, data, &options, &silent));
        let latents = encoded.latents(scores.transpose()?.as_ref());
        self.measure_axes(&config, data, &encoded, &latents, context)
    }

    pub(super) fn stored_axes(&self) -> Option<FactorAxes> {
        let is_sound = |factor: &FactorAxis| factor.line.is_none_or(|l| l.latent < self.latents());
        folder::scores::axes(&self.path)
            .filter(|axes| axes.step == self.step() && axes.factors.iter().all(is_sound))
    }

    /// A factor whose labels training saw has the latent that it was tied to. Any other has the best
    /// of the active `latents` that the scores found to follow it.
    pub(crate) fn measure_axes(
        &self,
        config: &Config,
        data: &dyn Dataset,
        encoded: &EncodedSample,
        latents: &[Latent],
        context: &Context,
    ) -> Result<FactorAxes> {
        let batches = config.method.batch_spec(&config.settings);
        // If the labels have since been renamed, the scores alone say what each latent follows.
        let tied = (batches.tied_factors(data, &config.settings)).unwrap_or_default();
        let mut factors = Vec::new();
        for (k, factor) in data.factors().iter().enumerate() {
            let levels =
                |rows: &[usize]| Vec::from_iter(rows.iter().map(|&row| data.factor_level(row, k)));
            let (drawn, means) = (levels(&encoded.rows), encoded.mean.view());
            let fit = |latent| Line::fit(latent, means.column(latent).iter().copied(), &drawn);
            let has_few = drawn.iter().filter(|level| !level.is_nan()).count() < ENOUGH_LABELS;
            let is_unordered = factor.kind == FactorKind::Nominal && factor.classes > Some(2);
            let line = match tied.iter().position(|&own| own == k) {
                _ if is_unordered => None,
                Some(latent) if has_few => {
                    let labelled =
                        (0..data.len()).filter(|&row| !data.factor_value(row, k).is_nan());
                    let rows = Vec::from_iter(labelled.take(MOST_LABELS));
                    let means = self.encode_rows(data, &rows, context)?.mean;
                    let line =
                        Line::fit(latent, means.column(latent).iter().copied(), &levels(&rows));
                    line.map(|line| Line {
                        seen_labels: Some(rows.len()),
                        ..line
                    })
                }
                Some(latent) => fit(latent),
                None => (latents.iter())
                    .filter(|latent| latent.active && latent.index >= tied.len())
                    .filter(|latent| latent.follows.as_ref() == Some(&factor.name))
                    .filter_map(|latent| fit(latent.index))
                    .max_by(|a, b| a.r2.total_cmp(&b.r2)),
            };
            // A step between two classes is the distance between their mean latents.
            let line = line.map(|line| match factor.classes {
                Some(2) => Line {
                    slope: line.slope / line.r2,
                    ..line
                },
                _ => line,
            });
            factors.push(FactorAxis {
                name: factor.name.clone(),
                is_unordered,
                line,
            });
        }
        let step = self.step();
        Ok(FactorAxes { step, factors })
    }
}
