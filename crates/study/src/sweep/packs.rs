//! Divides a sweep's runs into packs, whose runs take their steps together on one GPU.

use indexmap::IndexMap;
use unbraid_learn::Family;

use super::plan::PlannedRun;

/// The most runs in a pack, unless `--jobs` says otherwise. A larger pack would gain little speed per run.
const MOST_RUNS: usize = 32;

/// Packs of runs that have one shape. If there are fewer shapes than `gpus`, the packs are made small
/// enough for every GPU to get one.
pub(super) fn packs<'a>(
    pending: &[&'a PlannedRun],
    gpus: usize,
    jobs: Option<usize>,
) -> Vec<Vec<&'a PlannedRun>> {
    let mut by_shape = IndexMap::<String, Vec<&PlannedRun>>::new();
    for &run in pending {
        by_shape.entry(run.shape()).or_default().push(run);
    }
    let gpus_per_shape = gpus.div_ceil(by_shape.len().max(1));
    let divide = |runs: Vec<&'a PlannedRun>| {
        let stacks = runs[0].config.method.family == Family::Autoencoder;
        let most = jobs.unwrap_or(if stacks { MOST_RUNS } else { 1 });
        let count = runs.len().div_ceil(most).next_multiple_of(gpus_per_shape);
        Vec::from_iter(runs.chunks(runs.len().div_ceil(count)).map(Vec::from))
    };
    by_shape.into_values().flat_map(divide).collect()
}
