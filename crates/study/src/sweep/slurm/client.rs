//! Calls Slurm's commands.

use std::process::{Command, Stdio};

use unbraid_core::{Error, Result};

/// Runs a Slurm command, and returns its standard output.
pub(super) fn call(command: &mut Command) -> Result<String> {
    let name = command.get_program().to_string_lossy().into_owned();
    // A user's defaults for `squeue` must not hide tasks from us.
    for (key, _) in
        std::env::vars_os().filter(|(key, _)| key.as_encoded_bytes().starts_with(b"SQUEUE_"))
    {
        command.env_remove(key);
    }
    // Each call names its clusters itself, since they may have changed since an array was submitted.
    command.env_remove("SLURM_CLUSTERS");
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
