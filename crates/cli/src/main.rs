//! The `unbraid` command: it parses, calls the library and prints.

mod args;
mod audit;
mod commands;
mod compare;
mod condition;
mod data;
mod fair;
mod gap;
mod model;
mod output;
mod score;
mod score_text;
mod signals;
mod sweep;
mod terminal;

use std::io::{self, ErrorKind, Write};
use std::process::ExitCode;
use std::sync::Arc;

use clap::Parser;
use unbraid::{Context, Error};

use args::Args;
use terminal::Terminal;

const FAILED: u8 = 1;
const BAD_INPUT: u8 = 2;
const CONDITION_MET: u8 = 3;
const INTERRUPTED: u8 = 130;

fn main() -> ExitCode {
    let args = Args::parse();
    let terminal = Arc::new(Terminal::new(args.quiet));
    let mut context = Context::default();
    context.threads = args.threads;
    context.monitor = terminal.clone();

    let output = match commands::run(args.command, &context) {
        Ok(output) => output,
        Err(error @ Error::Interrupted { .. }) => {
            terminal.line(&error.to_string());
            return INTERRUPTED.into();
        }
        Err(error) => {
            terminal.line(&format!("error: {error}"));
            return if error.is_bad_input() {
                BAD_INPUT
            } else {
                FAILED
            }
            .into();
        }
    };
    let text = output.render(args.json);
    let end = if text.is_empty() { "" } else { "\n" };
    match write!(io::stdout(), "{text}{end}") {
        // A reader such as `head` may stop early.
        Err(cause) if cause.kind() != ErrorKind::BrokenPipe => {
            terminal.line(&format!("error: cannot write to standard output: {cause}"));
            FAILED.into()
        }
        _ if output.is_incomplete => FAILED.into(),
        _ if output.failures.is_empty() => ExitCode::SUCCESS,
        _ => {
            output
                .failures
                .iter()
                .for_each(|failure| terminal.line(&format!("failed: {failure}")));
            CONDITION_MET.into()
        }
    }
}
