//! Runs a user's program so that it ends with this process, and stops it when a sweep is interrupted.

use std::ffi::OsString;
use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::Path;
use std::process::{Child, Command, ExitStatus, Stdio};
use std::thread::sleep;
use std::time::{Duration, Instant};

use unbraid_core::{Context, Error, Result};

/// The variable that names the interpreter for Python functions, if the caller names none.
const PYTHON: &str = "UNBRAID_PYTHON";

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
fn program(words: &[OsString]) -> Command {
    if cfg!(unix) {
        return shell(r#""$@""#, words);
    }
    let mut command = Command::new(&words[0]);
    command.args(&words[1..]);
    command
}

fn interpreter_or_default(interpreter: Option<&Path>) -> OsString {
    (interpreter.map(OsString::from))
        .or_else(|| std::env::var_os(PYTHON))
        .unwrap_or_else(|| if cfg!(windows) { "python" } else { "python3" }.into())
}

/// The command that runs a `module` of the Python package with one argument.
pub(super) fn python(interpreter: Option<&Path>, module: &str, argument: OsString) -> Command {
    let module = format!("unbraid.{module}").into();
    program(&[
        interpreter_or_default(interpreter),
        "-m".into(),
        module,
        argument,
    ])
}

/// Fails unless the interpreter starts in `directory` and can import the package.
pub(super) fn check_python(interpreter: Option<&Path>, directory: &Path) -> Result<()> {
    let python = interpreter_or_default(interpreter);
    let mut command = Command::new(&python);
    match command
        .args(["-c", "import unbraid"])
        .current_dir(directory)
        .output()
    {
        Ok(output) if output.status.success() => Ok(()),
        _ => Err(Error::Setting(format!(
            "the sweep calls a Python function, but '{}' cannot import the package unbraid; \
             install it there, or name another Python in {PYTHON}",
            python.display()
        ))),
    }
}

/// The error of a run whose program did not do its job.
pub(super) fn failure(cause: impl ToString) -> Error {
    Error::Callback {
        what: "the variant's program".into(),
        cause: cause.to_string().into(),
    }
}

/// Runs a command from [`shell`] or [`python`] in `directory`, and appends its output to `log`.
/// Fails unless it ends successfully.
pub(super) fn run_logged(
    command: &mut Command,
    directory: &Path,
    log: &Path,
    context: &Context,
) -> Result<()> {
    let output = || {
        File::options()
            .create(true)
            .append(true)
            .open(log)
            .map_err(Error::writing(log))
    };
    let start = output()?.metadata().map_or(0, |file| file.len());
    command
        .current_dir(directory)
        .env("OMP_NUM_THREADS", rayon::current_num_threads().to_string())
        .env("PYTHONUNBUFFERED", "1")
        .stdout(output()?)
        .stderr(output()?);
    let status = run(command, context);
    // A program that was told to stop may still have written the codes of an unfinished model.
    context.check_interrupt()?;
    match status {
        Err(cause) => Err(failure(format!(
            "it could not be started in '{}': {cause}",
            directory.display()
        ))),
        Ok(status)
            if !status.success()
                && last_line(log, start)
                    .is_some_and(|line| line.contains("No module named 'unbraid'")) =>
        {
            Err(failure(format!(
                "its Python lacks the package unbraid; install that, or name another Python in {PYTHON}"
            )))
        }
        Ok(status) if !status.success() => Err(failure(format!(
            "it ended with {status}{}; '{}' has all its output",
            last_line(log, start).map_or(String::new(), |line| format!(" after \"{line}\"")),
            log.display()
        ))),
        Ok(_) => Ok(()),
    }
}

/// Runs a command until it ends, or the context asks to stop.
fn run(command: &mut Command, context: &Context) -> io::Result<ExitStatus> {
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

/// The last line that was written to `log` after the byte `start`, which is usually the error.
fn last_line(log: &Path, start: u64) -> Option<String> {
    const MOST_BYTES: u64 = 400;
    let (mut file, mut bytes) = (File::open(log).ok()?, Vec::new());
    let from = file.metadata().ok()?.len().saturating_sub(MOST_BYTES);
    file.seek(SeekFrom::Start(from.max(start))).ok()?;
    file.read_to_end(&mut bytes).ok()?;
    let text = String::from_utf8_lossy(&bytes);
    let line = text
        .split(['\n', '\r'])
        .map(str::trim)
        .rfind(|line| !line.is_empty())?;
    Some(line.to_owned())
}
