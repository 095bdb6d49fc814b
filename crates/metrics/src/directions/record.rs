//! Directions as the library returns them, and as JSON.

use serde::{Serialize, Serializer};

/// How all the latents together hold one factor, whatever their axes.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Direction {
    /// The factor's name.
    #[serde(skip)]
    pub factor: String,
    /// The category of the result.
    pub verdict: DirectionVerdict,
    /// The result as a sentence.
    pub text: String,
    /// What `linear`, `nonlinear` and `gain` measure.
    pub measure: ProbeMeasure,
    /// The held-out rows that the figures come from.
    pub rows: usize,
    /// How well a regularised linear probe reads the factor.
    pub linear: ProbeFigure,
    /// How well a nonlinear probe reads it.
    pub nonlinear: ProbeFigure,
    /// `nonlinear` minus `linear`.
    pub gain: ProbeFigure,
    /// The linear probe's balanced accuracy, for a factor of a few numbers that may only name
    /// classes.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub as_classes: Option<ProbeFigure>,
    /// The number of independent directions along which the factor moves the code.
    pub dimensions: usize,
    /// What erasing each other factor costs. Empty if no direction holds this factor.
    #[serde(serialize_with = "by_erased")]
    pub lost: Vec<Erasure>,
    /// The factors that it cannot be separated from.
    pub mixed_with: Vec<String>,
    /// The latent that is its axis, from 0, if it has one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub latent: Option<usize>,
}

/// The category of a [`Direction`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum DirectionVerdict {
    /// The factor is separable as the code stands: one latent is its own axis.
    Axis,
    /// The factor has directions of its own, which a change of axes would isolate.
    Separable,
    /// No change of axes separates the factor from the others.
    Mixed,
    /// No probe reads the factor, beyond what a correlated factor tells of it.
    Absent,
}

/// How a probe is scored.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum ProbeMeasure {
    /// The share of an ordered factor's variance that is explained.
    R2,
    /// The mean over classes of the share of their rows that are recognised.
    BalancedAccuracy,
}

/// A figure that was measured on held-out rows.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct ProbeFigure {
    /// The figure.
    pub value: f64,
    /// Its 95% interval.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub interval: Option<[f64; 2]>,
    /// The figure of a guess that ignores the code.
    pub chance: f64,
}

/// What a factor loses when another is erased from the code.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Erasure {
    /// The factor that is erased.
    pub erased: String,
    /// The share that is lost of what a linear probe explains, from 0 to 1.
    pub share: ProbeFigure,
}

impl Direction {
    /// Removes every interval.
    pub(super) fn keep_point_values(&mut self) {
        let probes = [&mut self.linear, &mut self.nonlinear, &mut self.gain];
        let losses = self.lost.iter_mut().map(|loss| &mut loss.share);
        for estimate in probes.into_iter().chain(&mut self.as_classes).chain(losses) {
            estimate.interval = None;
        }
    }
}

impl ProbeMeasure {
    pub(super) fn title(self) -> &'static str {
        match self {
            Self::R2 => "r²",
            Self::BalancedAccuracy => "balanced accuracy",
        }
    }
}

/// Serialises directions as a map from each factor's name.
pub(crate) fn by_factor<S: Serializer>(all: &[Direction], out: S) -> Result<S::Ok, S::Error> {
    out.collect_map(all.iter().map(|direction| (&direction.factor, direction)))
}

fn by_erased<S: Serializer>(all: &[Erasure], out: S) -> Result<S::Ok, S::Error> {
    out.collect_map(all.iter().map(|loss| (&loss.erased, loss.share)))
}
