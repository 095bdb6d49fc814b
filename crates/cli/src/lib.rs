//! The `unbraid` command: it parses, calls the library and prints.
//!
//! This library is internal. It lets the Python package provide the command too.

mod audit;
mod commands;
mod compare;
mod condition;
mod data;
mod edit;
mod fair;
mod flags;
mod gap;
mod help;
mod hints;
mod lists;
mod model;
mod output;
mod score;
mod signals;
mod sweep;
mod terminal;
mod train;

use std::ffi::OsString;
use std::io::{self, ErrorKind, Write};
use std::path::PathBuf;
use std::sync::Arc;

use clap::{CommandFactory, FromArgMatches};
use unbraid::{Context, Error};

use commands::Args;
use output::{BAD_INPUT, CONDITION_MET, FAILED, INTERRUPTED};
use terminal::{Terminal, Verbosity};

/// Runs the command and returns its exit status. A scheduler's tasks will call `program`.
pub fn main(arguments: impl IntoIterator<Item = OsString>, program: Option<PathBuf>) -> u8 {
    hide_caught_panics();
    let arguments = Vec::from_iter(arguments);
    let args = (help::fitted(Args::command(), &arguments).try_get_matches_from(&arguments))
        .and_then(|matches| Args::from_arg_matches(&matches))
        .unwrap_or_else(|error| hints::improved(error, &arguments).exit());
    let terminal = Arc::new(Terminal::new(match (args.quiet, args.verbose) {
        (true, _) => Verbosity::Quiet,
        (_, true) => Verbosity::Verbose,
        _ => Verbosity::Usual,
    }));
    let mut context = Context::default();
    context.threads = args.threads;
    context.encoding = args.encoding;
    context.monitor = terminal.clone();

    let result = commands::run(args.command, program, args.verbose, &context);
    terminal.count_hidden_notes();
    let output = match result {
        Ok(output) => output,
        Err(error @ Error::Interrupted { .. }) => {
            terminal.line(&error.to_string());
            return INTERRUPTED;
        }
        Err(error) => {
            terminal.line(&format!("error: {error}"));
            return if error.is_bad_input() {
                BAD_INPUT
            } else {
                FAILED
            };
        }
    };
    let text = output.render(args.json);
    let end = if text.is_empty() { "" } else { "\n" };
    match write!(io::stdout(), "{text}{end}") {
        // A reader such as `head` may stop early.
        Err(cause) if cause.kind() != ErrorKind::BrokenPipe => {
            terminal.line(&format!("error: cannot write to standard output: {cause}"));
            FAILED
        }
        _ if output.is_incomplete => FAILED,
        _ if output.failures.is_empty() => 0,
        _ => {
            output
                .failures
                .iter()
                .for_each(|failure| terminal.line(&format!("failed: {failure}")));
            CONDITION_MET
        }
    }
}

/// Keeps Rust from printing the panics that the library catches and reports as errors.
///
/// This sets the panic hook, so only the command and the Python module call it.
pub fn hide_caught_panics() {
    let previous = std::panic::take_hook();
    std::panic::set_hook(Box::new(move |info| {
        if !unbraid_core::panics::is_catching() {
            previous(info);
        }
    }));
}
