//! Each group's tests against its baseline, in one sentence.

use super::scale::Scale;
use super::{ComparedGroup, ComparedMetric, Comparison, Conclusion, Difference};

pub(super) fn sentences(all: &Comparison) -> Vec<String> {
    let estimates = all.groups.iter().flat_map(|group| group.metrics.values());
    let tests = Vec::from_iter(estimates.filter_map(|estimate| estimate.difference.as_ref()));
    if all.groups.len() > 3
        && !tests.is_empty()
        && tests
            .iter()
            .all(|test| test.conclusion == Conclusion::TooFewSeeds)
    {
        return vec!["There are too few seeds to test any group against its baseline.".into()];
    }
    all.groups
        .iter()
        .filter_map(|group| sentence(group, &all.metrics))
        .collect()
}

fn sentence(group: &ComparedGroup, metrics: &[ComparedMetric]) -> Option<String> {
    let tests = Vec::from_iter(metrics.iter().filter_map(|metric| {
        let estimate = group.metrics.get(&metric.key)?;
        Some((metric, estimate, estimate.difference.as_ref()?))
    }));
    let mut parts = Vec::new();
    for gist in GISTS {
        let alike = tests
            .iter()
            .filter(|(metric, _, found)| self::gist(metric, found) == gist);
        let named = Vec::from_iter(
            alike.map(|(metric, estimate, found)| match found.conclusion {
                Conclusion::Higher | Conclusion::Lower => {
                    let scale = Scale::of([estimate.mean, estimate.mean - found.value]);
                    format!("{} ({})", metric.title, scale.signed(found.value))
                }
                _ => metric.title.clone(),
            }),
        );
        let is_found = GISTS[..4].contains(&gist);
        parts.extend(match named.len() {
            0 => None,
            count @ 3.. if !is_found => Some(format!("{gist} on {count} metrics")),
            _ => Some(format!("{gist} on {}", named.join(", "))),
        });
    }
    let baseline = group.baseline.as_ref().filter(|_| !parts.is_empty())?;
    Some(format!(
        "'{}' against '{baseline}': {}.",
        group.name,
        parts.join("; ")
    ))
}

/// What a test can say, in the order of the sentence. The first four are findings.
const GISTS: [&str; 7] = [
    "better",
    "worse",
    "higher",
    "lower",
    "cannot tell",
    "too few seeds to tell",
    "no test",
];

fn gist(metric: &ComparedMetric, found: &Difference) -> &'static str {
    match (found.conclusion, metric.higher_is_better) {
        (Conclusion::Higher, Some(true)) | (Conclusion::Lower, Some(false)) => "better",
        (Conclusion::Higher | Conclusion::Lower, Some(_)) => "worse",
        (Conclusion::Higher, None) => "higher",
        (Conclusion::Lower, None) => "lower",
        (Conclusion::CannotTell, _) => "cannot tell",
        (Conclusion::TooFewSeeds, _) => "too few seeds to tell",
        (Conclusion::NoSpread | Conclusion::NotIndependent, _) => "no test",
    }
}
