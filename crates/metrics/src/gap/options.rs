//! How to measure a gap.

use std::fmt;
use std::ops::RangeInclusive;

use unbraid_core::{Error, Result};
use unbraid_ot::{Cost, GapSolver, GromovWasserstein, Stat};

/// The most rows that are solved as one problem, unless a batch size says otherwise.
const ALL_ROWS: usize = 2048;
const BATCH_SIZE: usize = 1024;
const BATCHES: usize = 8;
/// A solve holds about eight square matrices, which is a gigabyte here.
pub(crate) const MAX_BATCH_SIZE: usize = 4096;
const MAX_BATCHES: usize = 100_000;

/// The default tolerance, which is tighter than training's. With thousands of rows, the first step
/// can move the plan by under 1e-3 even if later steps move it far.
const TOLERANCE: f64 = 1e-4;
pub(super) const MAX_STEPS: usize = 200;
pub(super) const MAX_SWEEPS: usize = 300;
/// Most solves end within this many steps. The others go on with momentum.
const PLAIN_STEPS: usize = 10;

/// Settings of [`gap`](crate::gap()).
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct GapOptions {
    /// The cost between two points of one table.
    pub cost: Cost,
    /// The entropic regularisation is `ε = ε₀·stat(A)·stat(B)`. By default ε₀ is 0.1.
    pub epsilon0: f64,
    /// The statistic of the costs that scales ε: by default the mean or, for [`Cost::Inner`], the
    /// standard deviation.
    pub stat: Option<Stat>,
    /// Makes the gap robust to outliers, which is experimental. A smaller value discards more; 1 is
    /// usual.
    pub rho: Option<f64>,
    /// Iterates, with no cap, until a step changes the plan by less than this in L1.
    pub tolerance: Option<f64>,
    /// Rows in a batch; by default all of them up to 2,048, and 1,024 beyond.
    pub batch_size: Option<usize>,
    /// The number of batches, if one batch does not hold all rows; by default 8.
    pub batches: Option<usize>,
    /// The seed that chooses the batches.
    pub seed: u64,
}

impl Default for GapOptions {
    fn default() -> Self {
        Self {
            cost: Cost::default(),
            epsilon0: GapSolver::default().epsilon0,
            stat: None,
            rho: None,
            tolerance: None,
            batch_size: None,
            batches: None,
            seed: 0,
        }
    }
}

impl GapOptions {
    /// Validates the options, so that a mistake shows before any slow work.
    pub fn check(&self) -> Result<()> {
        let real = |flag, value, range: RangeInclusive<f64>, advice| {
            let words = format!("{:.0e} to {:.0e}", range.start(), range.end());
            within(flag, value, range, &words, advice)
        };
        let whole = |flag, value, range: RangeInclusive<usize>| {
            let words = format!("{} to {}", range.start(), range.end());
            within(flag, value, range, &words, "leave it out for the default")
        };
        real(
            "epsilon0",
            Some(self.epsilon0),
            1e-9..=1e6,
            "0.01 to 1 is usual",
        )?;
        real("rho", self.rho, 1e-6..=1e6, "1 is usual")?;
        // The plan's exponents grow as 1/ε₀, and so do their rounding errors, which limits the
        // tolerance.
        let least = 10_f64
            .powf((1e-14 / self.epsilon0).log10().ceil())
            .max(1e-12);
        let advice = "f64 cannot settle the plan more finely at this --epsilon0; 1e-6 is plenty";
        real("tolerance", self.tolerance, least..=0.1, advice)?;
        whole("batch-size", self.batch_size, 2..=MAX_BATCH_SIZE)?;
        whole("batches", self.batches, 1..=MAX_BATCHES)
    }

    /// The size and the number of the batches.
    pub(super) fn batching(&self, rows: usize) -> (usize, usize) {
        let usual = if rows <= ALL_ROWS { rows } else { BATCH_SIZE };
        match self.batch_size.unwrap_or(usual) {
            size if size >= rows => (rows, 1),
            size => (size, self.batches.unwrap_or(BATCHES)),
        }
    }

    pub(super) fn chosen_stat(&self) -> Stat {
        self.stat.unwrap_or(self.cost.stat())
    }

    pub(crate) fn solver<'a>(&self, interrupt: &'a (dyn Fn() -> bool + Sync)) -> GapSolver<'a> {
        let mut gromov = GromovWasserstein::uncapped(self.tolerance.unwrap_or(TOLERANCE));
        if self.tolerance.is_none() {
            (gromov.max_steps, gromov.sinkhorn.max_sweeps) = (MAX_STEPS, MAX_SWEEPS);
        }
        gromov.plain_steps = PLAIN_STEPS;
        gromov.sinkhorn.early_tolerance = gromov.sinkhorn.tolerance / 10.0;
        gromov.sinkhorn.interrupt = interrupt;
        GapSolver {
            epsilon0: self.epsilon0,
            stat: Some(self.chosen_stat()),
            rho: self.rho,
            gromov,
        }
    }
}

fn within<T: PartialOrd + fmt::Debug>(
    flag: &str,
    value: Option<T>,
    range: RangeInclusive<T>,
    words: &str,
    advice: &str,
) -> Result<()> {
    match value.filter(|value| !range.contains(value)) {
        Some(value) => Err(Error::Setting(format!(
            "--{flag} must be from {words}, not {value:?}; {advice}"
        ))),
        None => Ok(()),
    }
}
