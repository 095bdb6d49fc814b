//! Choosing what to compare, among the runs' scores, their loss terms and the results of ranking.

use std::collections::BTreeSet;

use unbraid_core::suggest::unknown;
use unbraid_core::{Error, Result};
use unbraid_run::evaluation::{EVALUATIONS, Measure};

use super::{CompareOptions, ComparedGroup, ComparedMetric, ComparedRun};

pub(super) const RECONSTRUCTION: &str = "reconstruction";
pub(super) const UDR: &str = "udr";
pub(super) const RECURRENCE: &str = "recurrence";
pub(super) const SAMPLED_TC: &str = "sampled_total_correlation";

const FROM_RANKING: [Measure; 3] = [
    (
        UDR,
        "UDR",
        "How nearly a run's latents match those of the other seeds one to one.",
        Some(true),
    ),
    (
        RECURRENCE,
        "Recurrence",
        "The mean rank correlation of a run's active latents with their partners in the other seeds.",
        Some(true),
    ),
    (
        SAMPLED_TC,
        "Sampled total correlation",
        "The Gaussian total correlation, in nats, of samples from the posteriors.",
        Some(false),
    ),
];

const USUAL_LOSSES: [Measure; 2] = [
    (
        RECONSTRUCTION,
        "Reconstruction",
        "The reconstruction loss over the last 100 steps, without a table's column_weight.",
        Some(false),
    ),
    (
        "kl",
        "KL",
        "The divergence from the prior, in nats, over the last 100 steps.",
        None,
    ),
];

struct Candidate {
    metric: ComparedMetric,
    family: Option<&'static str>,
    is_default: bool,
}

impl Candidate {
    fn new((key, title, meaning, higher_is_better): (&str, &str, &str, Option<bool>)) -> Self {
        let [key, title, meaning] = [key, title, meaning].map(str::to_owned);
        Self {
            metric: ComparedMetric {
                key,
                title,
                meaning,
                higher_is_better,
            },
            family: None,
            is_default: true,
        }
    }

    fn answers_to(&self, name: &str) -> bool {
        name == self.metric.key
            || Some(name) == self.family
            || name == "all"
            || name == "default" && self.is_default
    }
}

/// The metrics that `options` names, in its order, followed by the results of ranking.
pub(super) fn select(
    groups: &[ComparedGroup],
    options: &CompareOptions,
) -> Result<Vec<ComparedMetric>> {
    let candidates = candidates(groups, options.rank);
    let mut names = Vec::from_iter(options.metrics.iter().map(|name| name.trim()));
    if names.is_empty() {
        names.push("default");
    }
    names.extend(
        FROM_RANKING
            .iter()
            .filter(|_| options.rank)
            .map(|(key, ..)| key),
    );
    let mut selected = Vec::new();
    for name in names {
        let spelt = name.to_lowercase().replace('-', "_");
        let named = candidates
            .iter()
            .filter(|candidate| candidate.answers_to(name) || candidate.answers_to(&spelt));
        let named = Vec::from_iter(named.map(|candidate| &candidate.metric));
        // If no run has finished there are no metrics, but that is no error: the counts of runs are
        // still useful.
        if named.is_empty() && name != "default" && !candidates.is_empty() {
            return Err(Error::Setting(refusal(&spelt, &candidates)));
        }
        for metric in named {
            if !selected.contains(metric) {
                selected.push(metric.clone());
            }
        }
    }
    Ok(selected)
}

fn candidates(groups: &[ComparedGroup], is_ranking: bool) -> Vec<Candidate> {
    let runs = groups.iter().flat_map(|group| &group.runs);
    let mut keys = BTreeSet::from_iter(runs.flat_map(|run| run.values.keys()).map(String::as_str));
    let scores = unbraid_metrics::metrics().into_iter().map(|m| Candidate {
        family: Some(m.family),
        ..Candidate::new((m.key, m.title, m.meaning, Some(m.higher_is_better)))
    });
    let figures = EVALUATIONS.iter().flat_map(|family| {
        family.measures.iter().map(move |&measure| Candidate {
            family: Some(family.name),
            is_default: family.usual.contains(&measure.0),
            ..Candidate::new(measure)
        })
    });
    let known = figures
        .chain(scores)
        .chain(USUAL_LOSSES.map(Candidate::new));
    let mut candidates =
        Vec::from_iter(known.filter(|candidate| keys.remove(&*candidate.metric.key)));
    keep_shared_defaults(&mut candidates, groups);
    candidates.extend(keys.into_iter().map(|key| Candidate {
        is_default: false,
        ..Candidate::new((key, key, "A logged term, over the last 100 steps.", None))
    }));
    candidates.extend(
        FROM_RANKING
            .into_iter()
            .filter(|_| is_ranking)
            .map(Candidate::new),
    );
    candidates
}

/// If any scores were imported, leaves in the default set only what every finished group has. Such
/// files seldom hold the same metrics as the runs.
fn keep_shared_defaults(candidates: &mut [Candidate], groups: &[ComparedGroup]) {
    let finished = || groups.iter().filter(|group| group.counts.done > 0);
    let is_shared = |candidate: &Candidate| {
        candidate.is_default
            && finished().all(|group| !group.values(&candidate.metric.key).is_empty())
    };
    let has_imported = finished()
        .flat_map(ComparedGroup::done)
        .any(ComparedRun::is_imported);
    if has_imported && candidates.iter().any(is_shared) {
        for candidate in candidates {
            candidate.is_default = is_shared(candidate);
        }
    }
}

fn refusal(name: &str, candidates: &[Candidate]) -> String {
    let keys = candidates
        .iter()
        .map(|candidate| candidate.metric.key.as_str());
    if FROM_RANKING.iter().any(|&(key, ..)| key == name) {
        format!("'{name}' comes from the models themselves; add --rank")
    } else if unbraid_metrics::metrics()
        .iter()
        .any(|m| [m.key, m.family].contains(&name))
    {
        let keys = Vec::from_iter(keys).join(", ");
        format!(
            "no run has a value for '{name}' in its scores.json, as when it was not asked for or \
             the data has no factors; add it to the sweep's `metrics`, or choose among {keys}"
        )
    } else {
        unknown("metric or loss term", name, keys)
    }
}
