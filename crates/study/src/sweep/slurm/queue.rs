//! The record of each array, and the runs that the queue still holds.

use std::collections::{BTreeMap, HashSet};
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde::{Deserialize, Serialize};
use unbraid_core::{Error, Result};

use super::client::call;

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

#[derive(Serialize, Deserialize)]
pub(super) struct Array {
    pub format: u64,
    pub job_name: String,
    /// The folder of each run.
    pub folders: Vec<String>,
    /// The number of tasks, which take the runs in turn. By default each run has its own.
    pub tasks: Option<usize>,
    /// The clusters that it was submitted to, as `--clusters` takes them.
    pub clusters: Option<String>,
}

impl Array {
    /// The folders of the runs of one task.
    fn of_task(&self, task: usize) -> impl Iterator<Item = &String> {
        let tasks = self.tasks.unwrap_or(self.folders.len());
        self.folders.iter().skip(task).step_by(tasks.max(1))
    }
}

/// The folders of the runs whose tasks are waiting or running.
pub(in crate::sweep) fn queued(out: &Path) -> Result<HashSet<String>> {
    let mut by_clusters = BTreeMap::<_, BTreeMap<_, _>>::new();
    for array in arrays(out)? {
        let alike = by_clusters.entry(array.clusters.clone()).or_default();
        alike.insert(array.job_name.clone(), array);
    }
    let mut folders = HashSet::new();
    for (clusters, by_name) in by_clusters {
        let names = Vec::from_iter(by_name.keys().map(String::as_str)).join(",");
        let listing = call(
            Command::new("squeue")
                .args(clusters.map(|names| format!("--clusters={names}")))
                .args([
                    "--noheader",
                    "--array",
                    "--all",
                    "--states=all",
                    "--format=%j %K %T",
                ])
                .arg(format!("--name={names}")),
        )?;
        let is_task = |line: &&str| !line.trim().is_empty() && !line.starts_with("CLUSTER:");
        for line in listing.lines().filter(is_task) {
            let read = || {
                let [name, task, state] =
                    Vec::from_iter(line.split_whitespace()).try_into().ok()?;
                match ENDED.contains(&state) {
                    true => Some(Vec::new()),
                    false => Some(
                        by_name
                            .get(name)?
                            .of_task(task.parse().ok()?)
                            .cloned()
                            .collect(),
                    ),
                }
            };
            let unreadable =
                || Error::Scheduler(format!("cannot read this line of squeue: {line}"));
            folders.extend(read().ok_or_else(unreadable)?);
        }
    }
    Ok(folders)
}

/// The file of an array's record. Its script, its runs and its logs lie beside it.
pub(super) fn record(out: &Path, number: usize) -> PathBuf {
    out.join(FOLDER).join(format!("array{number}.json"))
}

pub(super) fn arrays(out: &Path) -> Result<Vec<Array>> {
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
