//! The one table that a paper prints: a row for each method, with a mean and a spread for each metric.

use indexmap::IndexMap;
use unbraid_core::suggest::unknown;
use unbraid_core::{Error, Result};
use unbraid_metrics::seeds::Summary;
use unbraid_report::Align::{Left, Right};
use unbraid_report::{Block, Section, TextTable};

use super::scale::Scale;
use super::{CompareOptions, ComparedGroup, ComparedMetric, Comparison, Spread, SummaryRow};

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
    Ok(rows.into_iter().map(row).collect())
}

fn label(group: &ComparedGroup, key: &str) -> Option<String> {
    match key {
        "variant" => Some(group.variant.as_ref().unwrap_or(&group.name).clone()),
        "data" => Some(group.data.clone()),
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

pub(super) fn section(all: &Comparison) -> Section {
    let is_chosen = all
        .summary
        .iter()
        .any(|row| row.groups.len() < row.candidates);
    let scale = |metric: &ComparedMetric| {
        let spreads = all
            .summary
            .iter()
            .flat_map(|row| row.metrics.get(&metric.key));
        Scale::of(spreads.map(|spread| spread.mean))
    };
    let scales = Vec::from_iter(all.metrics.iter().map(scale));
    let row = |row: &SummaryRow| {
        let cell = |(metric, scale): (&ComparedMetric, &Scale)| {
            let Some(spread) = row.metrics.get(&metric.key) else {
                return String::new();
            };
            let mut text = scale.number(spread.mean);
            text.extend(spread.sd.map(|sd| format!(" ± {}", scale.number(sd))));
            text.extend((spread.n < row.runs).then(|| format!(" (of {})", spread.n)));
            text
        };
        let name = if is_chosen { &row.groups[0] } else { &row.name };
        let cells = all.metrics.iter().zip(&scales).map(cell);
        Vec::from_iter([name.clone(), runs(row)].into_iter().chain(cells))
    };
    let titles = all.metrics.iter().map(|metric| (&*metric.title, Right));
    let table = TextTable::new(
        [("group", Left), ("runs", Right)].into_iter().chain(titles),
        all.summary.iter().map(row),
    );
    let choice = match is_chosen {
        true => {
            " Each row is the best of its groups on the same seeds, so its scores are optimistic."
        }
        false => "",
    };
    Section::new(
        "Summary",
        format!("Means and standard deviations over the finished runs.{choice}"),
        [Block::Table(table)],
    )
}

/// The row's count of runs, with those that collapsed or diverged. The table may be pasted into a
/// paper without the warnings, so it must show this itself.
fn runs(row: &SummaryRow) -> String {
    let faults = [
        (row.collapsed, "collapsed"),
        (row.diverged, "more diverged"),
    ];
    let faults = faults.iter().filter(|(count, _)| *count > 0);
    match Vec::from_iter(faults.map(|(count, what)| format!("{count} {what}"))).join(", ") {
        faults if faults.is_empty() => row.runs.to_string(),
        faults => format!("{} ({faults})", row.runs),
    }
}
