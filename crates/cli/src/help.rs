//! Keeps the help short: `-h` shows the flags that most users need, and `--help` shows all.

use std::ffi::OsString;

use clap::Command;

/// The flags that only `--help` shows.
const ADVANCED: &[&str] = &[
    "best",
    "by",
    "cases",
    "config",
    "continuous",
    "data",
    "discrete",
    "discrete-latents",
    "encoding",
    "exact",
    "full",
    "group",
    "high",
    "id",
    "low",
    "no-directions",
    "no-report",
    "or-resume",
    "precision",
    "quiet",
    "resamples",
    "show-rows",
    "split",
    "summary",
    "threads",
    "transpose",
    "unmatched",
];

/// The `command`, with the help that these `arguments` ask for.
pub fn fitted(command: Command, arguments: &[OsString]) -> Command {
    match arguments.iter().any(|word| word == "-h") {
        true => shortened(command),
        false => command,
    }
}

fn shortened(command: Command) -> Command {
    let command = command.mut_args(|flag| {
        let is_advanced = flag.get_long().is_some_and(|name| ADVANCED.contains(&name));
        match is_advanced {
            true => flag.hide(true),
            false => flag,
        }
    });
    command
        .after_help("--help shows every flag.")
        .mut_subcommands(shortened)
}
