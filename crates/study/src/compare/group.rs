//! From runs to named groups, in which each seed counts once.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::path::PathBuf;

use indexmap::IndexMap;
use unbraid_core::files::without_folder;
use unbraid_learn::Trainer;
use unbraid_run::config::keys::{BUDGET, METHOD, NETWORK, REG};

use super::read::FoundRun;
use super::wording::some_of;
use super::{ComparedGroup, ComparedRun, ComparedState, RunCounts};

/// A run has collapsed if its KL is below this many nats.
const COLLAPSED: f64 = 0.1;

/// If groups differ in more settings than this, their names use only those needed to tell them
/// apart.
const NAMING_KEYS: usize = 4;

pub(super) type Settings = BTreeMap<String, String>;

/// A group that is still being assembled.
#[derive(Default)]
struct Draft {
    /// Its name is empty unless a sweep gave one.
    group: ComparedGroup,
    /// Whether it holds imported scores, which have a name and no settings.
    is_imported: bool,
}

impl Draft {
    fn add(&mut self, run: ComparedRun, data: String) {
        if self.group.settings.is_empty() {
            (self.group.settings, self.group.data) = (run.settings.clone(), data);
        }
        if self.group.fingerprint.is_none() {
            self.group.fingerprint = run.fingerprint.clone();
        }
        self.group.runs.push(run);
    }

    /// Whether `other` holds more seeds of this group. Unknown settings or fingerprints match
    /// anything.
    fn takes(&self, other: &Self) -> bool {
        let (ours, theirs) = (&self.group, &other.group);
        if self.is_imported || other.is_imported {
            return false;
        }
        let fingerprints = ours.fingerprint.as_ref().zip(theirs.fingerprint.as_ref());
        let is_alike = fingerprints.map_or(ours.data == theirs.data, |(a, b)| a == b)
            && chosen(&ours.settings).eq(chosen(&theirs.settings));
        match ours.name.is_empty() || theirs.name.is_empty() {
            true => is_alike,
            false if ours.name != theirs.name => false,
            false => is_alike || ours.settings.is_empty() || theirs.settings.is_empty(),
        }
    }
}

/// The settings that the user chose. `steps` is left out if a time budget set it, since it then
/// differs between seeds.
pub(super) fn chosen(settings: &Settings) -> impl Iterator<Item = (&String, &String)> {
    let is_timed = settings.contains_key(BUDGET.name);
    settings
        .iter()
        .filter(move |(name, _)| !(is_timed && *name == Trainer::STEPS.name))
}

pub(super) fn gather(runs: Vec<FoundRun>, warnings: &mut Vec<String>) -> Vec<ComparedGroup> {
    // First make a draft of each group of each sweep, and of each run outside a sweep.
    let mut parts: IndexMap<_, Draft> = IndexMap::new();
    for FoundRun {
        listed,
        name,
        run,
        data,
        damage,
    } in runs
    {
        if let Some(error) = damage {
            warnings.push(format!(
                "left out the run '{}': {error}",
                run.path.display()
            ));
        }
        let draft = match (listed, name) {
            (_, Some(name)) => {
                let draft = parts.entry((PathBuf::new(), name.clone())).or_default();
                draft.group.variant = name.split('/').next().map(String::from);
                (draft.group.name, draft.group.sweep) = (name, "scores".into());
                draft.is_imported = true;
                draft
            }
            (Some((sweep, entry)), _) => {
                let label = sweep.display().to_string();
                let draft = parts.entry((sweep, entry.name.clone())).or_default();
                (draft.group.sweep, draft.group.name) = (label, entry.name);
                (draft.group.variant, draft.group.point) = (Some(entry.variant), Some(entry.point));
                draft
            }
            _ if !run.settings.is_empty() => {
                parts.entry((run.path.clone(), String::new())).or_default()
            }
            _ => {
                let path = run.path.display();
                let has_warning = run.state == ComparedState::Damaged;
                warnings.extend((!has_warning).then(|| {
                    format!("left out the run '{path}', which has no config.toml to group it by")
                }));
                continue;
            }
        };
        draft.add(run, data);
    }
    let mut drafts: Vec<Draft> = Vec::new();
    for part in parts.into_values() {
        let Some(draft) = drafts.iter_mut().find(|draft| draft.takes(&part)) else {
            drafts.push(part);
            continue;
        };
        if draft.group.name.is_empty() {
            (draft.group.name, draft.group.variant) = (part.group.name, part.group.variant);
            (draft.group.sweep, draft.group.point) = (part.group.sweep, part.group.point);
        }
        for run in part.group.runs {
            draft.add(run, part.group.data.clone());
        }
    }
    name_imported_data(&mut drafts);
    let names = names(&drafts);
    let mut repeats = Vec::new();
    let finish = |(draft, name): (Draft, String)| {
        let mut group = ComparedGroup {
            name,
            ..draft.group
        };
        drop_repeats(&mut group.runs, &mut repeats);
        group.counts = count(&group.runs);
        group
    };
    let groups = drafts.into_iter().zip(names).map(finish).collect();
    if !repeats.is_empty() {
        warnings.push(format!(
            "a seed that its group already has is no new evidence; left out {}",
            some_of(repeats)
        ));
    }
    groups
}

/// Imported scores do not name their data. They are taken to be on the data with their fingerprint
/// or, if they have none, on the only data that the other groups have.
fn name_imported_data(drafts: &mut [Draft]) {
    let mut names = BTreeMap::<String, String>::new();
    for Draft { group, .. } in drafts.iter() {
        if let Some(fingerprint) = &group.fingerprint {
            let name = names.entry(fingerprint.clone()).or_default();
            if name.is_empty() {
                name.clone_from(&group.data);
            }
        }
    }
    for Draft { group, .. } in drafts.iter_mut().filter(|draft| draft.is_imported) {
        if group.fingerprint.is_none() && names.len() == 1 {
            group.fingerprint = names.keys().next().cloned();
        }
        group.data = match &group.fingerprint {
            Some(fingerprint) if names[fingerprint].is_empty() => fingerprint.clone(),
            Some(fingerprint) => names[fingerprint].clone(),
            None => "unknown data".into(),
        };
    }
}

/// Keeps one run of each seed, preferring a run that has ended and has scores.
fn drop_repeats(runs: &mut Vec<ComparedRun>, dropped: &mut Vec<String>) {
    runs.sort_by_key(|run| {
        let has_ended = matches!(run.state, ComparedState::Done | ComparedState::Diverged);
        (
            run.seed,
            !has_ended,
            run.state == ComparedState::Done && run.factors.is_none(),
        )
    });
    runs.dedup_by(|run, kept| {
        let is_repeat = run.seed == kept.seed;
        if is_repeat && run.state != ComparedState::Missing {
            dropped.push(format!("'{}'", run.path.display()));
        }
        is_repeat
    });
}

fn count(runs: &[ComparedRun]) -> RunCounts {
    let among = |state| runs.iter().filter(move |run| run.state == state);
    RunCounts {
        done: among(ComparedState::Done).count(),
        diverged: among(ComparedState::Diverged).count(),
        failed: among(ComparedState::Failed).count(),
        unfinished: among(ComparedState::Unfinished).count(),
        missing: among(ComparedState::Missing).count(),
        damaged: among(ComparedState::Damaged).count(),
        unscored: among(ComparedState::Done)
            .filter(|run| run.factors.is_none())
            .count(),
        collapsed: among(ComparedState::Done)
            .filter(|run| {
                run.has_diagnosis("collapsed") || run.value("kl").is_some_and(|kl| kl < COLLAPSED)
            })
            .count(),
    }
}

/// A different name for each draft.
fn names(drafts: &[Draft]) -> Vec<String> {
    let known = || {
        drafts
            .iter()
            .filter(|draft| !draft.group.settings.is_empty())
    };
    let data_differs = HashSet::<_>::from_iter(known().map(|draft| &draft.group.data)).len() > 1
        && HashSet::<_>::from_iter(known().flat_map(|draft| &draft.group.fingerprint)).len() > 1;
    let mut keys = telling_keys(&Vec::from_iter(known().map(|draft| &draft.group.settings)));
    if keys.len() > NAMING_KEYS {
        keep_needed(&mut keys, |keys| {
            let name = |Draft { group, .. }: &Draft| {
                let values =
                    Vec::from_iter(keys.iter().map(|key| group.settings.get(*key).cloned()));
                (data_differs.then(|| group.data.clone()), values)
            };
            HashSet::<_>::from_iter(known().map(name)).len()
        });
    }
    let from_settings = |draft: &Draft| {
        let settings = &draft.group.settings;
        let parts = keys
            .iter()
            .filter_map(|key| Some(format!("{key}={}", settings.get(*key)?)));
        let data = data_differs.then(|| format!("data={}", draft.group.data));
        match (
            Vec::from_iter(data.into_iter().chain(parts)).join(","),
            keys.first(),
        ) {
            (name, _) if !name.is_empty() => name,
            (_, Some(key)) => format!("{key}=none"),
            (_, None) => settings.get(METHOD.name).cloned().unwrap_or_default(),
        }
    };
    let mut taken = HashSet::new();
    let name = |draft: &Draft| {
        let given = &draft.group.name;
        let stem = match given.is_empty() {
            true => from_settings(draft),
            false if taken.contains(given) => {
                format!("{}: {given}", without_folder(&draft.group.sweep))
            }
            false => given.clone(),
        };
        let (mut name, mut number) = (stem.clone(), 1);
        while !taken.insert(name.clone()) {
            number += 1;
            name = format!("{stem} ({number})");
        }
        name
    };
    drafts.iter().map(name).collect()
}

/// Drops keys, starting from the last and always keeping the first, as long as the number of
/// distinct `names` stays the same.
fn keep_needed(keys: &mut Vec<&str>, names: impl Fn(&[&str]) -> usize) {
    let all = names(keys);
    for index in (1..keys.len()).rev() {
        let key = keys.remove(index);
        if names(keys) < all {
            keys.insert(index, key);
        }
    }
}

/// The settings in which the groups differ, except those that only a difference in method or
/// regulariser brings with it. The method, network and regulariser come first, so that a shortened
/// name keeps them.
fn telling_keys<'a>(groups: &[&'a Settings]) -> Vec<&'a str> {
    let kind = |settings: &'a Settings| [METHOD, REG].map(|key| settings.get(key.name));
    let is_telling = |key: &&str| {
        let values = HashSet::<_>::from_iter(groups.iter().filter_map(|group| group.get(*key)));
        let kinds = |has: bool| {
            let some = groups
                .iter()
                .filter(|group| group.contains_key(*key) == has);
            HashSet::<_>::from_iter(some.map(|group| kind(group)))
        };
        values.len() > 1 || !kinds(true).is_disjoint(&kinds(false))
    };
    let all = groups
        .iter()
        .flat_map(|group| chosen(group))
        .map(|(key, _)| key.as_str());
    let mut keys = Vec::from_iter(BTreeSet::from_iter(all).into_iter().filter(is_telling));
    keys.sort_by_key(|&key| [METHOD.name, NETWORK, REG.name].map(|first| key != first));
    keys
}
