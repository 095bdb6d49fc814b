//! A model's codes for a sample of its data, and what they say of each latent.

use ndarray::ArrayView1;
use rand::seq::index;
use unbraid_data::{Dataset, FactorKind};
use unbraid_learn::random::{Purpose, stream};
use unbraid_metrics::FactorKind::{Continuous, Discrete, Nominal};
use unbraid_metrics::Interventions;
use unbraid_report::{Latent, count};

use super::grid::Grid;
use super::{Encoder, Run};
use crate::score::score_with;
use crate::{Context, EncodeOptions, Factor, Matrix, Result, ScoreOptions, Scores, Table, Verdict};

/// The standard protocol has 10,000 images to train classifiers and 5,000 to test them.
const ROWS: usize = 15_000;

/// A latent is active if its mean varies more than this over the data (Burda et al., 2016).
pub(super) const ACTIVE_VARIANCE: f32 = 0.01;

pub(crate) struct Survey {
    /// The rows that were drawn, in random order.
    pub rows: Vec<usize>,
    /// Their posterior means.
    pub mean: Matrix,
    /// `None` if the codes are not sampled.
    log_variance: Option<Matrix>,
}

impl Run {
    /// Scores the model on a random 15,000 samples, or on all if the options ask to be exact.
    ///
    /// Where the factors form a full grid, BetaVAE, FactorVAE and unfairness intervene on it.
    pub fn score(
        &self,
        data: &EncodeOptions,
        options: &ScoreOptions,
        context: &Context,
    ) -> Result<Scores> {
        options.check()?;
        let mut options = options.clone();
        options.seed = options.seed.or_else(|| Some(self.config().ok()?.seed()));
        let scores = context.install(|| {
            let data = self.data(data, context)?.dataset;
            Survey::new(self, &*data, &options, context)?.score(self, &*data, &options, context)
        })?;
        scores
            .warnings
            .iter()
            .for_each(|warning| context.monitor.warning(warning));
        Ok(scores)
    }
}

impl Survey {
    pub fn new(
        encoder: &dyn Encoder,
        data: &dyn Dataset,
        options: &ScoreOptions,
        context: &Context,
    ) -> Result<Self> {
        let rng = &mut stream(options.seed.unwrap_or(0), Purpose::Evaluation, 0);
        let wanted = if options.exact {
            data.len()
        } else {
            ROWS.min(data.len())
        };
        let mut rows = index::sample(rng, data.len(), wanted).into_vec();
        if options.split == crate::Split::Ordered {
            rows.sort_unstable();
        }
        let codes = encoder.encode_rows(data, &rows, context)?;
        Ok(Self {
            rows,
            mean: Matrix::from_array(codes.mean),
            log_variance: codes.log_variance.map(Matrix::from_array),
        })
    }

    /// The factor `k` of the rows that were drawn.
    pub fn factor(&self, data: &dyn Dataset, k: usize) -> Factor {
        let factor = &data.factors()[k];
        let kind = match factor.kind {
            FactorKind::Continuous => Continuous,
            FactorKind::Discrete { .. } if !factor.labels.is_empty() => Nominal,
            FactorKind::Discrete { .. } => Discrete,
        };
        let levels = self.rows.iter().map(|&row| data.factor_level(row, k));
        Factor::new(&factor.name, kind, levels.collect())
    }

    pub fn score(
        &self,
        encoder: &dyn Encoder,
        data: &dyn Dataset,
        options: &ScoreOptions,
        context: &Context,
    ) -> Result<Scores> {
        let factors = (0..data.factors().len()).map(|k| self.factor(data, k));
        let mut table = Table::new(&self.mean, factors.collect());
        if self.rows.len() < data.len() {
            let [drawn, all] = [self.rows.len(), data.len()].map(|rows| count(rows as u64));
            let note = format!(
                "scores are of a random {drawn} of the {all} {}; `unbraid score RUN --exact` takes them all",
                data.form().noun()
            );
            context.monitor.note(&note);
            table.notes.push(note);
        }
        let is_quantised = encoder.quantises(self.log_variance.is_some());
        let options = &ScoreOptions {
            discrete_latents: options.discrete_latents || is_quantised,
            ..options.clone()
        };
        let grid = Grid::new(encoder, self.mean.columns(), data, context);
        score_with(
            &table,
            grid.as_ref().map(|grid| grid as &dyn Interventions),
            options,
            context,
        )
    }

    /// The latents by falling KL or else variance, each named for the factor that it follows.
    pub fn latents(&self, scores: Option<&Scores>) -> Vec<Latent> {
        let (means, log_variances) = (
            self.mean.view(),
            self.log_variance.as_ref().map(Matrix::view),
        );
        let latent = |index| Latent {
            index,
            kl: log_variances.map(|all| kl(means.column(index), all.column(index))),
            active: means.column(index).var(0.0) > ACTIVE_VARIANCE,
            follows: scores.and_then(|scores| follows(scores, index)),
        };
        let mut latents: Vec<_> = (0..self.mean.columns()).map(latent).collect();
        let rank = |l: &Latent| {
            l.kl.unwrap_or_else(|| means.column(l.index).var(0.0).into())
        };
        latents.sort_by(|a, b| rank(b).total_cmp(&rank(a)));
        latents
    }
}

/// The mean of `½ (μ² + e^v − v − 1)`.
pub(super) fn kl(mean: ArrayView1<f32>, log_variance: ArrayView1<f32>) -> f64 {
    let term = |(&mu, &v): (&f32, &f32)| f64::from(mu * mu + v.exp_m1() - v) / 2.0;
    mean.iter().zip(log_variance).map(term).sum::<f64>() / mean.len() as f64
}

/// Of the factors that the latent carries, the one that it tells most of.
fn follows(scores: &Scores, latent: usize) -> Option<String> {
    let clear = scores.findings.iter();
    let clear = clear.filter(|finding| finding.verdict != Verdict::Faint);
    let carried = clear.filter_map(|finding| {
        let carrier = finding
            .carriers
            .iter()
            .find(|carrier| carrier.latent == latent)?;
        Some((carrier.information, &finding.factor))
    });
    Some(carried.max_by(|a, b| a.0.total_cmp(&b.0))?.1.clone())
}
