//! The rows of the summary: one for each method, with a mean and a spread for each metric.

use indexmap::IndexMap;
use unbraid_core::suggest::unknown;
use unbraid_core::{Error, Result};
use unbraid_metrics::seeds::Summary;

use super::record::Origin;
use super::{CompareOptions, ComparedGroup, ComparedMetric, Spread, SummaryRow, standing};

pub(super) fn rows(
    groups: &[ComparedGroup],
    metrics: &[ComparedMetric],
    options: &CompareOptions,
) -> Result<Vec<SummaryRow>> {
    check_keys(groups, &options.by)?;
    let judge = (options.best.as_deref()).map(|key| judge(key, metrics));
    let judge = judge.transpose()?;
    let finished = Vec::from_iter(groups.iter().filter(|group| group.counts.done > 0));
    let data_differs = finished.iter().any(|group| group.data != finished[0].data);
    let usual = ["data", "variant"].map(String::from);
    let by = match (&options.by[..], judge) {
        ([], Some(_)) => &usual[usize::from(!data_differs)..],
        (by, _) => by,
    };
    let mut rows: IndexMap<String, Vec<&ComparedGroup>> = IndexMap::new();
    for group in finished {
        let part = |key: &String| label(group, key).unwrap_or_else(|| format!("no {key}"));
        let name = match by {
            [] => group.name.clone(),
            keys => Vec::from_iter(keys.iter().map(part)).join(", "),
        };
        rows.entry(name).or_default().push(group);
    }
    let row = |(name, mut groups): (String, Vec<&ComparedGroup>)| {
        let candidates = groups.len();
        if let Some((key, sign)) = judge {
            let merit = |group: &ComparedGroup| {
                (group.metrics.get(key)).map_or(f64::NEG_INFINITY, |found| sign * found.mean)
            };
            groups.sort_by(|a, b| merit(b).total_cmp(&merit(a)));
            groups.truncate(1);
        }
        let spread = |metric: &ComparedMetric| {
            let values = groups.iter().flat_map(|group| group.values(&metric.key));
            let values = Vec::from_iter(values.map(|(_, value)| value));
            let found = Summary::of(&values)?;
            let (n, mean, sd, median) = (values.len(), found.mean, found.deviation, found.median);
            Some((
                metric.key.clone(),
                Spread {
                    n,
                    mean,
                    sd,
                    median,
                    standing: None,
                },
            ))
        };
        SummaryRow {
            name,
            groups: groups.iter().map(|group| group.name.clone()).collect(),
            candidates,
            runs: groups.iter().map(|group| group.counts.done).sum(),
            collapsed: groups.iter().map(|group| group.counts.collapsed).sum(),
            diverged: groups.iter().map(|group| group.counts.diverged).sum(),
            metrics: metrics.iter().filter_map(spread).collect(),
        }
    };
    let mut rows = Vec::from_iter(rows.into_iter().map(row));
    standing::mark(&mut rows, groups, metrics);
    Ok(rows)
}

fn label(group: &ComparedGroup, key: &str) -> Option<String> {
    match key {
        "variant" => Some(group.variant.as_ref().unwrap_or(&group.name).clone()),
        "data" => Some(group.data.clone()),
        // A model from elsewhere is a method of its own.
        "method" if group.runs.iter().any(|run| run.origin != Origin::Trained) => {
            label(group, "variant")
        }
        "method" => group.settings.get(key).cloned(),
        _ => Some(format!("{key}={}", group.settings.get(key)?)),
    }
}

fn check_keys(groups: &[ComparedGroup], by: &[String]) -> Result<()> {
    let is_unknown = |key: &&String| groups.iter().all(|group| label(group, key).is_none());
    let settings = groups.iter().flat_map(|group| group.settings.keys());
    let known = ["variant", "data"]
        .into_iter()
        .chain(settings.map(|key| &**key));
    match by.iter().find(is_unknown) {
        Some(key) => Err(Error::Setting(unknown("setting of these runs", key, known))),
        None => Ok(()),
    }
}

/// The key of the metric that `--best` names, and a sign that makes higher better.
fn judge<'a>(key: &str, metrics: &'a [ComparedMetric]) -> Result<(&'a str, f64)> {
    let directed = metrics.iter().filter_map(|metric| {
        let sign = if metric.higher_is_better? { 1.0 } else { -1.0 };
        Some((&*metric.key, sign))
    });
    let keys = Vec::from_iter(directed.clone().map(|(key, _)| key)).join(", ");
    (directed.clone().find(|(own, _)| *own == key)).ok_or_else(|| {
        Error::Setting(format!(
            "--best needs a metric that is compared and has a better direction, not '{key}'; there are: {keys}"
        ))
    })
}
