//! Each group's estimates, and its tests against its baseline.

use rayon::prelude::*;
use unbraid_core::suggest::unknown;
use unbraid_core::{Error, Result};
use unbraid_metrics::seeds::{ALPHA, Contrast, Summary, holm};

use super::measures::{RECURRENCE, UDR};
use super::wording::some_of;
use super::{
    ComparedGroup, ComparedMetric, ComparedRun, Conclusion, Difference, DifferenceTest, Estimate,
};

/// With fewer seeds than this, a difference that is not significant is reported as "too few seeds".
/// The test is then unpaired too: pairing halves the degrees of freedom, which costs more than
/// shared initial weights and batches are likely to gain.
pub(super) const ENOUGH_SEEDS: usize = 5;

/// For each group, the index of its baseline.
pub(super) fn baselines(
    groups: &[ComparedGroup],
    name: Option<&str>,
    warnings: &mut Vec<String>,
) -> Result<Vec<Option<usize>>> {
    let all = 0..groups.len();
    let against = |base| Ok(all.clone().map(|k| (k != base).then_some(base)).collect());
    let Some(name) = name else {
        let has_values = |group: &ComparedGroup| group.counts.done > 0;
        return against(groups.iter().position(has_values).unwrap_or(0));
    };
    let bases = Vec::from_iter(
        all.clone()
            .filter(|&k| groups[k].variant.as_deref() == Some(name)),
    );
    let named = groups.iter().position(|group| group.name == name);
    if let Some(base) = named.filter(|_| bases.len() < 2) {
        return against(base);
    }
    if bases.is_empty() {
        let variants = groups.iter().filter_map(|group| group.variant.as_deref());
        let names = variants.chain(groups.iter().map(|group| group.name.as_str()));
        return Err(Error::Setting(unknown("group or variant", name, names)));
    }
    let points = Vec::from_iter(groups.iter().map(grid_point));
    let mut alone = Vec::new();
    let baseline = |k: usize| {
        if bases.contains(&k) {
            return None;
        }
        // A variant may have a grid of its own on top of the shared one.
        let fits = |&&base: &&usize| points[base].iter().all(|part| points[k].contains(part));
        let nearness =
            |&&base: &&usize| (groups[base].sweep == groups[k].sweep, points[base].len());
        let base = bases
            .iter()
            .rev()
            .filter(fits)
            .max_by_key(nearness)
            .copied();
        alone.extend(base.is_none().then(|| format!("'{}'", groups[k].name)));
        base
    };
    let baselines = all.clone().map(baseline).collect();
    if !alone.is_empty() {
        warnings.push(format!(
            "'{name}' has no group at the grid point of {}, so there is no test; \
             name one group as --baseline to test all others against it",
            some_of(alone)
        ));
    }
    Ok(baselines)
}

/// The group's grid settings, such as `beta=2`. If no sweep lists them, they are parsed from its
/// name.
fn grid_point(group: &ComparedGroup) -> Vec<&str> {
    if let Some(point) = &group.point {
        return point.iter().map(String::as_str).collect();
    }
    group
        .name
        .split(['/', ',', ' '])
        .filter(|part| !part.is_empty())
        .collect()
}

/// Fills in the groups' `metrics` and `baseline`, and returns the number of tests.
pub(super) fn estimate(
    groups: &mut [ComparedGroup],
    baselines: &[Option<usize>],
    metrics: &[ComparedMetric],
) -> usize {
    let cells =
        (0..groups.len()).flat_map(|k| metrics.iter().map(move |metric| (k, metric.key.as_str())));
    let cell = |(k, key): (usize, _)| {
        let baseline = baselines[k].map(|base| &groups[base]);
        Some((k, key, one(&groups[k], baseline, key)?))
    };
    let mut cells: Vec<_> = Vec::from_iter(cells)
        .into_par_iter()
        .filter_map(cell)
        .collect();

    let tested = cells.iter_mut().filter_map(|(_, _, (estimate, contrast))| {
        Some((estimate.difference.as_mut()?, (*contrast)?))
    });
    let tested = Vec::from_iter(tested);
    let tests = tested.len();
    let corrected = holm(&Vec::from_iter(tested.iter().map(|(_, test)| test.p())));
    // The level that Holm's correction sets for the first finding.
    let alpha = ALPHA / tests as f64;
    tested
        .into_par_iter()
        .zip(corrected)
        .for_each(|((difference, test), p_holm)| {
            difference.interval = Some(test.interval());
            (difference.p, difference.p_holm) = (Some(test.p()), Some(p_holm));
            difference.detectable = Some(test.detectable(alpha));
            difference.seeds_needed = test.seeds_needed(alpha);
            if p_holm < ALPHA {
                difference.conclusion = match difference.value > 0.0 {
                    true => Conclusion::Higher,
                    false => Conclusion::Lower,
                };
            }
        });

    for (k, key, (estimate, _)) in cells {
        groups[k].metrics.insert(key.to_owned(), estimate);
    }
    for (k, base) in baselines.iter().enumerate() {
        groups[k].baseline = base.map(|base| groups[base].name.clone());
    }
    tests
}

/// Whether a seed's value of the metric `key` depends on the other seeds, so that no test holds.
pub(super) fn is_relative(key: &str) -> bool {
    [UDR, RECURRENCE].contains(&key)
}

/// Tests `values` against `base`. If `is_paired`, both have the same seeds in the same order.
pub(super) fn test(
    values: &[f64],
    base: &[f64],
    is_paired: bool,
) -> (DifferenceTest, Option<Contrast>) {
    match is_paired && values.len() >= ENOUGH_SEEDS {
        true => (DifferenceTest::Paired, Contrast::paired(values, base)),
        false => (DifferenceTest::Welch, Contrast::welch(values, base)),
    }
}

/// One group's estimate of the metric `key`, and its test against the baseline. The caller fills in
/// the test's results after Holm's correction.
fn one(
    group: &ComparedGroup,
    baseline: Option<&ComparedGroup>,
    key: &str,
) -> Option<(Estimate, Option<Contrast>)> {
    let (runs, values): (Vec<_>, Vec<_>) = group.values(key).into_iter().unzip();
    let (base_runs, base): (Vec<_>, Vec<_>) = baseline.iter().flat_map(|g| g.values(key)).unzip();
    let summary = Summary::of(&values)?;
    let fewest = values.len().min(base.len());
    let is_twin = |(a, b): (&&ComparedRun, &&ComparedRun)| {
        let fingerprints = a.fingerprint.as_ref().zip(b.fingerprint.as_ref());
        a.seed == b.seed && fingerprints.is_none_or(|(a, b)| a == b)
    };
    let is_paired = runs.len() == base_runs.len() && runs.iter().zip(&base_runs).all(is_twin);
    let is_relative = is_relative(key);
    let (test, contrast) = test(&values, &base, is_paired);
    let contrast = contrast.filter(|_| !is_relative);
    let difference = Summary::of(&base).map(|base| Difference {
        value: summary.mean - base.mean,
        conclusion: match fewest {
            _ if is_relative => Conclusion::NotIndependent,
            2.. if contrast.is_none() => Conclusion::NoSpread,
            ENOUGH_SEEDS.. => Conclusion::CannotTell,
            _ => Conclusion::TooFewSeeds,
        },
        test: contrast.map(|_| test),
        interval: None,
        p: None,
        p_holm: None,
        detectable: None,
        seeds_needed: None,
    });
    let estimate = Estimate {
        n: values.len(),
        mean: summary.mean,
        sd: summary.deviation,
        median: summary.median,
        range: summary.range,
        interval: summary.interval,
        difference,
    };
    Some((estimate, contrast))
}
