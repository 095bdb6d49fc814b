//! Writes notes, warnings and progress to standard error. Progress is a bar on a terminal, and an
//! occasional line in a log.

use std::io::{self, IsTerminal, Write};
use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::{Duration, Instant};

use indicatif::{FormattedDuration, ProgressBar, ProgressDrawTarget, ProgressStyle};
use unbraid::{Monitor, Stage, brief};
use unbraid_core::panics::lock;
use unbraid_core::text::counted;

use crate::output::without_controls;
use crate::signals::Signals;

const LOG_EVERY: Duration = Duration::from_secs(30);

/// The loss terms that are shown beside the progress without `--verbose`.
const SHOWN_TERMS: [&str; 3] = ["reconstruction", "kl", "loss"];

/// The most notes that are shown without `--verbose`.
const MOST_NOTES: usize = 3;

/// How much the command says beside its result.
#[derive(Clone, Copy, PartialEq)]
pub enum Verbosity {
    Quiet,
    Usual,
    Verbose,
}

pub struct Terminal {
    verbosity: Verbosity,
    /// The number of notes so far, including those that were not shown.
    notes: AtomicUsize,
    signals: Signals,
    progress: Mutex<Option<Progress>>,
}

struct Progress {
    stage: Stage,
    bar: ProgressBar,
    logged: Instant,
}

impl Terminal {
    pub fn new(verbosity: Verbosity) -> Self {
        let terminal = Self {
            verbosity,
            notes: AtomicUsize::new(0),
            signals: Signals::default(),
            progress: Mutex::default(),
        };
        if let Err(cause) = terminal.signals.register() {
            terminal.warning(&format!("Ctrl-C will stop without saving: {cause}"));
        }
        terminal
    }

    /// Writes a line above any bar. A closed standard error is no reason to stop the work.
    pub fn line(&self, text: &str) {
        let write = || drop(writeln!(io::stderr(), "{}", without_controls(text)));
        match &*lock(&self.progress) {
            Some(progress) => progress.bar.suspend(write),
            None => write(),
        }
    }

    /// Says how many notes were not shown, if any were not.
    pub fn count_hidden_notes(&self) {
        let hidden = self
            .notes
            .load(Ordering::Relaxed)
            .saturating_sub(MOST_NOTES);
        if hidden > 0 && self.verbosity == Verbosity::Usual {
            self.line(&format!("--verbose shows {}", counted(hidden, "more note")));
        }
    }
}

impl Monitor for Terminal {
    fn note(&self, text: &str) {
        match (self.verbosity, self.notes.fetch_add(1, Ordering::Relaxed)) {
            (Verbosity::Usual, ..MOST_NOTES) => self.line(&format!("note: {text}")),
            _ => self.detail(text),
        }
    }

    fn detail(&self, text: &str) {
        if self.verbosity == Verbosity::Verbose {
            self.line(&format!("note: {text}"));
        }
    }

    fn status(&self, text: &str) {
        if self.verbosity != Verbosity::Quiet {
            self.line(text);
        }
    }

    fn warning(&self, text: &str) {
        self.line(&format!("warning: {text}"));
    }

    fn begin(&self, stage: Stage, done: u64, total: u64) {
        self.signals.defer(matches!(
            stage,
            Stage::Measuring
                | Stage::Starting
                | Stage::Training
                | Stage::Sweeping
                | Stage::Downloading
        ));
        if self.verbosity == Verbosity::Quiet {
            return;
        }
        let amount = match stage {
            Stage::Training | Stage::Sweeping => "{pos}/{len}",
            Stage::Downloading => "{decimal_bytes}/{decimal_total_bytes}, {decimal_bytes_per_sec}",
            _ => "{percent}%",
        };
        let template = match (stage, total) {
            (Stage::Converting, 0) => stage.to_string(),
            (Stage::Downloading, 0) => {
                format!("{stage} {{decimal_bytes}}, {{decimal_bytes_per_sec}}")
            }
            _ => format!("{stage} {{bar:12}} {amount}, {{eta}} left  {{wide_msg}}"),
        };
        let style = ProgressStyle::with_template(&template).expect("a valid template");
        // The bar draws nothing unless standard error is a terminal.
        let bar = ProgressBar::with_draw_target(Some(total), ProgressDrawTarget::stderr_with_hz(5));
        let bar = bar.with_style(style).with_position(done);
        bar.reset_eta();
        let logged = Instant::now();
        *lock(&self.progress) = Some(Progress { stage, bar, logged });
    }

    fn advance(&self, done: u64, losses: &[(&str, f64)]) {
        let Some(Progress { stage, bar, logged }) = &mut *lock(&self.progress) else {
            return;
        };
        let losses: Vec<_> = losses
            .iter()
            .filter(|(name, _)| self.verbosity == Verbosity::Verbose || SHOWN_TERMS.contains(name))
            .map(|(name, value)| format!("{name} {}", brief(*value)))
            .collect();
        bar.set_position(done);
        bar.set_message(losses.join("  "));
        if logged.elapsed() >= LOG_EVERY && !io::stderr().is_terminal() {
            *logged = Instant::now();
            let (total, left) = (bar.length().unwrap_or(done), FormattedDuration(bar.eta()));
            let line = match total {
                0 => format!("{stage} {done}"),
                _ => format!("{stage} {done}/{total}, {left} left  {}", bar.message()),
            };
            let _ = writeln!(io::stderr(), "{}", line.trim_end());
        }
    }

    fn end(&self) {
        if let Some(progress) = lock(&self.progress).take() {
            progress.bar.finish_and_clear();
        }
        self.signals.defer(false);
    }

    fn interrupted(&self) -> bool {
        self.signals.received()
    }
}
