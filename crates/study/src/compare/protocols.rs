//! Tells whether imported scores were made in the same way as the others.

use indexmap::IndexMap;
use unbraid_metrics::{Protocol, Split};
use unbraid_run::evaluation::ScoringWork;

use super::record::Origin;
use super::warnings::differing;
use super::wording::some_of;
use super::{ComparedGroup, ComparedRun};

/// A warning for each way in which the scores were made differently, if any were imported.
pub(super) fn differences(groups: &[ComparedGroup]) -> Vec<String> {
    let mut runs = groups.iter().flat_map(ComparedGroup::done);
    if !runs.any(ComparedRun::is_imported) {
        return Vec::new();
    }
    let choice = |is_on: fn(&Protocol) -> Option<bool>, [on, off]: [&str; 2]| {
        differing(groups, |run| {
            Some(
                if is_on(run.protocol.as_ref()?)? {
                    on
                } else {
                    off
                }
                .to_owned(),
            )
        })
    };
    let found = [
        (
            "the number of rows",
            differing(groups, |run| Some(run.rows?.to_string())),
            "A run is scored on 15,000 at most, and so is an encoder on a data set",
        ),
        (
            "the split",
            choice(
                |own| Some(own.split == Split::Ordered),
                ["ordered", "shuffled"],
            ),
            "Give them the same --split",
        ),
        (
            "the grouping of rows",
            choice(|own| Some(own.grouped), ["--group", "none"]),
            "Give --group to all or to none",
        ),
        (
            "the limits on rows and latents",
            choice(|own| Some(own.exact), ["--exact", "the default"]),
            "Give --exact to all or to none",
        ),
        (
            "the batches of the BetaVAE and FactorVAE scores",
            choice(
                |own| own.interventions,
                ["interventions", "rows of a table"],
            ),
            "Score an encoder on the data set, or make the model a variant of the sweep",
        ),
        (
            "the factors' values",
            other_labels(groups),
            "Score them on the same samples",
        ),
    ];
    let warning = |(what, list, advice): (&str, Option<String>, &str)| {
        Some(format!(
            "the scores differ in {what}, which alone may explain a difference: {}. {advice}",
            list?
        ))
    };
    found.into_iter().filter_map(warning).collect()
}

/// Names two groups that should have been scored on the same rows, and whose factors differ there.
/// That is the only sign of other data in the scores of a table, which have no fingerprint.
fn other_labels(groups: &[ComparedGroup]) -> Option<String> {
    let mut first = IndexMap::new();
    for group in groups {
        for (run, own) in group
            .done()
            .filter_map(|run| Some((run, run.protocol.as_ref()?)))
        {
            // Each seed draws other rows from a large data set.
            let draw = (run.rows >= Some(ScoringWork::MOST_ROWS)).then_some(own.seed);
            let key = (&group.fingerprint, run.rows, draw);
            let (name, labels) = *first.entry(key).or_insert((&group.name, &own.labels));
            if *labels != own.labels {
                return Some(match *name == group.name {
                    true => format!("between the seeds of '{name}'"),
                    false => format!("between '{name}' and '{}'", group.name),
                });
            }
        }
    }
    None
}

/// Warnings about what imported files do not say.
pub(super) fn gaps(groups: &[ComparedGroup]) -> Vec<String> {
    let files = |is_meant: fn(&ComparedRun) -> bool, text: &str| {
        let runs = groups
            .iter()
            .flat_map(ComparedGroup::done)
            .filter(|run| is_meant(run));
        let paths = Vec::from_iter(runs.map(|run| format!("'{}'", run.path.display())));
        (!paths.is_empty()).then(|| text.replace("FILES", &some_of(paths)))
    };
    let warnings = [
        files(
            |run| run.origin == Origin::Imported { has_seed: false },
            "there is no seed in the name of FILES, so each is a group of its own; \
             name the seeds of one model as in mine/seed0.json or mine-seed0.json",
        ),
        files(
            |run| run.is_imported() && run.protocol.is_none(),
            "an earlier version wrote FILES without the options of scoring, which therefore \
             cannot be checked; score those codes again",
        ),
    ];
    warnings.into_iter().flatten().collect()
}
