//! A model's codes for a sample of its data, and what they say of each latent.

use std::ops::ControlFlow;

use ndarray::{Array2, ArrayView1};
use rand::seq::index;
use unbraid_data::{Dataset, FactorKind};
use unbraid_learn::random::{Purpose, stream};
use unbraid_metrics::{Factor, Options, Progress, Scores};
use unbraid_report::Latent;

use super::Run;
use crate::{Context, Error, Result, Stage};

/// The images that scores are counted on, as in Locatello et al. (2019).
const ROWS: usize = 10_000;

/// A latent is active if its mean varies more than this over the data (Burda et al., 2016).
const ACTIVE_VARIANCE: f32 = 0.01;

/// A latent follows the factor that it tells most of, if it holds this share of its entropy.
const FOLLOWS: f64 = 0.1;

pub(super) struct Survey {
    /// The rows that were drawn, in random order.
    pub rows: Vec<usize>,
    /// Their posterior means.
    pub mean: Array2<f32>,
    /// The latents, by falling KL.
    pub latents: Vec<Latent>,
    /// `None` if the data has no factors.
    pub scores: Option<Scores>,
}

impl Survey {
    pub fn new(run: &Run, data: &dyn Dataset, seed: u64, context: &Context) -> Result<Self> {
        let rng = &mut stream(seed, Purpose::Evaluation, 0);
        let rows = index::sample(rng, data.len(), ROWS.min(data.len())).into_vec();
        let codes = run.encode_rows(data, &rows, context)?;
        let scorable = !data.factors().is_empty() && rows.len() > 1;
        let scores = scorable
            .then(|| score(&codes.mean, data, &rows, seed, context))
            .transpose()?;

        let latent = |index| {
            let (mean, log_variance) = (codes.mean.column(index), codes.log_variance.column(index));
            Latent {
                index,
                kl: kl(mean, log_variance),
                active: mean.var(0.0) > ACTIVE_VARIANCE,
                follows: scores.as_ref().and_then(|scores| follows(scores, index)),
            }
        };
        let mut latents: Vec<_> = (0..run.latents()).map(latent).collect();
        latents.sort_by(|a, b| b.kl.total_cmp(&a.kl));
        Ok(Self {
            rows,
            mean: codes.mean,
            latents,
            scores,
        })
    }
}

fn score(
    codes: &Array2<f32>,
    data: &dyn Dataset,
    rows: &[usize],
    seed: u64,
    context: &Context,
) -> Result<Scores> {
    let factor = |(k, factor): (usize, &unbraid_data::Factor)| Factor {
        name: factor.name.clone(),
        kind: match factor.kind {
            FactorKind::Continuous => unbraid_metrics::FactorKind::Continuous,
            _ => unbraid_metrics::FactorKind::Discrete,
        },
        values: rows.iter().map(|&row| data.factor_value(row, k)).collect(),
    };
    let factors: Vec<_> = data.factors().iter().enumerate().map(factor).collect();
    let watcher = |progress: Progress| match context.advance((100.0 * progress.fraction) as u64) {
        Ok(()) => ControlFlow::Continue(()),
        Err(_) => ControlFlow::Break(()),
    };
    let options = Options {
        seed,
        watcher: Some(&watcher),
        ..Options::default()
    };
    let scores = context.stage(Stage::Scoring, 0, 100, || {
        unbraid_metrics::score(codes.view(), &factors, &options)
    });
    scores.map_err(|error| match error {
        unbraid_metrics::Error::Interrupted => Error::Interrupted { saved: None },
        other => Error::Data(other.to_string()),
    })
}

/// The mean of `½ (μ² + e^v − v − 1)`.
fn kl(mean: ArrayView1<f32>, log_variance: ArrayView1<f32>) -> f64 {
    let term = |(&mu, &v): (&f32, &f32)| f64::from(mu * mu + v.exp_m1() - v) / 2.0;
    mean.iter().zip(log_variance).map(term).sum::<f64>() / mean.len() as f64
}

fn follows(scores: &Scores, latent: usize) -> Option<String> {
    let shares = scores
        .information
        .row(latent)
        .into_iter()
        .zip(&scores.factors);
    let (&share, factor) = shares.max_by(|a, b| a.0.total_cmp(b.0))?;
    (share >= FOLLOWS).then(|| factor.name.clone())
}
