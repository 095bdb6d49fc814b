//! How to score.

use std::ops::ControlFlow;

use crate::table::Table;
use crate::{Interventions, Selection};

/// The most classes, of all factors together, at which screening keeps [`Limits::latents`] latents.
const FULL_WIDTH_CLASSES: usize = 100;

/// Settings of [`score`](crate::score). Build them with `..Options::default()`.
#[derive(Clone, Default)]
pub struct Options<'a> {
    /// Which metrics to compute.
    pub metrics: Selection,
    /// Which rows train the classifiers, and which test them.
    pub split: Split,
    /// The source of every random choice.
    pub seed: u64,
    /// Resamples behind each interval. `Some(0)` gives point values only. `None` takes as many as
    /// a fixed budget of arithmetic allows.
    pub resamples: Option<usize>,
    /// A group number for each row. A group stays on one side of every split.
    pub groups: Option<&'a [usize]>,
    /// Whether [copies](crate::copies()) of a row count as a group, unless the split is ordered.
    pub finds_copies: bool,
    /// Where costly metrics sample rows and screen latents.
    pub limits: Limits,
    /// Whether each latent takes a few exact values, as a quantised code does. InfoMEC then counts
    /// those values and one-hot encodes them.
    pub discrete_latents: bool,
    /// What findings and warnings call the latents; `z0`, `z1` and so on by default.
    pub latent_names: Option<&'a [String]>,
    /// Pairs or codes in a batch of the sampler scores; 64 by default.
    pub batch: Option<usize>,
    /// True interventions for BetaVAE, FactorVAE and unfairness.
    pub interventions: Option<&'a dyn Interventions>,
    /// Hears of progress, and can stop the work.
    pub watcher: Option<&'a Watcher<'a>>,
}

/// Called often and from any thread. `Break` ends scoring with
/// [`Error::Interrupted`](crate::Error::Interrupted).
pub type Watcher<'a> = dyn Fn(Progress) -> ControlFlow<()> + Sync + 'a;

/// How far scoring has come.
#[derive(Clone, Copy, Debug)]
pub struct Progress {
    /// What is being done, in a word or two.
    pub stage: &'static str,
    /// The estimated share of all the work that is done, from 0 to 1.
    pub fraction: f64,
}

/// Which two thirds of the rows are for training.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Split {
    /// A random two thirds, because real tables are often sorted.
    #[default]
    Shuffled,
    /// The first ceil(2N/3) rows.
    Ordered,
}

/// Caps on the work of metrics that fit models or draw batches. Those that count or correlate
/// against the factors ignore them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Limits {
    /// Longer tables are sampled down to this many rows.
    pub rows: usize,
    /// Wider codes are screened down to this many latents, or to fewer if the factors have more
    /// than 100 classes in all. `mutual_info_score` takes this many, whatever the factors.
    pub latents: usize,
}

impl Limits {
    /// Every row and every latent, however long it takes.
    pub const EXACT: Self = Self {
        rows: usize::MAX,
        latents: usize::MAX,
    };

    /// A split needs rows on both sides, and a gap needs two latents.
    pub(crate) fn workable(self) -> Self {
        Self {
            rows: self.rows.max(3),
            latents: self.latents.max(2),
        }
    }

    /// The limits in force for the metrics that fit models to a table, or draw batches from it.
    pub(crate) fn for_table(self, table: &Table) -> Self {
        let mut latents = self.latents;
        // Trees cost latents times classes. Codes that are screened anyway give up some more
        // latents to hold that product, but leave each factor a best and a second best.
        let classes: usize = table.factors.iter().map(|factor| factor.count).sum();
        if table.latents() > latents && classes > FULL_WIDTH_CLASSES {
            let affordable = latents * FULL_WIDTH_CLASSES / classes;
            latents = latents.min(affordable.max(2 * table.factors.len()));
        }
        Self { latents, ..self }.workable()
    }
}

impl Default for Limits {
    /// The rows are those of the standard protocol: 10,000 to train and 5,000 to test.
    fn default() -> Self {
        Self {
            rows: 15_000,
            latents: 128,
        }
    }
}
