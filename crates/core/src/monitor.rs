//! Progress, notes and cancellation.

use std::fmt;

/// A part of a long call.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Stage {
    /// Timing a few steps, to turn a budget into a number of them.
    Measuring,
    /// Training several initial weights briefly, to go on with the best.
    Starting,
    /// Taking steps. An interruption now is answered with a checkpoint.
    Training,
    /// Taking the steps of all of a sweep's runs. An interruption is answered with their checkpoints.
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
    /// Finding the transport plans of a gap.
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

/// Hears how a call is going, and can stop it. Every method does nothing by default.
#[allow(unused_variables)]
pub trait Monitor: Send + Sync {
    /// Something that was inferred or decided.
    fn note(&self, text: &str) {}

    /// A reason to doubt a result.
    fn warning(&self, text: &str) {}

    /// A stage starts, with `done` of its `total` units behind it. Stages do not nest.
    fn begin(&self, stage: Stage, done: u64, total: u64) {}

    /// The stage has `done` units behind it. While training, `losses` are those of the last step.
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
