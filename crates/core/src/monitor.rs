//! Progress, notes and cancellation.

use std::fmt;

/// A part of a long call.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Stage {
    /// Timing a few steps, to convert a time budget into a number of steps.
    Measuring,
    /// Training from several initialisations briefly, to continue with the best.
    Starting,
    /// Fitting the linear model of a table. The total is 0, since it is unknown.
    Decomposing,
    /// Training on a part of the rows, to find how long the others gain from it.
    Validating,
    /// Training one model. An interruption saves a checkpoint.
    Training,
    /// Training all the runs of a sweep. An interruption saves a checkpoint of each.
    Sweeping,
    /// Turning samples into codes.
    Encoding,
    /// Turning codes into samples.
    Decoding,
    /// Reading images into the cache. The total is 0 while it is unknown.
    Converting,
    /// Writing images.
    Writing,
    /// Computing metrics.
    Scoring,
    /// Solving the optimal transport problems of a Gromov-Monge gap.
    Matching,
    /// Fetching a file. The units are bytes, and the total is 0 if the server does not give it.
    Downloading,
    /// Reading a file to check it. The units are bytes.
    Verifying,
}

impl fmt::Display for Stage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Measuring => "measuring speed",
            Self::Starting => "trying starts",
            Self::Decomposing => "finding components",
            Self::Validating => "finding the best length",
            Self::Training => "training",
            Self::Sweeping => "sweeping",
            Self::Encoding => "encoding",
            Self::Decoding => "decoding",
            Self::Converting => "converting",
            Self::Writing => "writing",
            Self::Scoring => "scoring",
            Self::Matching => "matching",
            Self::Downloading => "downloading",
            Self::Verifying => "verifying",
        })
    }
}

/// Receives a call's progress and messages, and can cancel it. By default it ignores them.
#[allow(unused_variables)]
pub trait Monitor: Send + Sync {
    /// Reports something that was inferred or decided.
    fn note(&self, text: &str) {}

    /// Reports a routine fact, which the command shows only with `--verbose`. By default it is a note.
    fn detail(&self, text: &str) {
        self.note(text);
    }

    /// Reports what has begun or ended, such as one run of a sweep. By default it is a note.
    fn status(&self, text: &str) {
        self.note(text);
    }

    /// Reports a reason to doubt a result.
    fn warning(&self, text: &str) {}

    /// A stage starts, with `done` of its `total` units already complete. Stages do not nest.
    fn begin(&self, stage: Stage, done: u64, total: u64) {}

    /// `done` units of the stage are complete. While training, `losses` are those of the last step.
    fn advance(&self, done: u64, losses: &[(&str, f64)]) {}

    /// The stage is over, whether or not it succeeded.
    fn end(&self) {}

    /// Polled often. On `true` the call saves what it can and returns [`Error::Interrupted`](crate::Error::Interrupted).
    fn interrupted(&self) -> bool {
        false
    }
}

/// A monitor that ignores everything.
pub struct Silent;

impl Monitor for Silent {}
