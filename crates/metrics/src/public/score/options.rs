//! How to score.

use std::str::FromStr;

use unbraid_core::{Error, Result};

use crate::Selection;

/// Settings of [`score`](crate::public::score).
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct ScoreOptions {
    /// Keys of [`metrics`](crate::public::metrics), families, `default` or `all`. Empty means `default`.
    pub metrics: Vec<String>,
    /// Which rows train the classifiers, and which test them.
    pub split: Split,
    /// The source of every random choice; by default 0, or a run's own seed.
    pub seed: Option<u64>,
    /// Resamples behind each interval. `Some(0)` gives point values only. By default there are as
    /// many as a fixed amount of arithmetic allows.
    pub resamples: Option<usize>,
    /// Whether to use every row and latent, however long it takes.
    pub exact: bool,
    /// Whether each latent takes a few exact values, as in a quantised code. Only InfoMEC cares.
    pub discrete_latents: bool,
}

impl ScoreOptions {
    /// The default options, with these `metrics`.
    pub fn of(metrics: &[impl AsRef<str>]) -> Self {
        Self {
            metrics: metrics.iter().map(|name| name.as_ref().into()).collect(),
            ..Self::default()
        }
    }

    /// The same options without intervals, which take most of the time.
    pub fn point_values(self) -> Self {
        Self {
            resamples: Some(0),
            ..self
        }
    }

    /// Finds a mistake in the options before any slow work.
    pub fn check(&self) -> Result<()> {
        self.selection().map(drop)
    }

    pub(super) fn selection(&self) -> Result<Selection> {
        if self.metrics.is_empty() {
            return Ok(Selection::default());
        }
        self.metrics.join(",").parse().map_err(Error::from)
    }
}

/// Which two thirds of the rows are for training.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Split {
    /// A random two thirds, because real tables are often sorted.
    #[default]
    Shuffled,
    /// The first ceil(2N/3) rows.
    Ordered,
}

impl FromStr for Split {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        match name {
            "shuffled" => Ok(Self::Shuffled),
            "ordered" => Ok(Self::Ordered),
            _ => Err(Error::Setting(format!(
                "the split must be shuffled or ordered, not '{name}'"
            ))),
        }
    }
}
