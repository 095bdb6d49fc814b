//! The uncorrelated directions from which a table's latents are made.

use ndarray::{Array1, Array2, ArrayView2, Axis, concatenate, s};
use unbraid_core::{Context, FactorKind, Result};
use unbraid_data::Dataset;
use unbraid_learn::Loader;
use unbraid_metrics::linear::Ridge;

use super::pca::{Pca, covariance};
use super::rows::Rows;
use crate::config::Config;

/// A fit whose left-out r² is so much higher than the other's is taken alone.
const CLEAR_LEAD: f64 = 0.15;

/// The probes of any labelled factors, and the principal components of what those leave over.
pub(super) struct Basis {
    /// `[values, factors]`: from a centred sample to each probe, in any scale.
    pub probes: Array2<f64>,
    /// `[values, components]`: from a centred sample to its components, each of variance 1.
    pub weights: Array2<f64>,
    /// Each component's direction among the values, and its variance there.
    pub pca: Pca,
    /// `[rows, components]`: the components of the rows.
    pub white: Array2<f32>,
}

impl Basis {
    /// The basis of the `rows` that `loader` trains on, with at most `count` components.
    pub fn new(data: &dyn Dataset, loader: &Loader, rows: &Rows, count: usize) -> Self {
        let probes = probes(data, loader);
        let (named, pca) = (probes.ncols(), Pca::of(rows, count));
        let both = concatenate![Axis(1), probes, pca.axes];
        let scores = rows.times(&both);
        let all = covariance(scores.view());
        let inverse = Pca::of_covariance(&all.slice(s![..named, ..named]).to_owned()).power(-1.0);
        let explained = inverse.dot(&all.slice(s![..named, named..]));
        let residual = concatenate![Axis(0), -explained, Array2::eye(pca.variances.len())];
        let left = Pca::of_covariance(&residual.t().dot(&all).dot(&residual));
        let whitening = residual.dot(&left.axes) / left.variances.sqrt();
        Self {
            probes,
            weights: both.dot(&whitening),
            white: scores.dot(&whitening.mapv(|w| w as f32)),
            pca: Pca {
                axes: pca.axes.dot(&left.axes),
                variances: left.variances,
            },
        }
    }

    /// The number of components.
    pub fn rank(&self) -> usize {
        self.pca.variances.len()
    }
}

/// Warns of each labelled factor whose classes have no order, since one probe cannot tell them apart.
pub(crate) fn warn_of_unordered_labels(
    config: &Config,
    data: &dyn Dataset,
    context: &Context,
) -> Result<()> {
    let batches = config.method.batch_spec(&config.settings);
    for factor in batches
        .tied_factors(data, &config.settings)?
        .into_iter()
        .map(|k| &data.factors()[k])
    {
        if factor.kind == FactorKind::Nominal && factor.classes > Some(2) {
            context.monitor.warning(&format!(
                "the classes of '{}' have no order, so one latent cannot hold them; \
                 label a yes-or-no column for each class instead",
                factor.name
            ));
        }
    }
    Ok(())
}

/// The ridge regression of each labelled factor on the samples, as `[values, factors]`.
fn probes(data: &dyn Dataset, loader: &Loader) -> Array2<f64> {
    let mut probes = Array2::zeros((data.form().values(), loader.labelled_factors()));
    let Some((rows, targets)) = loader.labelled() else {
        return probes;
    };
    let known = |factor| {
        let known = (0..rows.len()).filter(move |&at| !targets[[at, factor]].is_nan());
        Vec::from_iter(known.take(Rows::most(data)))
    };
    let factors = Vec::from_iter(0..targets.ncols());
    // Factors that are known on the same rows share one decomposition.
    for factors in factors.chunk_by(|&a, &b| known(a) == known(b)) {
        let known = known(factors[0]);
        if known.is_empty() {
            continue;
        }
        let samples = Rows::new(data, known.iter().map(|&at| rows[at]).collect());
        let targets = targets.select(Axis(0), &known).select(Axis(1), factors);
        let weights = ridge(data, samples.matrix().view(), targets.view());
        (probes.slice_mut(s![.., factors[0]..factors[0] + factors.len()])).assign(&weights);
    }
    probes
}

/// Fits the standardised columns and the columns in their own scales, which suits an embedding.
/// Each target takes a blend of the two fits, which leans to the one that predicts left-out rows better.
fn ridge(data: &dyn Dataset, samples: ArrayView2<f32>, targets: ArrayView2<f64>) -> Array2<f64> {
    let mut scales = Array1::ones(samples.ncols());
    let numbers = data
        .table()
        .into_iter()
        .flat_map(|table| table.schema().numbers());
    (scales.iter_mut().zip(numbers)).for_each(|(scale, (_, number))| *scale = number.scale);
    let (mut fit, raw) = rayon::join(
        || Ridge::fit(samples, targets),
        || Ridge::fit((samples.mapv(f64::from) * &scales).view(), targets),
    );
    for (k, mut weights) in fit.weights.columns_mut().into_iter().enumerate() {
        let lead = raw.left_out_r2[k] - fit.left_out_r2[k];
        let share = (0.5 + lead / (2.0 * CLEAR_LEAD)).clamp(0.0, 1.0);
        weights *= 1.0 - share;
        weights.scaled_add(share, &(&raw.weights.column(k) * &scales));
    }
    // Probes of one size keep their covariance well conditioned.
    for mut weights in fit.weights.columns_mut() {
        weights /= weights.dot(&weights).sqrt().max(f64::MIN_POSITIVE);
    }
    fit.weights
}
