//! How to score: what users choose, and the further options that only this workspace sets.

use unbraid_core::{Monitor, Result};

use crate::input::Limits;
use crate::selection::Selection;
use crate::{Interventions, Split};

/// Settings of [`score_arrays`](crate::score_arrays). Build them with `..Options::default()`.
#[derive(Clone, Default)]
pub struct Options<'a> {
    /// Which metrics to compute.
    pub metrics: Selection,
    /// Which rows train the classifiers, and which test them.
    pub split: Split,
    /// The source of every random choice.
    pub seed: u64,
    /// The number of resamples for each interval. `Some(0)` gives point values only. `None` takes
    /// as many as a fixed budget of arithmetic allows.
    pub resamples: Option<usize>,
    /// A group number for each row. A group stays on one side of every split.
    pub groups: Option<&'a [usize]>,
    /// Whether [copies](crate::copies()) of a row count as a group, unless the split is ordered.
    pub finds_copies: bool,
    /// Whether to probe each factor's direction, which can take longer than the metrics.
    pub finds_directions: bool,
    /// The limits beyond which costly metrics sample rows and screen latents.
    pub limits: Limits,
    /// Whether each latent takes a few exact values, as a quantised code does. InfoMEC then counts
    /// those values and one-hot encodes them.
    pub discrete_latents: bool,
    /// What findings and warnings call the latents; `z0`, `z1` and so on by default.
    pub latent_names: Option<&'a [String]>,
    /// The batch size of the BetaVAE and FactorVAE scores; 64 by default.
    pub batch: Option<usize>,
    /// True interventions for BetaVAE, FactorVAE and unfairness.
    pub interventions: Option<&'a dyn Interventions>,
    /// Receives progress in thousandths, and can cancel the work.
    pub monitor: Option<&'a dyn Monitor>,
}

/// Settings of [`score`](crate::score).
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct ScoreOptions {
    /// Keys of [`metrics`](crate::metrics), families, `default` or `all`. Empty means `default`.
    pub metrics: Vec<String>,
    /// Which rows train the classifiers, and which test them.
    pub split: Split,
    /// The source of every random choice; by default 0, or a run's own seed.
    pub seed: Option<u64>,
    /// The number of resamples for each interval. `Some(0)` gives point values only. By default
    /// there are as many as a fixed amount of arithmetic allows.
    pub resamples: Option<usize>,
    /// Whether to use every row and latent, however long it takes.
    pub exact: bool,
    /// Whether each latent takes a few exact values, as in a quantised code. It affects only
    /// InfoMEC.
    pub discrete_latents: bool,
    /// Whether to leave out the [directions](crate::Scores::directions), which take seconds on a
    /// large table.
    pub no_directions: bool,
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

    /// The same options for a caller that needs only the metrics' values.
    pub fn values_only(self) -> Self {
        Self {
            no_directions: true,
            ..self.point_values()
        }
    }

    /// Validates the options, so that a mistake shows before any slow work.
    pub fn check(&self) -> Result<()> {
        self.selection().map(drop)
    }

    pub(crate) fn selection(&self) -> Result<Selection> {
        if self.metrics.is_empty() {
            return Ok(Selection::default());
        }
        self.metrics.join(",").parse()
    }
}
