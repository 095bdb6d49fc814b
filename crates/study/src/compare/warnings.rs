//! What makes a comparison unfair or weak.

use indexmap::{IndexMap, IndexSet};
use unbraid_core::settings::Key;
use unbraid_learn::Trainer;
use unbraid_run::config::keys::BUDGET;

use super::contrast::ENOUGH_SEEDS;
use super::group::chosen;
use super::measures::RECONSTRUCTION;
use super::wording::some_of;
use super::{ComparedGroup, ComparedMetric, ComparedRun};

pub(super) fn about(groups: &[ComparedGroup], metrics: &[ComparedMetric]) -> Vec<String> {
    // Steps that held-out rows chose are a result, and a method that takes none has no batches.
    let is_set = |run: &ComparedRun| {
        let is = |key: Key, value| run.settings.get(key.name).is_some_and(|own| own == value);
        !is(BUDGET, "auto") && !is(Trainer::STEPS, "0")
    };
    let setting = |name: &'static str| {
        move |run: &ComparedRun| run.settings.get(name).filter(|_| is_set(run)).cloned()
    };
    let factors = |run: &ComparedRun| {
        run.factors
            .as_ref()
            .map(|names| format!("[{}]", names.join(" ")))
    };
    // Arrays give their factors no names, so equal values count as the same factors.
    let labels = |run: &ComparedRun| run.protocol.as_ref().map(|own| own.labels.clone());
    let labels = IndexSet::<_>::from_iter(groups.iter().flat_map(ComparedGroup::done).map(labels));
    let has_same_labels = labels.len() == 1 && labels[0].is_some();
    let unlike = [
        ("data", differing(groups, |run| run.fingerprint.clone())),
        (
            "factors",
            differing(groups, factors).filter(|_| !has_same_labels),
        ),
        ("steps", differing(groups, setting(Trainer::STEPS.name))),
        (
            "batch size",
            differing(groups, setting(Trainer::BATCH_SIZE.name)),
        ),
    ];
    let unlike = unlike.into_iter().filter_map(|(what, list)| {
        let advice = match what {
            "data" => ". A variant as --baseline is tested on equal data",
            _ => "",
        };
        Some(format!(
            "the runs differ in their {what}, which alone may explain a difference: {}{advice}",
            list?
        ))
    });

    let which = |say: &dyn Fn(&ComparedGroup) -> Option<String>| {
        let said = groups
            .iter()
            .filter_map(|group| Some(format!("'{}'{}", group.name, say(group)?)));
        Some(some_of(said.collect())).filter(|list| !list.is_empty())
    };
    let share = |count: usize, group: &ComparedGroup| {
        (count > 0).then(|| format!(" ({count} of {})", group.runs.len()))
    };
    let diagnosed =
        |group: &ComparedGroup, name| group.done().filter(|run| run.has_diagnosis(name)).count();
    let is_mixed = |group: &ComparedGroup| {
        group
            .done()
            .any(|run| chosen(&run.settings).ne(chosen(&group.settings)))
    };
    let undefined = |group: &ComparedGroup| {
        let scored = group.counts.done - group.counts.unscored;
        let is_short =
            |metric: &&ComparedMetric| (1..scored).contains(&group.values(&metric.key).len());
        let keys = Vec::from_iter(
            metrics
                .iter()
                .filter(is_short)
                .map(|metric| metric.key.clone()),
        );
        (!keys.is_empty()).then(|| format!(" ({})", some_of(keys)))
    };
    let by_group = [
        (
            "one group's runs should differ only in their seeds, and do not in",
            which(&|group| is_mixed(group).then(String::new)),
        ),
        (
            "diverged runs are left out, which may inflate the scores of",
            which(&|group| share(group.counts.diverged, group)),
        ),
        (
            "collapsed runs, whose codes hold next to nothing, are included in the scores of",
            which(&|group| share(group.counts.collapsed, group)),
        ),
        (
            "runs that blew up and did not recover are included in the scores of",
            which(&|group| share(diagnosed(group, "blew_up"), group)),
        ),
        (
            "runs that got stuck and lost a colour are included in the scores of",
            which(&|group| share(diagnosed(group, "stuck"), group)),
        ),
        (
            "training was too short to settle, so more steps may change the order, in",
            which(&|group| share(diagnosed(group, "too_short"), group)),
        ),
        (
            "runs that failed, are unfinished or have not begun are left out of",
            which(&|g| share(g.counts.failed + g.counts.unfinished + g.counts.missing, g)),
        ),
        (
            "runs have no scores, which `unbraid report RUN` writes, in",
            which(&|group| share(group.counts.unscored, group)),
        ),
        (
            "some scored runs lack a metric, as a collapsed or rescored model may, which can inflate the scores of",
            which(&undefined),
        ),
        (
            "with fewer than five seeds only a very large difference can be seen; add seeds to",
            which(&|group| {
                let done = group.counts.done;
                (1..ENOUGH_SEEDS)
                    .contains(&done)
                    .then(|| format!(" ({done} done)"))
            }),
        ),
    ];
    let by_group = by_group
        .into_iter()
        .filter_map(|(text, list)| Some(format!("{text} {}", list?)));
    unlike.chain(by_group).collect()
}

/// If runs measure their reconstruction loss in different units, takes away its direction, so that
/// none is called the best, and returns a warning.
pub(super) fn unrank_unlike_losses(
    groups: &[ComparedGroup],
    metrics: &mut [ComparedMetric],
) -> Option<String> {
    let metric = metrics
        .iter_mut()
        .find(|metric| metric.key == RECONSTRUCTION)?;
    let unlike = |name| {
        Some((
            name,
            differing(groups, |run| run.settings.get(name).cloned())?,
        ))
    };
    let (name, list) = ["likelihood", "sigma", "scaling"]
        .into_iter()
        .find_map(unlike)?;
    metric.higher_is_better = None;
    Some(format!(
        "the reconstruction losses cannot be compared, since the runs differ in their {name}: {list}"
    ))
}

/// If the finished runs differ in a property, lists each of its values with a group that has it.
pub(super) fn differing(
    groups: &[ComparedGroup],
    of: impl Fn(&ComparedRun) -> Option<String>,
) -> Option<String> {
    let mut holders: IndexMap<String, IndexSet<&str>> = IndexMap::new();
    for group in groups {
        for value in group.done().filter_map(&of) {
            holders.entry(value).or_default().insert(&group.name);
        }
    }
    let item = |(value, names): (&String, &IndexSet<&str>)| match names.len() {
        1 => format!("{value} in '{}'", names[0]),
        count => format!("{value} in {count} groups such as '{}'", names[0]),
    };
    (holders.len() > 1).then(|| some_of(holders.iter().map(item).collect()))
}
