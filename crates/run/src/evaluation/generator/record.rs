//! The scores of a run's generator, as the library returns them and as `generator.json`.

use serde::Serialize;

use crate::evaluation::figures::{Figures, Measure};

/// Every figure that [`GeneratorScores::value`] knows.
#[rustfmt::skip]
pub(super) const MEASURES: &[Measure] = &[
    ("real_error", "Error on real images", "The squared error of an image that is encoded and generated again, with any noise input at zero, summed over its pixels.", Some(false)),
    ("generated_error", "Error on generated images", "The same for the generator's own images.", Some(false)),
    ("code_error", "Error of codes", "The squared error of a code that is read back from its own image. It says nothing of real ones.", Some(false)),
    ("outside_share", "Codes outside the prior", "The share of the real images' code values beyond [−1, 1].", Some(false)),
    ("code_shift", "Shift of codes", "The largest Kolmogorov-Smirnov distance, on any axis, between real and generated images' codes.", Some(false)),
    ("spread_ratio", "Spread against distance", "The widest spread of one axis's differences over the least distance between two axes. Below 0.3 is compact.", Some(false)),
];

/// How well a generator's images match real ones. It serialises as `generator.json`.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct GeneratorScores {
    pub(super) format: u64,
    pub(super) metrics: Figures,
    /// The names of the factors in [`GeneratorAxis::predictability`].
    pub factors: Vec<String>,
    /// The highest predictability when the factors are shuffled.
    pub chance: f64,
    /// One for each latent.
    pub axes: Vec<GeneratorAxis>,
    /// Reasons to distrust the scores.
    pub warnings: Vec<String>,
}

/// One latent of a generator.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct GeneratorAxis {
    /// The Kolmogorov-Smirnov distance between its values on real and on generated images.
    pub shift: f64,
    /// `σ`, the root of the summed variances of its difference vectors, if it has any.
    pub spread: Option<f64>,
    /// `μ`, the mean distance from those vectors to the nearest other axis's.
    pub distance: Option<f64>,
    /// The held-out R² of each factor from this latent alone, on real images.
    pub predictability: Vec<f64>,
    /// The highest R² divided by the sum of all; `None` if the latent predicts almost nothing.
    pub purity: Option<f64>,
}

impl GeneratorScores {
    /// A summary figure such as `real_error`, if it is defined.
    pub fn value(&self, key: &str) -> Option<f64> {
        self.metrics.get(key)
    }

    /// All of those figures, by key.
    pub fn values(&self) -> impl Iterator<Item = (&'static str, f64)> {
        self.metrics.iter()
    }
}
