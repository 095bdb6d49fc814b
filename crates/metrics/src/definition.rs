//! What defines a metric.

use std::fmt;
use std::str::FromStr;

use serde::Serialize;
use unbraid_core::suggest::choose;
use unbraid_core::{Error, Result};

use crate::input::{Defined, Limits};
use crate::prepared::Prepared;
use crate::workspace::Workspace;

/// A meaning of "disentangled".
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Definition {
    /// Each latent responds to at most one factor, and at least one latent responds.
    Modular,
    /// Each factor moves exactly one latent.
    Compact,
    /// Each latent responds to one factor at most, and no factor is lost.
    Informative,
}

impl Definition {
    pub(crate) const ALL: [Self; 3] = [Self::Modular, Self::Compact, Self::Informative];

    pub(crate) fn name(self) -> &'static str {
        ["modular", "compact", "informative"][self as usize]
    }
}

impl FromStr for Definition {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        choose("definition", name, &Self::ALL.map(|own| (own.name(), own)))
    }
}

/// A metric's name and description.
#[derive(Clone, Copy)]
pub struct Metric {
    /// Its name in options and JSON.
    pub key: &'static str,
    /// Its name in a table.
    pub title: &'static str,
    /// What it measures, in a sentence.
    pub meaning: &'static str,
    /// The name that selects it together with related metrics.
    pub family: &'static str,
    /// Whether it is in the default set.
    pub default: bool,
    /// Whether a better code scores higher.
    pub higher_is_better: bool,
    /// The sense of "disentangled" that it measures, if it measures any.
    pub definition: Option<Definition>,
    pub(crate) computation: &'static Computation,
    /// The values that it can take.
    pub(crate) bounds: [f64; 2],
    /// Whether it reads a factor's classes as numbers.
    pub(crate) uses_order: bool,
    /// Whether it tests a model on the rows that it was fitted on. Such a model can fit shuffled
    /// factors perfectly too, so being at chance says nothing against the code.
    pub(crate) in_sample: bool,
    /// Whether it is the accuracy of trees on their own training rows. They can fit half a table
    /// perfectly, so halves show none of its spread and it gets no interval.
    pub(crate) memorised: bool,
    /// Whether `all` includes it.
    pub(crate) suits: fn(&InputKind) -> bool,
    min_latents: usize,
    min_factors: usize,
    formula: fn(&Workspace) -> Defined<f64>,
}

impl fmt::Debug for Metric {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_tuple("Metric").field(&self.key).finish()
    }
}

impl PartialEq for Metric {
    fn eq(&self, other: &Self) -> bool {
        self.key == other.key
    }
}

impl Eq for Metric {}

impl Metric {
    /// A score from 0 to 1, higher being better, that needs one latent and one factor.
    pub(crate) const fn new(
        key: &'static str,
        title: &'static str,
        meaning: &'static str,
        computation: &'static Computation,
        formula: fn(&Workspace) -> Defined<f64>,
    ) -> Self {
        Self {
            key,
            title,
            meaning,
            family: key,
            default: false,
            higher_is_better: true,
            definition: None,
            computation,
            bounds: [0.0, 1.0],
            uses_order: false,
            in_sample: false,
            memorised: false,
            suits: |_| true,
            min_latents: 1,
            min_factors: 1,
            formula,
        }
    }

    pub(crate) const fn in_family(self, family: &'static str) -> Self {
        Self { family, ..self }
    }

    pub(crate) const fn by_default(mut self) -> Self {
        self.default = true;
        self
    }

    pub(crate) const fn measuring(mut self, definition: Definition) -> Self {
        self.definition = Some(definition);
        self
    }

    pub(crate) const fn lower_is_better(mut self) -> Self {
        self.higher_is_better = false;
        self
    }

    pub(crate) const fn between(mut self, low: f64, high: f64) -> Self {
        self.bounds = [low, high];
        self
    }

    pub(crate) const fn using_order(mut self) -> Self {
        self.uses_order = true;
        self
    }

    pub(crate) const fn in_sample(mut self) -> Self {
        self.in_sample = true;
        self
    }

    pub(crate) const fn memorised(mut self) -> Self {
        self.memorised = true;
        self.in_sample()
    }

    pub(crate) const fn only_if(self, suits: fn(&InputKind) -> bool) -> Self {
        Self { suits, ..self }
    }

    pub(crate) const fn needing_two_latents(mut self) -> Self {
        self.min_latents = 2;
        self
    }

    pub(crate) const fn needing_two_factors(mut self) -> Self {
        self.min_factors = 2;
        self
    }

    pub(crate) const fn unsupervised(mut self) -> Self {
        self.min_factors = 0;
        self.in_family("unsupervised")
            .lower_is_better()
            .between(0.0, f64::INFINITY)
    }

    pub(crate) fn is_supervised(&self) -> bool {
        self.min_factors > 0
    }

    pub(crate) fn evaluate(&self, cx: &Workspace) -> Defined<f64> {
        let latents = self.computation.scope.latents(cx.table, cx.settings.limits);
        let factors = cx.table.factors.len();
        if factors < self.min_factors {
            return Err(match factors {
                0 => "it needs factors that vary, and there are none".into(),
                _ => "it needs at least two factors that vary, and there is one".into(),
            });
        }
        if latents < self.min_latents {
            return Err("it needs at least two latents, and there is one".into());
        }
        cx.progress.poll()?;
        let value = (self.formula)(cx)?;
        if !value.is_finite() {
            return Err("its formula divides by zero on this table".into());
        }
        // Only rounding can cross a bound.
        Ok(value.clamp(self.bounds[0], self.bounds[1]))
    }
}

/// The computation behind some metrics. Metrics with one computation are calibrated together.
pub(crate) struct Computation {
    /// A unique name, by which metrics are grouped.
    pub name: &'static str,
    pub scope: Scope,
    pub extremes: Extremes,
    /// Roughly the nanoseconds that one table takes on one core.
    pub cost: fn(&ProblemSize) -> f64,
}

/// Which rows and latents a computation reads.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Scope {
    /// All rows and latents, whatever the limits.
    EveryRow,
    /// The rows and latents within the limits.
    Limited,
    /// The same, divided into training and test rows.
    Split,
    /// Like `Split`, but only a fixed number of the training rows.
    FirstRows,
    /// Random batches of the rows within the limits, or interventions.
    Batches,
    /// Interventions alone.
    Model,
}

impl Scope {
    pub fn is_limited(self) -> bool {
        self != Self::EveryRow
    }

    fn latents(self, table: &Prepared, limits: Limits) -> usize {
        match self.is_limited() {
            true => table.latents().min(limits.latents),
            false => table.latents(),
        }
    }
}

/// The columns whose minimum and maximum affect a computation, mostly through bin edges.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Extremes {
    None,
    /// Continuous factors.
    Factors,
    /// Latents and continuous factors.
    All,
}

/// The properties of the input that decide which metrics apply.
pub(crate) struct InputKind {
    pub factors: bool,
    pub continuous_factor: bool,
    pub interventions: bool,
    pub training_rows: usize,
}

/// What a cost depends on.
#[derive(Clone, Copy)]
pub(crate) struct ProblemSize {
    pub rows: f64,
    /// The latents that the computation reads.
    pub latents: f64,
    /// The latents that the limits allow.
    pub limited_latents: f64,
    pub factors: f64,
    /// The classes of all factors together.
    pub classes: f64,
}

impl ProblemSize {
    pub fn of(table: &Prepared, scope: Scope, limits: Limits) -> Self {
        Self {
            rows: table.rows() as f64,
            latents: scope.latents(table, limits) as f64,
            limited_latents: Scope::Limited.latents(table, limits) as f64,
            factors: table.factors.len() as f64,
            classes: table.factors.iter().map(|v| v.count as f64).sum(),
        }
    }

    pub fn train(&self) -> f64 {
        self.rows * 2.0 / 3.0
    }
}
