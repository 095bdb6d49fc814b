//! Equal-frequency bins, for columns in which equal-width bins hide the information.
//!
//! One outlier or a long tail leaves most rows in a single equal-width bin. MIG is defined on those
//! bins, but a verdict on which latent carries a factor must not depend on them.

use crate::input::Defined;
use crate::prepared::{Edges, FACTOR_BINS, LATENT_BINS, Labels, Prepared};
use crate::progress::Progress;
use crate::shared::adjusted::{ascending, bins, classes_by_rank};
use crate::shared::information::{Dependence, Information, factor_entropy};
use crate::stats::{entropy, max, ratio};

/// The most values that are sampled to find a latent's quantiles.
const SAMPLED: usize = 4096;

/// Bins are crowded if their entropy is below this share of its maximum.
const CROWDED: f64 = 0.6;

/// A latent gets equal-frequency bins only if they raise its best share of any factor's entropy by
/// this much. Otherwise they would magnify a negligible leak within the classes of a clean latent.
const GAIN: f64 = 0.1;

fn equal_size_edges(values: &[f64]) -> Edges {
    // The stride is a large prime, so that it cannot align with the period of a sorted table.
    let place = |i: usize| (i as u64 * 2_654_435_761 % values.len() as u64) as usize;
    let sample = ascending((0..SAMPLED.min(values.len())).map(|i| values[place(i)]));
    let runs = bins(&sample, LATENT_BINS);
    Edges(runs[1..].iter().map(|run| run[0].0).collect())
}

impl Prepared<'_> {
    /// The table with equal-frequency bins in the columns whose equal-width bins are crowded.
    /// `None` if there is no such column. `information` must be that of `self`.
    pub fn rebinned(
        &self,
        information: &Information,
        progress: &Progress,
    ) -> Defined<Option<Self>> {
        let ranked = Vec::from_iter(self.factors.iter().map(ranked_factor));
        let is_crowded = |j: usize| {
            let counts = information.histograms[j].iter().map(|&n| n as f64);
            !information.is_constant(j) && entropy(counts) < CROWDED * (LATENT_BINS as f64).ln()
        };
        let has_ranked = ranked.iter().any(Option::is_some);
        if self.factors.is_empty() || !(has_ranked || (0..self.latents()).any(is_crowded)) {
            return Ok(None);
        }
        let mut table = self.clone();
        for (factor, ranked) in table.factors.iter_mut().zip(ranked) {
            ranked.into_iter().for_each(|ranked| *factor = ranked);
        }
        let entropies = Vec::from_iter(table.factors.iter().map(factor_entropy));
        let most_told = |bins: Vec<u8>| {
            let share = |(factor, &entropy): (&Labels, &f64)| {
                let bins = bins.iter().map(|&bin| bin.into());
                let told = Dependence::on_factor(bins, LATENT_BINS, factor);
                ratio(told.excess(), entropy)
            };
            max(table.factors.iter().zip(&entropies).map(share))
        };
        let edges = self.map_columns(progress, |j, z| {
            let edges = is_crowded(j).then(|| equal_size_edges(z));
            edges.filter(|edges| most_told(edges.bin(z)) > most_told(self.bins(j, z)) + GAIN)
        })?;
        let is_changed = has_ranked || edges.iter().any(Option::is_some);
        table.edges = edges;
        Ok(is_changed.then_some(table))
    }
}

/// A continuous factor in equal-frequency bins, if those are less crowded than its own crowded
/// bins.
fn ranked_factor(factor: &Labels) -> Option<Labels> {
    let own = factor_entropy(factor);
    if !factor.is_continuous() || own >= CROWDED * (FACTOR_BINS as f64).ln() {
        return None;
    }
    let mut ranked = factor.clone();
    (ranked.classes, ranked.count) = classes_by_rank(factor);
    (factor_entropy(&ranked) > own + GAIN).then_some(ranked)
}
