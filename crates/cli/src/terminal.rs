//! Writes notes, warnings and progress to standard error. Progress is a bar on a terminal, and an
//! occasional line in a log.

use std::io::{self, IsTerminal, Write};
use std::sync::Mutex;
use std::time::{Duration, Instant};

use indicatif::{FormattedDuration, ProgressBar, ProgressDrawTarget, ProgressStyle};
use unbraid::{Monitor, Stage, brief};
use unbraid_core::panics::lock;

use crate::output::without_controls;
use crate::signals::Signals;

const LOG_EVERY: Duration = Duration::from_secs(30);

pub struct Terminal {
    quiet: bool,
    signals: Signals,
    progress: Mutex<Option<Progress>>,
}

struct Progress {
    stage: Stage,
    bar: ProgressBar,
    logged: Instant,
}

impl Terminal {
    pub fn new(quiet: bool) -> Self {
        let terminal = Self {
            quiet,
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
}

impl Monitor for Terminal {
    fn note(&self, text: &str) {
        if !self.quiet {
            self.line(&format!("note: {text}"));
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
        if self.quiet {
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
