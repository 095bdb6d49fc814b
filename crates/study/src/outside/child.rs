//! Runs a user's program so that it ends with this process, and stops it when a sweep is interrupted.

use std::ffi::OsString;
use std::io::{self, Write};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::thread::sleep;
use std::time::{Duration, Instant};

use unbraid_core::Context;

/// How long a program may take to save its work after SIGTERM.
const GRACE: Duration = Duration::from_secs(60);
const POLL: Duration = Duration::from_millis(20);

/// The first lines of every script. They start a watcher in the script's own process group, which
/// reads a pipe from us. A line tells it to send the group SIGTERM. When the pipe closes, as it does
/// even if we are killed, it kills whatever is left of the group.
const WATCHER: &str = r#"exec 3<&0 < /dev/null
( (trap '' TERM; read -r _ <&3 && kill -TERM 0 && read -r _ <&3; kill -KILL 0) > /dev/null 2>&1 & )
exec 3<&-
trap 'exit 143' TERM
set -e
"#;

/// The command that runs `script` in a POSIX shell, with these positional `parameters`.
pub(super) fn shell(script: &str, parameters: &[OsString]) -> Command {
    let mut command = Command::new("sh");
    let watcher = if cfg!(unix) { WATCHER } else { "set -e\n" };
    command
        .arg("-c")
        .arg(format!("{watcher}{script}"))
        .arg("sh")
        .args(parameters);
    #[cfg(unix)]
    std::os::unix::process::CommandExt::process_group(&mut command, 0);
    command
}

/// The command that runs the program `words[0]` with the other words as its arguments.
pub(super) fn program(words: &[OsString]) -> Command {
    if cfg!(unix) {
        return shell(r#""$@""#, words);
    }
    let mut command = Command::new(&words[0]);
    command.args(&words[1..]);
    command
}

/// Runs a command from [`shell`] or [`program`] until it ends, or the context asks to stop.
pub(super) fn run(command: &mut Command, context: &Context) -> io::Result<ExitStatus> {
    let mut child = command.stdin(Stdio::piped()).spawn()?;
    if !ends_before(&mut child, || context.monitor.interrupted())? && cfg!(unix) {
        // The watcher is gone if a scheduler has already killed the whole job.
        let _ = child.stdin.as_mut().map(|pipe| pipe.write_all(b"\n"));
        let began = Instant::now();
        ends_before(&mut child, || began.elapsed() > GRACE)?;
    }
    // This does nothing to a child that has ended. Waiting then closes the watcher's pipe.
    let _ = child.kill();
    child.wait()
}

/// Waits until the child has ended or `is_over` holds, and tells whether it has ended.
fn ends_before(child: &mut Child, is_over: impl Fn() -> bool) -> io::Result<bool> {
    while child.try_wait()?.is_none() {
        if is_over() {
            return Ok(false);
        }
        sleep(POLL);
    }
    Ok(true)
}
