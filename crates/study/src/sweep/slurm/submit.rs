//! Submits one job array with as many tasks as the cluster accepts.
//!
//! Every task counts towards Slurm's limits on queued jobs, and Slurm refuses a whole array that
//! would exceed one. If there are more runs than room for tasks, each task takes several in turn.

use std::path::Path;
use std::process::Command;

use unbraid_core::{Context, Device, Error, FORMAT, Result, files};

use super::client::call;
use super::queue::{Array, arrays, record};
use super::{Resources, script};
use crate::sweep::plan::{PlannedRun, SweepPlan};

/// The most tasks in an array, even if Slurm allows more. Few clusters would run more at once.
const MAX_TASKS: usize = 1000;

/// What `sbatch` says, in lower case, if an array would exceed `MaxJobCount` or a `MaxSubmitJobs`.
const QUEUE_IS_FULL: [&str; 3] = ["temporarily un", "submitjob", "job submit limit"];

/// Submits the `pending` runs, and returns the array's job id.
pub(in crate::sweep) fn submit(
    plan: &SweepPlan,
    pending: &[&PlannedRun],
    resources: &Resources,
    program: &Path,
    context: &Context,
) -> Result<String> {
    let (number, clusters) = (arrays(&plan.out)?.len(), resources.clusters());
    let sweep = crc32c::crc32c(plan.out.as_os_str().as_encoded_bytes());
    let (record, job_name) = (
        record(&plan.out, number),
        format!("unbraid-{sweep:08x}-{number}"),
    );
    let (stem, script) = (record.with_extension(""), record.with_extension("sh"));
    let logs = stem.to_string_lossy().replace('%', "%%");
    let options = resources.options(plan.device == Device::Gpu);
    let sbatch = |tasks: usize, mode: &str| {
        let throttle = (resources.max_running).map_or(String::new(), |most| format!("%{most}"));
        // These options come after the user's, so that they win. The sweep depends on them.
        let ours = [
            mode.to_owned(),
            "--open-mode=append".to_owned(),
            format!("--job-name={job_name}"),
            format!("--array=0-{}{throttle}", tasks - 1),
            format!("--output={logs}-%a.log"),
        ];
        let clusters = clusters.iter().map(|names| format!("--clusters={names}"));
        call(
            Command::new("sbatch")
                .args(&options)
                .args(clusters)
                .args(ours)
                .arg(&script),
        )
    };

    let most = most_tasks(clusters.as_deref())?.min(resources.max_tasks.unwrap_or(usize::MAX));
    // `sbatch` reads the script even for a trial.
    files::write(&script, b"#!/bin/bash\n")?;
    let tasks = tasks_that_fit(pending.len(), most, |tasks| sbatch(tasks, "--test-only"))?;
    script::write(&stem, plan, pending, tasks, resources, program)?;
    let array = Array {
        format: FORMAT,
        job_name: job_name.clone(),
        folders: pending.iter().map(|run| run.entry.folder.clone()).collect(),
        tasks: Some(tasks),
        clusters: clusters.clone(),
    };
    files::write_json(&record, &array)?;
    let reply = sbatch(tasks, "--parsable").map_err(|error| {
        Error::Scheduler(format!(
            "{error}. If that is a limit on queued jobs, set max_tasks under [slurm]"
        ))
    })?;
    if tasks < pending.len() {
        let each = pending.len().div_ceil(tasks);
        let (monitor, runs) = (&context.monitor, pending.len());
        monitor.note(&format!(
            "there is no room for {runs} tasks, so each of {tasks} takes up to {each} runs in turn"
        ));
        if resources.requeues == 0 {
            monitor.warning(&format!(
                "with requeues = 0, a task has only one time limit for its {each} runs; \
                 submit the sweep again if it stops"
            ));
        }
    }
    Ok(reply
        .trim()
        .split(';')
        .next()
        .unwrap_or_default()
        .to_owned())
}

/// The number of tasks for this many `runs`. It starts from the `most` that an array may have, and
/// halves that until a `trial` finds room in the queue.
fn tasks_that_fit(
    runs: usize,
    most: usize,
    trial: impl Fn(usize) -> Result<String>,
) -> Result<usize> {
    let mut each = runs.div_ceil(most);
    loop {
        let tasks = runs.div_ceil(each);
        // Any other objection is left to the real submission, which may wait where a trial fails.
        let refusal = trial(tasks).err().map(|error| error.to_string());
        let is_full = |text: &String| {
            QUEUE_IS_FULL
                .iter()
                .any(|sign| text.to_lowercase().contains(sign))
        };
        match refusal.filter(is_full) {
            None => return Ok(tasks),
            Some(_) if tasks > 1 => each *= 2,
            Some(text) => {
                return Err(Error::Scheduler(format!(
                    "the queue has no room for another job ({text}); repeat the command when some have ended"
                )));
            }
        }
    }
}

/// The most tasks that an array may have on each of the `clusters`.
fn most_tasks(clusters: Option<&str>) -> Result<usize> {
    // `scontrol` asks one cluster at a time, and does not know `all`.
    let names = clusters.filter(|names| !names.eq_ignore_ascii_case("all"));
    let names = names.map_or(vec![None], |names| names.split(',').map(Some).collect());
    names.into_iter().try_fold(MAX_TASKS, |most, name| {
        let cluster = name.map(|name| format!("--clusters={name}"));
        let config = call(
            Command::new("scontrol")
                .args(cluster)
                .args(["show", "config"]),
        )?;
        Ok(most.min(array_limit(&config)?))
    })
}

/// The most tasks in one array, from the output of `scontrol show config`.
fn array_limit(config: &str) -> Result<usize> {
    let number_after = |key: &str| {
        let rest = config.split_once(key)?.1.trim_start_matches([' ', '=']);
        rest.split(|c: char| !c.is_ascii_digit())
            .next()?
            .parse::<usize>()
            .ok()
    };
    let limits = ["MaxArraySize", "max_array_tasks"].map(number_after);
    match limits.into_iter().flatten().fold(MAX_TASKS, usize::min) {
        0 => Err(Error::Scheduler(
            "this cluster allows no job arrays; submit the lines of --on print".into(),
        )),
        size => Ok(size),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn tasks_are_halved_until_the_queue_takes_them() {
        let fit = |runs, most, room, refusal: &str| {
            tasks_that_fit(runs, most, |tasks| match tasks <= room {
                true => Ok(String::new()),
                false => Err(Error::Scheduler(refusal.into())),
            })
        };
        let full = "sbatch: error: QOSMaxSubmitJobPerUserLimit";
        assert_eq!(fit(30, 1000, 30, full).unwrap(), 30);
        assert_eq!(fit(30, 1000, 19, full).unwrap(), 15);
        assert_eq!(fit(5400, 1000, 5000, full).unwrap(), 900);
        assert_eq!(fit(30, 1000, 1, full).unwrap(), 1);
        assert!(fit(30, 1000, 0, full).is_err());
        assert_eq!(fit(30, 1000, 0, "the nodes are down").unwrap(), 30);
    }

    #[test]
    fn the_tightest_limit_on_arrays_holds() {
        let config = "MaxArraySize            = 501\nSchedulerParameters     = defer,max_array_tasks=40,bf_window=9";
        assert_eq!(array_limit(config).unwrap(), 40);
        assert_eq!(array_limit(config.lines().next().unwrap()).unwrap(), 501);
        assert_eq!(array_limit("MaxArraySize = 4000001").unwrap(), 1000);
        assert!(array_limit("MaxArraySize = 0").is_err());
    }
}
