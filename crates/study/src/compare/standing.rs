//! Finds the best row of the summary on each metric, and the rows that are tied with it.

use std::collections::{BTreeMap, BTreeSet};

use indexmap::IndexMap;
use unbraid_metrics::seeds::{ALPHA, holm};

use super::contrast::{is_relative, test};
use super::{ComparedGroup, ComparedMetric, Standing, SummaryRow};

/// Fills in each spread's `standing`. A row competes only with the rows on the same data.
pub(super) fn mark(rows: &mut [SummaryRow], groups: &[ComparedGroup], metrics: &[ComparedMetric]) {
    let mut by_data: IndexMap<_, Vec<_>> = IndexMap::new();
    for row in rows {
        let own = Vec::from_iter(
            groups
                .iter()
                .filter(|group| row.groups.contains(&group.name)),
        );
        let data = BTreeSet::from_iter(own.iter().map(|group| &group.fingerprint));
        by_data.entry(data).or_default().push((row, own));
    }
    for rivals in by_data.values_mut() {
        for ComparedMetric {
            key,
            higher_is_better,
            ..
        } in metrics
        {
            let Some(higher_is_better) = *higher_is_better else {
                continue;
            };
            let (spreads, entrants): (Vec<_>, Vec<_>) = (rivals.iter_mut())
                .filter_map(|(row, own)| {
                    let spread = row.metrics.get_mut(key)?;
                    let merit = if higher_is_better {
                        spread.mean
                    } else {
                        -spread.mean
                    };
                    Some((
                        spread,
                        Entrant {
                            merit,
                            by_seed: by_seed(own, key),
                        },
                    ))
                })
                .unzip();
            for (spread, standing) in spreads.into_iter().zip(standings(&entrants, key)) {
                spread.standing = standing;
            }
        }
    }
}

/// One row on one metric.
struct Entrant {
    /// Its mean, with a sign that makes higher better.
    merit: f64,
    by_seed: BTreeMap<u64, f64>,
}

/// The mean of each seed. Pooled groups share their seeds, so only these means are independent.
fn by_seed(groups: &[&ComparedGroup], key: &str) -> BTreeMap<u64, f64> {
    let mut values = BTreeMap::<u64, Vec<f64>>::new();
    for (run, value) in groups.iter().flat_map(|group| group.values(key)) {
        values.entry(run.seed).or_default().push(value);
    }
    let mean = |(seed, all): (u64, Vec<f64>)| (seed, all.iter().sum::<f64>() / all.len() as f64);
    values.into_iter().map(mean).collect()
}

/// Tests each entrant against the best, with Holm's correction over those tests.
fn standings(entrants: &[Entrant], key: &str) -> Vec<Option<Standing>> {
    let best = entrants.iter().max_by(|a, b| a.merit.total_cmp(&b.merit));
    let Some(best) = best.filter(|_| entrants.len() > 1) else {
        return Vec::new();
    };
    let values = |entrant: &Entrant| Vec::from_iter(entrant.by_seed.values().copied());
    let p_value = |entrant: &Entrant| {
        if is_relative(key) || entrant.by_seed.len().min(best.by_seed.len()) < 2 {
            return 1.0;
        }
        let is_paired = entrant.by_seed.keys().eq(best.by_seed.keys());
        // Without any spread, every seed shows the same difference.
        let (_, contrast) = test(&values(entrant), &values(best), is_paired);
        contrast.map_or(0.0, |contrast| contrast.p())
    };
    let is_best = |entrant: &Entrant| best.merit - entrant.merit <= 1e-12 * best.merit.abs();
    let others = entrants.iter().filter(|entrant| !is_best(entrant));
    let mut corrected = holm(&Vec::from_iter(others.map(p_value))).into_iter();
    let standing = |entrant| match is_best(entrant) {
        true => Some(Standing::Best),
        false => corrected
            .next()
            .filter(|&p| p >= ALPHA)
            .map(|_| Standing::Tied),
    };
    entrants.iter().map(standing).collect()
}
