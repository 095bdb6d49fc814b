//! Our variant of 3CharM. It bins by rank, corrects for chance, forgives what factors share, weighs
//! factors equally and counts the latents that mix them.

use ndarray::{Array2, ArrayView1};
use rayon::prelude::*;

use super::{Basis, Extremes, Metric, Scope};
use crate::audit::Definition;
use crate::context::{Context, Defined};
use crate::shared::adjusted::{Adjusted, Ranked};
use crate::shared::design::Design;
use crate::stats::{argmax, max, mean, ratio};

/// A latent that tells this share of a factor counts fully among those that carry it.
const CARRYING_SHARE: f64 = 0.1;

pub(super) const ROBUST_CHARM: Metric = Metric::new(
    "3charm_robust",
    "Robust 3CharM",
    "How much of each factor sits in a latent of its own, less what other latents mix; by ranks.",
    &RANKING,
    robust_charm,
)
.by_default()
.measuring(Definition::Informative)
.needing_two_factors();

static RANKING: Basis = Basis {
    name: "ranked information",
    scope: Scope::Limited,
    extremes: Extremes::None,
    cost: |size| {
        let per_column = size.rows * (50.0 + 8.0 * size.factors) + 2e3 * size.classes;
        (size.latents + size.factors) * per_column
    },
};

fn robust_charm(cx: &Context) -> Defined<f64> {
    let design = cx.shared::<Design>()?;
    let (codes, pace) = (&design.codes, &cx.pace);
    let factors = Vec::from_iter(design.factors.iter().map(Ranked::new));
    let told = (0..codes.ncols()).into_par_iter().map(|j| {
        pace.poll()?;
        Ok(Ranked::all_by_rank(&factors, codes.column(j)))
    });
    let told: Vec<Vec<Adjusted>> = told.collect::<Defined<_>>()?;
    let shared = (design.factors.par_iter()).map(|v| Ranked::all_by_factor(&factors, v));
    let shared: Vec<Vec<Adjusted>> = shared.collect();

    // A function of factor k tells of factor l at most what k itself does. The rest is a leak.
    let leak = |j: usize, k: usize| {
        let beyond = |l: usize| told[j][l].beyond(shared[k][l].share) * factors[l].entropy;
        max((0..factors.len()).filter(|&l| l != k).map(beyond))
    };
    let shape = (told.len(), factors.len());
    let information = Array2::from_shape_fn(shape, |(j, k)| told[j][k].share * factors[k].entropy);
    let gaps = Array2::from_shape_fn(shape, |(j, k)| (information[[j, k]] - leak(j, k)).max(0.0));
    let largest = |row: ArrayView1<f64>| max(row.iter().copied());
    let purity = |j: usize| ratio(largest(gaps.row(j)), largest(information.row(j)));

    let of_factor = |k: usize| {
        let best = argmax(gaps.column(k).iter().copied());
        let (mut pure, mut all) = (1.0, 1.0);
        for j in (0..told.len()).filter(|&j| j != best) {
            let weight = (told[j][k].beyond(0.0) / CARRYING_SHARE).min(1.0);
            pure += weight * purity(j);
            all += weight;
        }
        ratio(gaps[[best, k]], factors[k].entropy) * pure / all
    };
    Ok(mean((0..factors.len()).map(of_factor)))
}
