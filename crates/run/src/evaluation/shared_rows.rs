//! Encodes the same rows of the training data with many models, for ranking them.

use ndarray::{Array2, Axis};
use rand::seq::index;
use unbraid_core::{Context, Error, Result};
use unbraid_data::{Dataset, Form};
use unbraid_learn::random::{Purpose, stream};

use crate::evaluation::sample::kl;
use crate::model::encode::ACTIVE_VARIANCE;
use crate::model::{Encoder, Run};

/// The number of rows in UDR's reference implementation.
const ROWS: usize = 1000;

/// A cache of opened data sets, keyed by fingerprint and by the model's input form.
#[derive(Default)]
pub struct SharedRows(Vec<(String, Form, Box<dyn Dataset>)>);

/// One model's codes for the shared rows.
pub struct SharedCodes {
    /// The posterior means, a row for each sample.
    pub mean: Array2<f64>,
    /// The latents whose means vary.
    pub active: Vec<usize>,
    /// Each latent's mean KL from the prior, which a quantised model does not have.
    pub kl: Option<Vec<f64>>,
    /// Each latent's mean posterior variance, or 0 if it is quantised.
    pub variance: Vec<f64>,
}

impl SharedRows {
    /// Encodes the shared rows with `run`. All runs whose data has this `fingerprint` get the same
    /// rows.
    pub fn encode(
        &mut self,
        run: &Run,
        fingerprint: &str,
        context: &Context,
    ) -> Result<SharedCodes> {
        let known = self
            .0
            .iter()
            .position(|(held, form, _)| held == fingerprint && form == run.form());
        if known.is_none() {
            let data = run.training_data(context)?.dataset;
            self.0
                .push((fingerprint.to_owned(), run.form().clone(), data));
        }
        let (_, _, data) = &self.0[known.unwrap_or(self.0.len() - 1)];
        let rng = &mut stream(0, Purpose::Evaluation, 0);
        let rows = index::sample(rng, data.len(), ROWS.min(data.len())).into_vec();
        let codes = run.encode_rows(&**data, &rows, context)?;

        let (mean, latents) = (&codes.mean, 0..run.latents());
        let log_variance = codes.log_variance.as_ref();
        let variance = log_variance.and_then(|v| v.mapv(|v| f64::from(v).exp()).mean_axis(Axis(0)));
        let shared = SharedCodes {
            mean: mean.mapv(f64::from),
            active: Vec::from_iter(
                latents
                    .clone()
                    .filter(|&j| mean.column(j).var(0.0) > ACTIVE_VARIANCE),
            ),
            kl: log_variance.map(|v| latents.map(|j| kl(mean.column(j), v.column(j))).collect()),
            variance: variance.map_or_else(|| vec![0.0; run.latents()], |v| v.to_vec()),
        };
        match shared
            .mean
            .iter()
            .chain(shared.kl.iter().flatten())
            .all(|value| value.is_finite())
        {
            true => Ok(shared),
            false => Err(Error::Data(
                "its codes are not finite; train it again at a lower rate".into(),
            )),
        }
    }
}
