//! Submits runs to Slurm as job arrays, and finds those that it still holds.
//!
//! An array is recorded under its job name before it is submitted. So a sweep that is killed at any
//! point can still tell which runs are in the queue, and never needs the accounting database.

use std::collections::{HashMap, HashSet};
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use serde::{Deserialize, Serialize};
use unbraid_core::run_files::ERROR;
use unbraid_core::{Device, Error, FORMAT, Result, files};

use super::plan::{PlannedRun, SweepPlan};
use super::resources::Resources;
use super::shell::command_line;

/// The subfolder for each array's script, record and logs. No variant's name can begin with `_`.
const FOLDER: &str = "_slurm";

/// The states of a task that will not run again.
const ENDED: [&str; 9] = [
    "BOOT_FAIL",
    "CANCELLED",
    "COMPLETED",
    "DEADLINE",
    "FAILED",
    "NODE_FAIL",
    "OUT_OF_MEMORY",
    "PREEMPTED",
    "TIMEOUT",
];

/// The most tasks in one array, even if Slurm allows more, because the script has a line for each
/// and Slurm limits its size.
const MAX_TASKS: usize = 1000;

#[derive(Serialize, Deserialize)]
struct Array {
    format: u64,
    job_name: String,
    /// The run folder of each task.
    folders: Vec<String>,
}

/// The folders of the runs that are waiting or running.
pub(super) fn queued(out: &Path) -> Result<HashSet<String>> {
    let arrays = arrays(out)?;
    if arrays.is_empty() {
        return Ok(HashSet::new());
    }
    let by_name: HashMap<&str, &Array> = arrays
        .iter()
        .map(|array| (&*array.job_name, array))
        .collect();
    let names = Vec::from_iter(by_name.keys().copied()).join(",");
    let arguments = [
        "--noheader",
        "--array",
        "--all",
        "--states=all",
        "--format=%j %K %T",
    ];
    let listing = call(
        Command::new("squeue")
            .args(arguments)
            .arg(format!("--name={names}")),
    )?;
    let folder = |line: &str| {
        let [name, task, state] = Vec::from_iter(line.split_whitespace()).try_into().ok()?;
        let folder = by_name
            .get(name)?
            .folders
            .get(task.parse::<usize>().ok()?)?;
        Some((!ENDED.contains(&state)).then(|| folder.clone()))
    };
    let lines = listing
        .lines()
        .filter(|line| !line.trim().is_empty() && !line.starts_with("CLUSTER:"));
    let folders = lines.map(|line| {
        folder(line)
            .ok_or_else(|| Error::Scheduler(format!("cannot read this line of squeue: {line}")))
    });
    Ok(folders
        .collect::<Result<Vec<_>>>()?
        .into_iter()
        .flatten()
        .collect())
}

/// Submits the `pending` runs, and returns the arrays' job ids.
pub(super) fn submit(
    plan: &SweepPlan,
    pending: &[&PlannedRun],
    resources: &Resources,
    program: &Path,
) -> Result<Vec<String>> {
    let size = array_limit(&call(Command::new("scontrol").args(["show", "config"]))?)?;
    let (first, mut jobs) = (arrays(&plan.out)?.len(), Vec::new());
    let sweep = crc32c::crc32c(plan.out.as_os_str().as_encoded_bytes());
    let gpus = resources.gpus.max((plan.device == Device::Gpu).into());
    for (number, runs) in (first..).zip(pending.chunks(size)) {
        let (record, array) = (
            record(&plan.out, number),
            Array {
                format: FORMAT,
                job_name: format!("unbraid-{sweep:08x}-{number}"),
                folders: runs.iter().map(|run| run.entry.folder.clone()).collect(),
            },
        );
        let script = record.with_extension("sh");
        files::write(
            &script,
            self::script(plan, runs, resources, program)?.as_bytes(),
        )?;
        files::write_json(&record, &array)?;
        let logs = record
            .with_extension("")
            .to_string_lossy()
            .replace('%', "%%");
        let throttle = resources
            .max_running
            .map_or(String::new(), |most| format!("%{most}"));
        // These options come after the user's, so that they win. The sweep depends on them.
        let ours = [
            "--parsable".to_owned(),
            "--open-mode=append".to_owned(),
            format!("--job-name={}", array.job_name),
            format!("--array=0-{}{throttle}", runs.len() - 1),
            format!("--output={logs}-%a.log"),
        ];
        let reply = call(
            Command::new("sbatch")
                .args((gpus > 0).then(|| format!("--gres=gpu:{gpus}")))
                .args(&resources.options)
                .args(ours)
                .arg(&script),
        );
        let reply = reply.map_err(|error| {
            let submitted = jobs.len() * size;
            Error::Scheduler(format!(
                "{error}. {submitted} run(s) were submitted, and the same command submits the rest"
            ))
        })?;
        jobs.push(
            reply
                .trim()
                .split(';')
                .next()
                .unwrap_or_default()
                .to_owned(),
        );
    }
    Ok(jobs)
}

fn record(out: &Path, number: usize) -> PathBuf {
    out.join(FOLDER).join(format!("array{number}.json"))
}

fn arrays(out: &Path) -> Result<Vec<Array>> {
    let read = |path: PathBuf| {
        let bytes = fs::read(&path).map_err(Error::reading(&path))?;
        serde_json::from_slice(&bytes).map_err(|error| Error::Damaged {
            detail: format!(
                "{error}; once none of the sweep's jobs is left, delete the folder {FOLDER}"
            ),
            path,
        })
    };
    let paths = (0..).map(|number| record(out, number));
    paths.take_while(|path| path.exists()).map(read).collect()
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

fn script(
    plan: &SweepPlan,
    runs: &[&PlannedRun],
    resources: &Resources,
    program: &Path,
) -> Result<String> {
    let mut cases = String::new();
    for (task, run) in runs.iter().enumerate() {
        cases += &format!(
            "{task}) folder={}; set -- {} ;;\n",
            command_line(&[run.path.to_string_lossy().into_owned()])?,
            command_line(&plan.arguments(run))?
        );
    }
    let program = command_line(&[program.to_string_lossy().into_owned()])?;
    let (setup, requeues) = (resources.setup.join("\n"), resources.requeues);
    Ok(format!(
        r#"#!/bin/bash
{setup}
set +e
case "$SLURM_ARRAY_TASK_ID" in
{cases}esac
{program} "$@" --threads "${{SLURM_CPUS_PER_TASK:-1}}" &
run=$!
# SIGUSR1 warns of the time limit or of pre-emption. On SIGTERM the run saves a checkpoint.
warned=
stopped=
trap 'warned=1; kill -TERM $run' USR1
trap 'stopped=1; kill -TERM $run' TERM
wait $run
status=$?
while kill -0 $run 2> /dev/null; do
    wait $run
    status=$?
done
if [ -n "$warned" ] && [ $status -gt 128 ] && [ "${{SLURM_RESTART_COUNT:-0}}" -lt {requeues} ]; then
    scontrol requeue "${{SLURM_ARRAY_JOB_ID}}_$SLURM_ARRAY_TASK_ID"
fi
# The run records its own failures, unless it was killed or could not start.
if [ -z "$warned$stopped" ] && [ $status -gt 2 ] && [ $status -ne 130 ]; then
    mkdir -p "$folder"
    echo "its task ended with status $status, as when memory runs out or the program is missing; see the logs in _slurm" > "$folder/{ERROR}"
fi
exit $status
"#
    ))
}

/// Runs a Slurm command, and returns its standard output.
fn call(command: &mut Command) -> Result<String> {
    let name = command.get_program().to_string_lossy().into_owned();
    // A user's defaults for `squeue` must not hide tasks from us.
    for (key, _) in
        std::env::vars_os().filter(|(key, _)| key.as_encoded_bytes().starts_with(b"SQUEUE_"))
    {
        command.env_remove(key);
    }
    let output = command.stdin(Stdio::null()).output().map_err(|cause| {
        Error::Scheduler(format!(
            "cannot run {name}: {cause}; run this on the cluster's login node, or choose --on local or --on print"
        ))
    })?;
    match output.status.success() {
        true => Ok(String::from_utf8_lossy(&output.stdout).into_owned()),
        false => {
            let said = String::from_utf8_lossy(&output.stderr);
            Err(Error::Scheduler(format!("{name} failed: {}", said.trim())))
        }
    }
}

#[cfg(test)]
mod tests {
    use super::array_limit;

    #[test]
    fn the_tightest_limit_on_arrays_holds() {
        let config = "MaxArraySize            = 501\nSchedulerParameters     = defer,max_array_tasks=40,bf_window=9";
        assert_eq!(array_limit(config).unwrap(), 40);
        assert_eq!(array_limit(config.lines().next().unwrap()).unwrap(), 501);
        assert_eq!(array_limit("MaxArraySize = 4000001").unwrap(), 1000);
        assert!(array_limit("MaxArraySize = 0").is_err());
    }
}
