//! What scoring returns.

use ndarray::Array2;

use crate::{FactorKind, Metric};

/// Everything that [`score`](crate::score) found. No number in it is NaN or infinite.
#[derive(Clone, Debug, PartialEq)]
pub struct Scores {
    /// Rows of the codes.
    pub rows: usize,
    /// Columns of the codes.
    pub latents: usize,
    /// The factors that were scored: those given, less any that never vary.
    pub factors: Vec<FactorSummary>,
    /// The selected metrics, in the order of [`METRICS`](crate::METRICS).
    pub metrics: Vec<Score>,
    /// Mutual information over the factor's entropy, from 0 to 1; (latents, factors).
    pub information: Array2<f64>,
    /// The boosted trees' importances, if DCI was computed; (latents, factors).
    pub importance: Option<Array2<f64>>,
    /// How well those trees predict each factor from all latents together.
    pub accuracy: Option<Vec<Accuracy>>,
    /// How the code holds each factor, in the order of `factors`.
    pub findings: Vec<Finding>,
    /// What was sampled, binned or left out, and how to get it.
    pub notes: Vec<String>,
    /// Reasons to distrust a score.
    pub warnings: Vec<Warning>,
}

impl Scores {
    /// The score with this key, if it was selected.
    pub fn get(&self, key: &str) -> Option<&Score> {
        self.metrics.iter().find(|score| score.metric.key == key)
    }

    /// The value with this key, if it was selected and is defined.
    pub fn value(&self, key: &str) -> Option<f64> {
        self.get(key)?.value.as_ref().ok().copied()
    }
}

/// A factor as it was scored.
#[derive(Clone, Debug, PartialEq)]
pub struct FactorSummary {
    /// Its name.
    pub name: String,
    /// How its values were read.
    pub kind: FactorKind,
    /// Its classes or, if it is continuous, its occupied bins.
    pub classes: usize,
    /// Rows that have no value for it.
    pub missing: usize,
}

/// One metric's result.
#[derive(Clone, Debug, PartialEq)]
pub struct Score {
    /// The metric.
    pub metric: &'static Metric,
    /// The value, or the reason why it is undefined.
    pub value: Result<f64, String>,
    /// A 95% interval for the mean score of tables of this size.
    pub interval: Option<[f64; 2]>,
    /// The score with the factors' rows shuffled.
    pub chance: Option<f64>,
    /// The score of a code that copies the factors.
    pub ideal: Option<f64>,
}

/// Shares of one factor's test rows.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Accuracy {
    /// Those whose class was predicted.
    pub value: f64,
    /// Those of the commonest class, which guessing gets right.
    pub guessing: f64,
}

/// How the code holds one factor.
#[derive(Clone, Debug, PartialEq)]
pub struct Finding {
    /// The factor's place in [`Scores::factors`].
    pub factor: usize,
    /// The gist.
    pub verdict: Verdict,
    /// The latents that carry the factor, strongest first.
    pub carriers: Vec<Carrier>,
    /// The other factors that those latents carry.
    pub tangled_with: Vec<usize>,
    /// All this in a sentence.
    pub text: String,
}

/// The gist of a [`Finding`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verdict {
    /// One latent carries the factor, and nothing else.
    Isolated,
    /// The same, but that latent holds little of it.
    Faint,
    /// Several latents carry the factor, and nothing else.
    Spread,
    /// The factor's latents carry other factors too.
    Tangled,
    /// No single latent carries the factor.
    Missing,
}

/// A latent that carries a factor.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Carrier {
    /// Its column in the codes.
    pub latent: usize,
    /// Its entry in [`Scores::information`].
    pub information: f64,
}

/// A reason to distrust a score.
#[derive(Clone, Debug, PartialEq)]
pub struct Warning {
    /// What it is about.
    pub kind: WarningKind,
    /// What is wrong and what to do, in a sentence or two.
    pub text: String,
}

/// What a [`Warning`] is about.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum WarningKind {
    /// Counted information is mostly bias.
    FewRows,
    /// Too few groups for a split or an interval to mean much.
    FewGroups,
    /// Some factors must share a latent.
    FewerLatents,
    /// A factor never varies, and was dropped.
    ConstantFactor,
    /// A latent never varies.
    ConstantLatent,
    /// Factors predict each other, so that even a perfect code loses points.
    CorrelatedFactors,
    /// A score depends on the arbitrary order of a factor's classes.
    UnorderedFactor,
    /// Extreme values of a latent or a continuous factor squeeze the rest into a few bins.
    Outliers,
    /// A class occurs among the test rows only.
    UnseenClass,
    /// Shuffled factors score as well.
    NoBetterThanChance,
    /// The codes are like this case of the audit, in which a reported metric misleads.
    Resembles(&'static str),
}
