//! Scores of the codes alone: how far the latents are from independent. Constant latents are dropped.

use nalgebra::DMatrix;
use ndarray::linalg::general_mat_mul;
use ndarray::{Array1, Array2};
use rayon::prelude::*;

use crate::definition::{Computation, Extremes, Metric, Scope};
use crate::input::Defined;
use crate::prepared::LATENT_BINS;
use crate::shared::information::{Dependence, Information};
use crate::shared::{check_pairs, varying};
use crate::stats::{centre, mean};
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
    |cx| Ok(cx.shared::<Wasserstein>()?.0 * cx.shared::<Covariance>()?.0.trace()),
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

struct Covariance(DMatrix<f64>);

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
            general_mat_mul(1.0, &centred.t(), &centred, 1.0, &mut scatter);
        }
        let covariance = scatter / (table.rows().max(2) - 1) as f64;
        let kept = varying(
            covariance
                .diag()
                .iter()
                .map(|variance| variance.is_normal()),
        )?;
        Ok(Self(DMatrix::from_fn(kept.len(), kept.len(), |a, b| {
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
/// `None` if it is singular.
pub(crate) fn gaussian_total_correlation(v: &DMatrix<f64>) -> Option<f64> {
    let deviation = v.diagonal().map(f64::sqrt);
    let correlation = v.map_with_location(|a, b, v| v / deviation[a] / deviation[b]);
    // A squared pivot is the share of a latent's variance that the earlier ones leave unexplained.
    let pivots = correlation
        .cholesky()
        .map(|factor| factor.l_dirty().diagonal());
    let pivots = pivots.filter(|pivots| pivots.min().powi(2) > 1e-13)?;
    Some(pivots.iter().map(|pivot| pivot.recip().ln()).sum())
}

/// The normalised Wasserstein correlation.
struct Wasserstein(f64);

impl Part for Wasserstein {
    fn compute(cx: &Workspace) -> Defined<Self> {
        let Covariance(v) = &*cx.shared()?;
        let v = v / v.trace();
        let deviation = v.diagonal().map(f64::sqrt);
        let scaled = v.map_with_location(|a, b, v| v * deviation[a] * deviation[b]);
        let roots = scaled
            .symmetric_eigenvalues()
            .map(|eigenvalue| eigenvalue.max(0.0).sqrt());
        Ok(Self(2.0 - 2.0 * roots.sum()))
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
