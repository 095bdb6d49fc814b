//! Scores of the codes alone: how far the latents are from independent. Constant latents are dropped.

use ndarray::{Array1, Array2};
use rayon::prelude::*;

use crate::definition::{Computation, Extremes, Metric, Scope};
use crate::input::Defined;
use crate::prepared::LATENT_BINS;
use crate::shared::information::{Dependence, Information};
use crate::shared::{check_pairs, varying};
use crate::stats::{centre, mean};
use crate::symmetric::{add_to_lower, cholesky_pivots, eigenvalues};
use crate::workspace::{Part, Workspace};

pub(super) const TOTAL_CORRELATION: Metric = Metric::new(
    "gaussian_total_correlation",
    "Gaussian total correlation",
    "The total correlation, in nats, of a Gaussian with the codes' covariance.",
    &COVARYING,
    total_correlation,
)
.unsupervised();

pub(super) const WASSERSTEIN: Metric = Metric::new(
    "gaussian_wasserstein_correlation",
    "Wasserstein correlation",
    "The squared Wasserstein distance from that Gaussian to the product of its marginals.",
    &COVARYING,
    |cx| Ok(cx.shared::<Wasserstein>()?.0 * cx.shared::<Covariance>()?.trace()),
)
.unsupervised();

pub(super) const WASSERSTEIN_NORMALISED: Metric = Metric::new(
    "gaussian_wasserstein_correlation_norm",
    "Wasserstein correlation (normalised)",
    "The Wasserstein correlation over the codes' total variance.",
    &COVARYING,
    |cx| Ok(cx.shared::<Wasserstein>()?.0),
)
.unsupervised();

pub(crate) const MUTUAL_INFORMATION: Metric = Metric::new(
    "mutual_info_score",
    "Latent mutual information",
    "The mean mutual information, in nats, between two binned latents.",
    &PAIRWISE,
    mutual_information,
)
.unsupervised()
.needing_two_latents();

static COVARYING: Computation = Computation {
    name: "covariance",
    scope: Scope::EveryRow,
    extremes: Extremes::None,
    cost: |size| {
        size.rows * size.latents * (8.0 + 0.08 * size.latents) + 0.5 * size.latents.powi(3)
    },
};

static PAIRWISE: Computation = Computation {
    name: "latent pairs",
    scope: Scope::EveryRow,
    extremes: Extremes::All,
    cost: |size| {
        10.0 * size.rows * size.latents + size.limited_latents.powi(2) * (0.5 * size.rows + 3e3)
    },
};

/// A square matrix with these entries in its lower triangle, and zeros above it.
fn lower(size: usize, entry: impl Fn(usize, usize) -> f64) -> Array2<f64> {
    let mut matrix = Array2::zeros((size, size));
    for (a, mut row) in matrix.rows_mut().into_iter().enumerate() {
        (0..=a).for_each(|b| row[b] = entry(a, b));
    }
    matrix
}

/// The lower triangle of the covariance.
struct Covariance(Array2<f64>);

impl Covariance {
    fn trace(&self) -> f64 {
        self.0.diag().iter().sum()
    }
}

impl Part for Covariance {
    fn compute(cx: &Workspace) -> Defined<Self> {
        let table = cx.table;
        check_pairs(table.latents(), cx.settings.limits)?;
        let means = Array1::from(table.map_columns(&cx.progress, |_, z| centre(z))?);
        let latents: Vec<usize> = (0..table.latents()).collect();
        let mut scatter = Array2::zeros((latents.len(), latents.len()));
        for rows in (0..table.rows()).collect::<Vec<_>>().chunks(1024) {
            cx.progress.step(rows.len() as f64 / table.rows() as f64)?;
            let centred = table.matrix(rows, &latents) - &means;
            add_to_lower(1.0, centred.t(), centred.t(), scatter.view_mut());
        }
        let covariance = scatter / (table.rows().max(2) - 1) as f64;
        let kept = varying(
            covariance
                .diag()
                .iter()
                .map(|variance| variance.is_normal()),
        )?;
        Ok(Self(lower(kept.len(), |a, b| {
            covariance[[kept[a], kept[b]]]
        })))
    }
}

fn total_correlation(cx: &Workspace) -> Defined<f64> {
    gaussian_total_correlation(&cx.shared::<Covariance>()?.0).ok_or_else(|| {
        "it is infinite, because some latent is a linear function of the others".into()
    })
}

/// The total correlation of a Gaussian with the covariance `v`, which has no zero on its diagonal.
/// `None` if it is singular. Only the lower triangle is read.
pub(crate) fn gaussian_total_correlation(v: &Array2<f64>) -> Option<f64> {
    let deviation = v.diag().mapv(f64::sqrt);
    let correlation = lower(v.nrows(), |a, b| v[[a, b]] / deviation[a] / deviation[b]);
    // A squared pivot is the share of a latent's variance that the earlier ones leave unexplained.
    let pivots = cholesky_pivots(correlation)?;
    let is_regular = pivots.iter().all(|pivot| pivot.powi(2) > 1e-13);
    is_regular.then(|| pivots.iter().map(|pivot| pivot.recip().ln()).sum())
}

/// The normalised Wasserstein correlation.
struct Wasserstein(f64);

impl Part for Wasserstein {
    fn compute(cx: &Workspace) -> Defined<Self> {
        let covariance = cx.shared::<Covariance>()?;
        let (v, trace) = (&covariance.0, covariance.trace());
        let deviation = v.diag().mapv(|variance| (variance / trace).sqrt());
        let scaled = lower(v.nrows(), |a, b| {
            v[[a, b]] / trace * deviation[a] * deviation[b]
        });
        let values = eigenvalues(scaled, &|| cx.progress.poll())?;
        let roots = values.iter().map(|value| value.max(0.0).sqrt());
        Ok(Self(2.0 - 2.0 * roots.sum::<f64>()))
    }
}

fn mutual_information(cx: &Workspace) -> Defined<f64> {
    let (table, progress) = (cx.table, &cx.progress);
    let varying = cx.shared::<Information>()?.varying_latents()?;
    if varying.len() < 2 {
        return Err("it needs at least two latents that vary, and there is one".into());
    }
    // The pairs grow with the square of the width, so wide codes are thinned evenly.
    let count = varying.len().min(cx.settings.limits.latents);
    check_pairs(count, cx.settings.limits)?;
    let latents = (0..count)
        .into_par_iter()
        .map(|place| varying[place * varying.len() / count]);
    let binned = latents.map(|j| {
        let z = table.column(j);
        table.bins(j, &z)
    });
    let binned: Vec<Vec<u8>> = binned.collect();
    let by_first = (1..count).into_par_iter().map(|first| {
        progress.step(1.0 / count as f64)?;
        let with = |second: &Vec<u8>| {
            let pairs = binned[first]
                .iter()
                .zip(second)
                .map(|(&a, &b)| (a.into(), b.into()));
            Dependence::count(pairs, LATENT_BINS, LATENT_BINS).mutual
        };
        Ok(binned[..first].iter().map(with).collect())
    });
    Ok(mean(by_first.collect::<Defined<Vec<Vec<f64>>>>()?.concat()))
}
