//! Our variant of 3CharM. It bins by rank, corrects for chance, discounts the information that
//! factors share, weighs factors equally and penalises latents that mix factors.

use rayon::prelude::*;

use crate::definition::{Computation, Definition, Extremes, Metric, Scope};
use crate::input::Defined;
use crate::shared::adjusted::{Adjusted, Ranked, Run, ascending};
use crate::shared::design::Design;
use crate::stats::{argmax, max, mean, ratio};
use crate::workspace::Workspace;

/// A latent that holds this share of a factor's information counts fully as one of its carriers.
const CARRYING_SHARE: f64 = 0.1;

/// A latent is a candidate for every factor about which it has at least this share of its highest
/// information. Correlated factors need this.
const NEARLY: f64 = 0.9;

/// Differences below this share of a factor's reach are ignored, since ranks would magnify any leak
/// within a class.
const RESOLUTION: f64 = 0.1;

/// A latent whose range is below this share of a factor's reach is collapsed, and does not count as
/// mixing.
const COLLAPSED: f64 = 0.05;

pub(super) const ROBUST_CHARM: Metric = Metric::new(
    "3charm_robust",
    "Robust 3CharM",
    "How much of each factor sits in one or two latents of its own, less what other latents mix; by ranks.",
    &RANKING,
    robust_charm,
)
.by_default()
.measuring(Definition::Informative)
.needing_two_factors();

static RANKING: Computation = Computation {
    name: "ranked information",
    scope: Scope::Limited,
    extremes: Extremes::None,
    cost: |size| {
        let per_column = size.rows * (50.0 + 20.0 * size.factors) + 2e3 * size.classes;
        (size.latents + size.factors) * per_column
    },
};

/// One latent's information about each factor, as shares of their entropies.
struct Latent {
    told: Vec<Adjusted>,
    /// For each factor that it is a candidate for, its information minus its leak of other factors.
    /// It is 0 for the rest.
    gaps: Vec<f64>,
    /// How far each of those factors moves the latent.
    reach: Vec<f64>,
    /// The range of its middle 98%.
    range: f64,
}

fn robust_charm(cx: &Workspace) -> Defined<f64> {
    let design = cx.shared::<Design>()?;
    let (codes, progress) = (&design.codes, &cx.progress);
    if codes.is_empty() {
        return Err("the sample has no rows".into());
    }
    let factors = Vec::from_iter(design.factors.iter().map(Ranked::new));
    let shared = (design.factors.par_iter()).map(|v| Ranked::all_by_factor(&factors, v));
    let shared: Vec<Vec<Adjusted>> = shared.collect();
    let column = |j: usize| ascending(codes.column(j).iter().copied());
    let latents = (0..codes.ncols()).into_par_iter().map(|j| {
        progress.poll()?;
        Ok(Latent::new(&column(j), &factors, &shared))
    });
    let latents: Vec<Latent> = latents.collect::<Defined<_>>()?;

    let of_factor = |k: usize| {
        let best = argmax(latents.iter().map(|latent| latent.gaps[k]));
        let (mut pure, mut all) = (1.0, 1.0);
        for (j, other) in latents.iter().enumerate() {
            if j != best && other.range > COLLAPSED * latents[best].reach[k] {
                let weight = (other.told[k].beyond(0.0) / CARRYING_SHARE).min(1.0);
                pure += weight * other.purity();
                all += weight;
            }
        }
        // A factor may need two latents, as an angle does.
        let others = (0..latents.len()).filter(|&j| j != best && latents[j].gaps[k] > 0.0);
        let helpers = others.filter(|&j| latents[j].told[k].beyond(0.0) > 0.0);
        let second = helpers.max_by(|&a, &b| latents[a].gaps[k].total_cmp(&latents[b].gaps[k]));
        let gain = second.map_or(0.0, |second| {
            let both = factors[k].told_by_both([best, second].map(column));
            both.beyond(latents[best].told[k].share)
                * latents[best].purity()
                * latents[second].purity()
        });
        (latents[best].gaps[k] + gain) * pure / all
    };
    Ok(mean((0..factors.len()).map(of_factor)))
}

impl Latent {
    fn new(pairs: &Run, factors: &[Ranked], shared: &[Vec<Adjusted>]) -> Self {
        let told = Vec::from_iter(factors.iter().map(|v| v.told_by(&v.bins(pairs))));
        let most = max(told.iter().map(|told| told.share));
        let (mut gaps, mut reach) = (vec![0.0; told.len()], vec![0.0; told.len()]);
        for k in (0..told.len()).filter(|&k| most > 0.0 && told[k].share >= NEARLY * most) {
            reach[k] = factors[k].reach(pairs);
            let bins = factors[k].coarse_bins(pairs, RESOLUTION * reach[k]);
            // A function of factor k has at most as much information about factor l as k itself.
            // Any more is a leak.
            let leak = |l: usize| factors[l].told_by(&bins).beyond(shared[k][l].share);
            let leak = max((0..told.len()).filter(|&l| l != k).map(leak));
            gaps[k] = (told[k].share - leak).max(0.0);
        }
        let outlying = pairs.len() / 100;
        let range = pairs[pairs.len() - 1 - outlying].0 - pairs[outlying].0;
        Self {
            told,
            gaps,
            reach,
            range,
        }
    }

    fn purity(&self) -> f64 {
        let most = max(self.told.iter().map(|told| told.share));
        ratio(max(self.gaps.iter().copied()), most)
    }
}
