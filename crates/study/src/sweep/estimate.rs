//! The time estimate and the warnings that are shown before a sweep starts.

use std::collections::HashMap;
use unbraid_core::text::counted;

use super::dry_run::Work;
use super::plan::{PlannedRun, SweepPlan};
use super::slurm::Resources;

/// The number of runs, and the time that those `pending` need if `parallel` cores share the `work`.
pub(super) fn estimate(
    plan: &SweepPlan,
    pending: &[&PlannedRun],
    work: Option<Work>,
    parallel: usize,
) -> String {
    let (runs, groups, out) = (plan.runs.len(), plan.groups().count(), plan.out.display());
    let time = work.map_or(String::new(), |work| {
        let unknown = match pending.iter().filter(|run| run.outside.is_some()).count() {
            0 => String::new(),
            count => format!(
                ". That leaves out the training of {} by other programs",
                counted(count, "run")
            ),
        };
        format!(
            ", which is about {} of training and scoring on {parallel} of this machine's cores \
             ({} of it scoring); the longest run needs {} of one core{unknown}",
            roughly(work.total / parallel as f64),
            roughly(work.scoring / parallel as f64),
            roughly(work.longest)
        )
    });
    let due = pending.len();
    let [runs, groups] = [counted(runs, "run"), counted(groups, "setting")];
    format!("'{out}' has {runs} of {groups}; {due} to start or finish{time}")
}

/// Warnings about likely mistakes in the sweep's file.
pub(super) fn warnings(plan: &SweepPlan) -> impl Iterator<Item = String> {
    let mut names = HashMap::new();
    let twins = plan.groups().find_map(|runs| {
        let (name, outside) = (&runs[0].entry.name, runs[0].outside.as_ref());
        let settings = (
            runs[0].config.to_toml(),
            outside.map(|variant| variant.identity()),
        );
        let twin = names.insert(settings, name)?;
        Some(format!(
            "'{twin}' and '{name}' have the same settings and seed, and so give the same runs; \
             a variant's name sets nothing, not even its method"
        ))
    });
    let unused = plan.groups().find_map(|runs| {
        let (entry, variant) = (&runs[0].entry, runs[0].outside.as_ref()?);
        let axes = entry
            .point
            .iter()
            .filter_map(|part| Some(part.split_once('=')?.0));
        let mut varied = axes.chain((runs.len() > 1).then_some("seed"));
        let name = varied.find(|name| variant.ignores(name))?;
        Some(format!(
            "the command of '{}' has no {{{name}}}, so its runs cannot depend on that",
            entry.variant
        ))
    });
    let former = plan.former.first().map(|first| {
        format!(
            "the file no longer names {} run(s) that have begun, such as '{}'; they are kept, \
             but `compare` leaves them out",
            plan.former.len(),
            first.folder
        )
    });
    twins.into_iter().chain(unused).chain(former)
}

/// A warning if a task would use up its time and its requeues before its run ends.
pub(super) fn too_long(work: Work, slurm: &Resources) -> Option<String> {
    let allowed = slurm.core_seconds?;
    (work.longest > allowed).then(|| {
        format!(
            "`time`, `cpus` and `requeues` allow a run {} of one core, and the longest needs {} here; \
             raise one, or submit the sweep again when it stops",
            roughly(allowed),
            roughly(work.longest)
        )
    })
}

fn roughly(seconds: f64) -> String {
    match seconds {
        ..90.0 => format!("{:.0} s", seconds.max(1.0)),
        ..5400.0 => format!("{:.0} min", seconds / 60.0),
        _ => format!("{:.1} h", seconds / 3600.0),
    }
}
