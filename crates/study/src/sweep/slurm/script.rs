//! Writes the script of a job array, and the list of runs that its tasks read.

use std::path::Path;

use unbraid_core::run_files::ERROR;
use unbraid_core::{Result, files};

use super::Resources;
use crate::sweep::plan::{PlannedRun, SweepPlan};
use crate::sweep::shell::command_line;

/// Writes `STEM.sh`, whose `tasks` take the `runs` in turn, and `STEM.runs`. The runs are not in the
/// script, because Slurm limits its size.
pub(super) fn write(
    stem: &Path,
    plan: &SweepPlan,
    runs: &[&PlannedRun],
    tasks: usize,
    resources: &Resources,
    program: &Path,
) -> Result<()> {
    let quoted = |path: &Path| command_line(&[path.to_string_lossy().into_owned()]);
    let mut lines = String::new();
    for run in runs {
        let arguments = command_line(&plan.arguments(run)?)?;
        lines += &format!("folder={}; set -- {arguments}\n", quoted(&run.path)?);
    }
    files::write(&stem.with_extension("runs"), lines.as_bytes())?;

    let (array, program, setup) = (quoted(stem)?, quoted(program)?, resources.setup.join("\n"));
    let (count, requeues) = (
        runs.len(),
        resources.requeues * runs.len().div_ceil(tasks) as u64,
    );
    let script = format!(
        r#"#!/bin/bash
{setup}
set +e
array={array}
# The tasks take the lines of the list in turn. After a requeue, a task goes on where it was.
progress="$array-$SLURM_ARRAY_TASK_ID.next"
line=$(cat "$progress" 2> /dev/null)
line=${{line:-$SLURM_ARRAY_TASK_ID}}
# SIGUSR1 warns of the time limit or of pre-emption. On SIGTERM the run saves a checkpoint.
run=
warned=
stopped=
worst=0
trap 'warned=1; kill -TERM $run 2> /dev/null' USR1
trap 'stopped=1; kill -TERM $run 2> /dev/null' TERM
while [ "$line" -lt {count} ] && [ -z "$warned$stopped" ]; do
    entry=$(sed -n "$((line + 1))p" "$array.runs") || exit
    eval "$entry"
    {program} "$@" --threads "${{SLURM_CPUS_PER_TASK:-${{SLURM_CPUS_ON_NODE:-1}}}}" &
    run=$!
    [ -z "$warned$stopped" ] || kill -TERM $run
    wait $run
    status=$?
    while kill -0 $run 2> /dev/null; do
        wait $run
        status=$?
    done
    run=
    [ $status -gt $worst ] && worst=$status
    if [ $status -eq 130 ] || {{ [ -n "$warned$stopped" ] && [ $status -ne 0 ]; }}; then
        break
    fi
    # The run records its own failures, unless it was killed or could not start.
    if [ $status -gt 2 ]; then
        mkdir -p "$folder"
        echo "its task ended with status $status, as when memory runs out or the program is missing; see the logs in _slurm" > "$folder/{ERROR}"
    fi
    line=$((line + {tasks}))
    [ "$line" -ge {count} ] || echo "$line" > "$progress"
done
if [ -n "$warned" ] && [ "$line" -lt {count} ] && [ "${{SLURM_RESTART_COUNT:-0}}" -lt {requeues} ]; then
    env -u SLURM_CLUSTERS scontrol requeue "${{SLURM_ARRAY_JOB_ID}}_$SLURM_ARRAY_TASK_ID"
fi
exit $worst
"#
    );
    files::write(&stem.with_extension("sh"), script.as_bytes())
}
