//! What the page draws of a comparison.

use std::collections::{BTreeSet, HashSet};

use indexmap::IndexMap;
use unbraid_report::{Block, Dot, HeatMap, Scatter, Section, Series, Strip};
use unbraid_run::config::keys::METHOD;

use super::group::chosen;
use super::measures::SAMPLED_TC;
use super::{ComparedGroup, ComparedMetric, ComparedRun, Comparison};

/// A legend name, and the groups that are drawn in its colour.
type Family<'a> = (String, Vec<&'a ComparedGroup>);

pub(super) fn seeds(all: &Comparison, metric: &ComparedMetric) -> Block {
    let strip = |group: &ComparedGroup| {
        let estimate = group.metrics.get(&metric.key)?;
        let values = group.values(&metric.key).into_iter();
        Some(Strip {
            name: group.name.clone(),
            values: values
                .map(|(run, value)| (format!("seed {}", run.seed), value))
                .collect(),
            mean: estimate.mean,
            interval: estimate.interval,
        })
    };
    let caption =
        "A dot is one seed. The tick is the group's mean, and the band is the mean's 95% interval.";
    Block::Strips(
        caption.into(),
        all.groups.iter().filter_map(strip).collect(),
    )
}

pub(super) fn correlations(all: &Comparison) -> Block {
    let size = all.metrics.len();
    let mut matrix = vec![vec![f64::NAN; size]; size];
    let place = |key: &String| all.metrics.iter().position(|metric| metric.key == *key);
    for found in &all.correlations {
        if let [Some(a), Some(b)] = found.metrics.each_ref().map(place) {
            (matrix[a][b], matrix[b][a]) = (found.value, found.value);
            (matrix[a][a], matrix[b][b]) = (1.0, 1.0);
        }
    }
    let titles = Vec::from_iter(all.metrics.iter().map(|metric| metric.title.clone()));
    let mut map = HeatMap::new(titles.clone(), titles.into_iter().zip(matrix));
    map.is_compact = true;
    Block::HeatMap(map)
}

/// For each numeric setting that varies, every metric against it.
pub(super) fn by_setting(all: &Comparison) -> Vec<Section> {
    let settings = all.groups.iter().flat_map(|group| chosen(&group.settings));
    let section = |key: &String| {
        let families = along(all, key).filter(|_| !all.metrics.is_empty())?;
        let chart = |metric: &ComparedMetric| Scatter {
            axes: [key.clone(), metric.title.clone()],
            is_by_setting: true,
            series: series(&families, |group, run| {
                Some([number(group, key)?, run.value(&metric.key)?])
            }),
        };
        Some(Section::new(
            format!("Against {key}"),
            "Each dot is a run. A line joins the means of groups that differ in nothing else.",
            [Block::Scatters(all.metrics.iter().map(chart).collect())],
        ))
    };
    BTreeSet::from_iter(settings.map(|(key, _)| key))
        .into_iter()
        .filter_map(section)
        .collect()
}

fn number(group: &ComparedGroup, key: &str) -> Option<f64> {
    group
        .settings
        .get(key)?
        .parse()
        .ok()
        .filter(|value: &f64| value.is_finite())
}

/// The groups that have a number for the setting `key`, in families whose other settings agree.
/// `None` if the number does not vary.
fn along<'a>(all: &'a Comparison, key: &str) -> Option<Vec<Family<'a>>> {
    let mut families: IndexMap<_, Family> = IndexMap::new();
    let mut values = HashSet::new();
    for group in all
        .groups
        .iter()
        .filter(|group| number(group, key).is_some())
    {
        let Some(run) = group.done().next() else {
            continue;
        };
        values.insert((group.settings.get(METHOD.name), &group.settings[key]));
        let rest = Vec::from_iter(chosen(&group.settings).filter(|(name, _)| *name != key));
        let name = || {
            let parts = group.name.split(['/', ',']);
            let others = parts.filter(|part| {
                part.split_once('=')
                    .is_none_or(|(name, _)| name.trim() != key)
            });
            let name = Vec::from_iter(others).join(", ");
            (
                if name.is_empty() {
                    "all runs".into()
                } else {
                    name
                },
                Vec::new(),
            )
        };
        families
            .entry((&run.fingerprint, rest))
            .or_insert_with(name)
            .1
            .push(group);
    }
    // Drop lone groups, which merely have the default value and would clutter the lines.
    if families.values().any(|(_, groups)| groups.len() > 1) {
        families.retain(|_, (_, groups)| groups.len() > 1);
    }
    // The value must vary within some method, since two methods may mean different things by one
    // setting's name.
    let methods = HashSet::<_>::from_iter(values.iter().map(|(method, _)| method));
    (values.len() > methods.len()).then(|| families.into_values().collect())
}

/// A scatter plot of the runs' MIG and total correlation, even if those metrics were not selected.
pub(super) fn mig_against_total_correlation(all: &Comparison) -> Option<Section> {
    let mut families: IndexMap<&String, Vec<_>> = IndexMap::new();
    for group in all
        .groups
        .iter()
        .filter(|group| !group.values("mig").is_empty())
    {
        families
            .entry(group.variant.as_ref().unwrap_or(&group.name))
            .or_default()
            .push(group);
    }
    let families = Vec::from_iter(
        families
            .into_iter()
            .map(|(name, groups)| (name.clone(), groups)),
    );
    let chart = |(key, of): (&str, &str)| {
        let series = series(&families, |_, run| {
            Some([run.value(key)?, run.value("mig")?])
        });
        series
            .iter()
            .any(|series| !series.dots.is_empty())
            .then(|| Scatter {
                axes: [format!("total correlation of {of} (nats)"), "MIG".into()],
                is_by_setting: false,
                series,
            })
    };
    let kinds = [
        ("gaussian_total_correlation", "the means"),
        (SAMPLED_TC, "samples"),
    ];
    let charts = Vec::from_iter(kinds.into_iter().filter_map(chart));
    (!charts.is_empty()).then(|| {
        Section::new(
            "MIG against total correlation",
            "Each dot is a run. If independent latents were enough to disentangle, MIG would fall \
               from left to right.",
            [Block::Scatters(charts)],
        )
    })
}

fn series(
    families: &[Family],
    at: impl Fn(&ComparedGroup, &ComparedRun) -> Option<[f64; 2]>,
) -> Vec<Series> {
    let one = |(name, groups): &Family| {
        let runs = groups
            .iter()
            .flat_map(|&group| group.done().map(move |run| (group, run)));
        let dots = runs.filter_map(|(group, run)| {
            Some(Dot {
                at: at(group, run)?,
                name: format!("{}, seed {}", group.name, run.seed),
            })
        });
        Series {
            name: name.clone(),
            dots: dots.collect(),
        }
    };
    families.iter().map(one).collect()
}
