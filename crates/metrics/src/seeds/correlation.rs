//! Spearman's correlations between metrics over runs, with percentile bootstrap intervals.

use std::collections::BTreeMap;

use ndarray::Array1;
use rand::RngExt;
use rayon::prelude::*;

use crate::random::{Purpose, Seed};
use crate::stats::{pick, quantile, sorted};

const RESAMPLES: usize = 2000;

/// Two runs always correlate perfectly.
const MIN_RUNS: usize = 3;

/// Resamples of fewer runs hold too few distinct ones to show the spread.
const MIN_RUNS_TO_RESAMPLE: usize = 8;

/// How alike two columns rank the runs.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct RankCorrelation {
    /// The columns' indices, the lower first.
    pub pair: [usize; 2],
    /// The runs that have both values.
    pub runs: usize,
    /// Spearman's coefficient.
    pub value: f64,
    /// Its 95% interval, if there are at least eight runs.
    pub interval: Option<[f64; 2]>,
}

/// Correlates every two `columns`, which have a value or NaN for each run.
///
/// A pair is left out if fewer than three runs have both values, or if one is constant on them.
pub fn rank_correlations(columns: &[Vec<f64>]) -> Vec<RankCorrelation> {
    // Pairs on the same runs share their resamples, so a column is ranked once for all of them.
    let mut by_runs: BTreeMap<Vec<usize>, Vec<[usize; 2]>> = BTreeMap::new();
    for pair in (0..columns.len()).flat_map(|b| (0..b).map(move |a| [a, b])) {
        let has_both = |&run: &usize| pair.iter().all(|&k| !columns[k][run].is_nan());
        let runs = Vec::from_iter((0..columns[0].len()).filter(has_both));
        if runs.len() >= MIN_RUNS {
            by_runs.entry(runs).or_default().push(pair);
        }
    }
    let all = by_runs
        .iter()
        .flat_map(|(runs, pairs)| correlate(columns, runs, pairs));
    let mut all: Vec<_> = all.collect();
    all.sort_by_key(|found| found.pair);
    all
}

fn correlate(columns: &[Vec<f64>], runs: &[usize], pairs: &[[usize; 2]]) -> Vec<RankCorrelation> {
    let n = runs.len();
    let order = |k| {
        let is_used = pairs.as_flattened().contains(&k);
        is_used.then(|| sorted(pick(&columns[k], runs)))
    };
    let orders: Vec<_> = (0..columns.len()).map(order).collect();
    let coefficients = |counts: &[f64]| {
        let ranks = orders
            .iter()
            .map(|order| unit_ranks(order.as_ref()?, counts));
        let ranks: Vec<_> = ranks.collect();
        let of = |&[a, b]: &[usize; 2]| Some(ranks[a].as_ref()?.dot(ranks[b].as_ref()?));
        Vec::from_iter(pairs.iter().map(|pair| Some(of(pair)?.clamp(-1.0, 1.0))))
    };
    let resample = |index| {
        let (mut rng, mut counts) = (Seed(0).stream(Purpose::Runs, index), vec![0.0; n]);
        (0..n).for_each(|_| counts[rng.random_range(0..n)] += 1.0);
        coefficients(&counts)
    };
    let wanted = if n < MIN_RUNS_TO_RESAMPLE {
        0
    } else {
        RESAMPLES
    };
    let resamples: Vec<_> = (0..wanted).into_par_iter().map(resample).collect();
    let found = |(place, value): (usize, Option<f64>)| {
        let mut drawn = Vec::from_iter(resamples.iter().filter_map(|all| all[place]));
        Some(RankCorrelation {
            pair: pairs[place],
            runs: n,
            value: value?,
            interval: (!drawn.is_empty()).then(|| [0.025, 0.975].map(|q| quantile(&mut drawn, q))),
        })
    };
    let values = coefficients(&vec![1.0; n]).into_iter();
    values.enumerate().filter_map(found).collect()
}

/// The ranks in a sample that holds each run `counts` times, centred and weighted so that the
/// inner product of two is their correlation. Counting spares a sort. `None` if all are tied.
fn unit_ranks(order: &[(f64, usize)], counts: &[f64]) -> Option<Array1<f64>> {
    let mut ranks = Array1::zeros(counts.len());
    let mut below = -(counts.len() as f64) / 2.0;
    for tied in order.chunk_by(|a, b| a.0 == b.0) {
        let size: f64 = tied.iter().map(|&(_, run)| counts[run]).sum();
        for &(_, run) in tied {
            ranks[run] = (below + size / 2.0) * counts[run].sqrt();
        }
        below += size;
    }
    let length = f64::sqrt(ranks.dot(&ranks));
    (length > 0.0).then(|| ranks / length)
}
