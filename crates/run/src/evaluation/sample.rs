//! A model's codes for a sample of its data, and what they say of each latent.

use ndarray::ArrayView1;
use rand::seq::index;
use unbraid_core::number::count;
use unbraid_core::{Context, Error, Matrix, Result};
use unbraid_data::{Dataset, FullGrid};
use unbraid_learn::random::{Purpose, stream};
use unbraid_metrics::{
    Factor, Interventions, ScoreOptions, Scores, Table, Verdict, score_with, scoring_cost,
};
use unbraid_report::Latent;

use crate::EncodeOptions;
use crate::config::Config;
use crate::evaluation::interventions::GridInterventions;
use crate::model::encode::ACTIVE_VARIANCE;
use crate::model::{Encoder, Run};

/// The standard protocol has 10,000 images to train classifiers and 5,000 to test them.
const ROWS: usize = 15_000;

/// The fewest rows that can be scored.
const FEWEST_ROWS: usize = 2;

/// Interventions may encode any sample, so they are used only if training saw the labels of at most
/// this share of the samples.
const NEGLIGIBLE_SHARE: f64 = 0.01;

pub(crate) struct EncodedSample {
    /// The rows that were drawn, in random order.
    pub rows: Vec<usize>,
    /// How many rows could not be drawn, since training saw their labels.
    excluded: usize,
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
        let scores = crate::pool::install(context, || {
            let data = self.data(data, context)?.dataset;
            EncodedSample::new(self, &*data, &options, context)?
                .score(self, &*data, &options, context)
        })?;
        context.warnings(&scores.warnings);
        Ok(scores)
    }
}

impl EncodedSample {
    pub fn new(
        encoder: &dyn Encoder,
        data: &dyn Dataset,
        options: &ScoreOptions,
        context: &Context,
    ) -> Result<Self> {
        let rng = &mut stream(options.seed.unwrap_or(0), Purpose::Evaluation, 0);
        let seen = encoder.unscorable(data, context)?;
        let mut pool = Vec::from_iter(0..data.len());
        // With nothing left to score, the seen rows still serve for pictures.
        if data.len() - seen.len() >= FEWEST_ROWS {
            pool.retain(|row| seen.binary_search(row).is_err());
        }
        let wanted = if options.exact {
            pool.len()
        } else {
            ROWS.min(pool.len())
        };
        let drawn = index::sample(rng, pool.len(), wanted).into_iter();
        let mut rows = Vec::from_iter(drawn.map(|at| pool[at]));
        if options.split == unbraid_metrics::Split::Ordered {
            rows.sort_unstable();
        }
        let codes = encoder.encode_rows(data, &rows, context)?;
        Ok(Self {
            rows,
            excluded: seen.len(),
            mean: Matrix::from_array(codes.mean),
            log_variance: codes.log_variance.map(Matrix::from_array),
        })
    }

    /// Whether `data` has enough rows whose labels training never saw.
    pub fn is_scorable(&self, data: &dyn Dataset) -> bool {
        data.len() - self.excluded >= FEWEST_ROWS
    }

    /// The factor `k` of the rows that were drawn.
    pub fn factor(&self, data: &dyn Dataset, k: usize) -> Factor {
        let factor = &data.factors()[k];

        let levels = self.rows.iter().map(|&row| data.factor_level(row, k));
        Factor {
            labels: factor.labels.clone(),
            ..Factor::new(&factor.name, factor.kind, levels.collect())
        }
    }

    /// The codes and the factors of the rows that were drawn.
    pub fn table(&self, data: &dyn Dataset) -> Table<'_> {
        let factors = (0..data.factors().len()).map(|k| self.factor(data, k));
        Table::new(&self.mean, factors.collect())
    }

    pub fn score(
        &self,
        encoder: &dyn Encoder,
        data: &dyn Dataset,
        options: &ScoreOptions,
        context: &Context,
    ) -> Result<Scores> {
        let (noun, unseen) = (data.form().noun(), data.len() - self.excluded);
        if self.excluded > 0 && !self.is_scorable(data) {
            return Err(Error::Data(format!(
                "training saw the labels of these {noun}, so their scores would measure memory; \
                 score others with: unbraid score RUN FACTORS --data DATA"
            )));
        }
        let mut table = self.table(data);
        let [drawn, all] = [self.rows.len(), unseen].map(|rows| count(rows as u64));
        table.notes.extend(
            (self.excluded > 0).then(|| {
                format!("scores come from the {all} {noun} whose labels training never saw")
            }),
        );
        table.notes.extend((self.rows.len() < unseen).then(|| {
            format!(
                "scores are of a random {drawn} of the {all} {noun}; `unbraid score RUN --exact` takes them all"
            )
        }));
        context.notes(&table.notes);
        let is_quantised = encoder.quantises();
        let options = &mut options.clone();
        options.discrete_latents |= is_quantised;
        let grid = GridInterventions::new(encoder, self.mean.columns(), data, context)
            .filter(|_| self.excluded as f64 <= NEGLIGIBLE_SHARE * data.len() as f64);
        let scores = score_with(
            &table,
            grid.as_ref().map(|grid| grid as &dyn Interventions),
            options,
            context,
        );
        // These notes quote nothing from the data, so a page may show them.
        scores.map(|mut scores| {
            scores.reading_notes = 0;
            scores.protocol.data = Some(data.fingerprint());
            scores
        })
    }

    /// The latents by descending KL, or by variance if the model has no KL. Each is labelled with
    /// the factor that it follows.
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

/// What scoring a run would take, without computing anything.
pub struct ScoringWork {
    /// The seconds that the metrics take on one core, roughly.
    pub seconds: f64,
    /// The number of samples that the model has to encode.
    pub encoded: usize,
}

impl ScoringWork {
    /// The most rows of a data set that a model is scored on.
    pub const MOST_ROWS: usize = ROWS;

    /// For codes of this many `latents` on `data`. Without `metrics`, it is for a report.
    pub fn of(data: &dyn Dataset, latents: usize, metrics: &[String]) -> Result<Self> {
        let rng = &mut stream(0, Purpose::Evaluation, 0);
        let rows = index::sample(rng, data.len(), ROWS.min(data.len())).into_vec();
        let sample = EncodedSample {
            mean: Matrix::new(vec![0.0; rows.len() * latents], latents)?,
            rows,
            excluded: 0,
            log_variance: None,
        };
        let intervenes = FullGrid::of(data).is_some();
        let cost = scoring_cost(&sample.table(data), intervenes, &options_for(metrics, 0))?;
        Ok(Self {
            seconds: cost.seconds,
            encoded: match intervenes && cost.draws_batches {
                // The batches hold about as many samples as the largest grids.
                true => data.len(),
                false => sample.rows.len(),
            },
        })
    }
}

/// The mean of `½ (μ² + e^v − v − 1)`.
pub(crate) fn kl(mean: ArrayView1<f32>, log_variance: ArrayView1<f32>) -> f64 {
    let term = |(&mu, &v): (&f32, &f32)| f64::from(mu * mu + v.exp_m1() - v) / 2.0;
    mean.iter().zip(log_variance).map(term).sum::<f64>() / mean.len() as f64
}

/// Among the factors that the latent carries, the one about which it has the most information.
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

/// The default options, with the seed of the run.
pub(crate) fn own_options(config: &Config) -> ScoreOptions {
    options_for(&[], config.seed())
}

/// How the run with this `seed` is scored: on `metrics` without intervals or, if there are none, as
/// for a report.
pub(crate) fn options_for(metrics: &[String], seed: u64) -> ScoreOptions {
    let mut options = ScoreOptions::of(metrics);
    options.seed = Some(seed);
    match metrics.is_empty() {
        true => options,
        false => options.values_only(),
    }
}
