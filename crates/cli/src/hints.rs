//! Tips for flags that newcomers often guess wrongly.

use std::ffi::OsString;

use clap::builder::StyledStr;
use clap::error::{ContextKind, ContextValue, Error, ErrorKind};

/// Adds our tip, if there is one, to clap's `error` about these `arguments`.
pub fn improved(mut error: Error, arguments: &[OsString]) -> Error {
    let mut words = arguments.iter().skip(1).map(|word| word.to_string_lossy());
    let command = words.find(|word| word.starts_with(char::is_alphabetic));
    let named = |kind| error.get(kind).map(ToString::to_string).unwrap_or_default();
    let (wrong, prior) = (named(ContextKind::InvalidArg), named(ContextKind::PriorArg));
    let tip = match (error.kind(), command.as_deref().unwrap_or_default()) {
        (ErrorKind::UnknownArgument, command) => for_argument(command, &wrong),
        (ErrorKind::InvalidSubcommand, "resume") => {
            Some("write: unbraid train --resume RUN".into())
        }
        (ErrorKind::ArgumentConflict, "train") if (wrong + &prior).contains("--resume") => {
            // clap prints no tips for this kind of error, so the message is built by hand.
            let text = error.to_string();
            let first = text.split("\n\n").next().unwrap_or_default();
            let message = format!(
                "{}\n\n  tip: a run keeps its settings, and --steps gives it a new total. \
                 To train anew with changes, use --config RUN/config.toml\n",
                first.trim_start_matches("error: ")
            );
            return Error::raw(ErrorKind::ArgumentConflict, message);
        }
        _ => None,
    };
    if let Some(tip) = tip {
        error.remove(ContextKind::SuggestedArg);
        error.remove(ContextKind::SuggestedSubcommand);
        let tips = ContextValue::StyledStrs(vec![StyledStr::from(tip)]);
        error.insert(ContextKind::Suggested, tips);
    }
    error
}

fn for_argument(command: &str, wrong: &str) -> Option<String> {
    let flag = wrong.split('=').next()?;
    let key = flag.strip_prefix("--").map(|name| name.replace('-', "_"));
    let tip = match (command, flag) {
        ("sweep", "--seed" | "--seeds") => {
            "the file gives the seeds, and --max-seeds N takes its first N"
        }
        ("sweep", "--budget") => {
            "runs that share cores would get unequal steps; write --set steps=N"
        }
        ("train" | "sweep", _) if let Some(key) = key.as_ref().filter(|key| is_setting(key)) => {
            return Some(format!("that is a setting; write --set {key}=VALUE"));
        }
        ("train" | "encode", "--labels") => "labels are given with --factors",
        ("train", "--size" | "--resolution") => "write --image-size N",
        ("train", "--epochs") => "a run's length is --steps N, or --budget 20m",
        ("train", _) if !flag.starts_with('-') => "labels are given with --factors",
        ("score", "--factors" | "--labels") => "write: unbraid score CODES FACTORS",
        ("score" | "audit" | "compare", "--out" | "-o") => {
            "--report FILE writes a page, and --json prints the figures"
        }
        ("score" | "audit", "--ignore" | "--exclude") => "leave a column out as FILE:-NAME",
        ("audit", "--factors" | "--labels") => "write: unbraid audit --like FACTORS",
        ("audit", _) if !flag.starts_with('-') => "write: unbraid audit --like FACTORS",
        ("report", "--out" | "-o") => {
            "the report is one file, RUN/report.html, which can be copied"
        }
        ("report", "--factors" | "--labels" | "--continuous" | "--discrete") => {
            "to report on other labels, write: unbraid train --resume RUN --factors FILE"
        }
        ("encode" | "decode" | "score" | "traverse", "--device") => {
            "only training uses a GPU; leave it out"
        }
        (
            "demo" | "train" | "sweep" | "encode" | "decode" | "export" | "traverse",
            "-o" | "--output",
        ) => "write --out",
        _ => return None,
    };
    Some(tip.into())
}

fn is_setting(key: &str) -> bool {
    let help = unbraid::settings_help();
    let settings = help.split_once("Settings").map_or("", |(_, rest)| rest);
    settings
        .lines()
        .any(|line| line.split_whitespace().next() == Some(key))
}
