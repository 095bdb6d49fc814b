//! The mean correlation coefficient of nonlinear ICA.

use ndarray::{ArrayView2, Axis};
use pathfinding::prelude::{Matrix, kuhn_munkres};

use crate::definition::{Computation, Definition, Extremes, Metric, Scope};
use crate::input::Defined;
use crate::shared::correlation::{CORRELATING, Correlation};
use crate::shared::varying;
use crate::stats::mean;
use crate::workspace::Workspace;

pub(super) const PEARSON: Metric = Metric::new(
    "mcc_pearson",
    "MCC",
    "The mean absolute correlation when factors and latents are matched one to one.",
    &CORRELATING,
    mcc::<false>,
)
.in_family("mcc")
.by_default()
.using_order()
.measuring(Definition::Informative);

pub(super) const SPEARMAN: Metric = Metric::new(
    "mcc_spearman",
    "MCC (Spearman)",
    "MCC on ranks, so that a monotone warp of a latent costs nothing.",
    &RANKING,
    mcc::<true>,
)
.in_family("mcc")
.using_order()
.measuring(Definition::Informative);

static RANKING: Computation = Computation {
    name: "rank correlations",
    scope: Scope::EveryRow,
    extremes: Extremes::None,
    cost: |size| size.rows * (size.latents + size.factors) * (10.0 + 2.0 * size.rows.log2()),
};

fn mcc<const RANKED: bool>(cx: &Workspace) -> Defined<f64> {
    let correlation = cx.shared::<Correlation<RANKED>>()?;
    let latents = varying(correlation.variance.iter().map(|&variance| variance > 0.0))?;
    let strength = correlation.matrix.select(Axis(0), &latents).abs();
    let pairs = best_matching(strength.view());
    Ok(mean(pairs.into_iter().map(|pair| strength[pair])))
}

/// The one-to-one pairs of row and column with the greatest sum of strengths, each from 0 to 1.
pub fn best_matching(strength: ArrayView2<f64>) -> Vec<(usize, usize)> {
    if strength.nrows() > strength.ncols() {
        let pairs = best_matching(strength.t()).into_iter();
        return pairs.map(|(column, row)| (row, column)).collect();
    }
    // The solver needs totally ordered weights; twelve digits are plenty to choose a matching.
    let weight = |pair| (strength[pair] * 1e12) as i64;
    let (_, partners) = kuhn_munkres(&Matrix::from_fn(strength.nrows(), strength.ncols(), weight));
    partners.into_iter().enumerate().collect()
}
