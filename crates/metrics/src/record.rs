//! Scores as the library returns them, and as JSON.

use std::fmt;

use serde::{Serialize, Serializer};
use unbraid_core::Matrix;

use crate::directions::record::by_factor;
use crate::{Direction, FactorKind, Maps, Metric, Protocol};

/// How well a code separates some factors. It serialises as `scores.json`, and holds no NaN.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Scores {
    pub(crate) format: u64,
    /// The samples that were scored.
    pub rows: usize,
    /// Dimensions of the code.
    pub latents: usize,
    /// The factors that were scored: those given, except any that never vary.
    pub factors: Vec<FactorSummary>,
    /// The data and the options that the scores come from.
    pub protocol: Protocol,
    /// The metrics, in the order of display.
    #[serde(serialize_with = "by_key")]
    pub metrics: Vec<Score>,
    /// How single latents hold each factor, in the order of `factors`.
    pub findings: Vec<Finding>,
    /// How all the latents together hold each factor, in the same order. A note names any factor
    /// that could not be probed.
    #[serde(serialize_with = "by_factor")]
    pub directions: Vec<Direction>,
    /// Whether the code's axes hide more factors than they follow, as in most embeddings.
    /// The directions then say more than the metrics and the findings.
    pub axes_look_arbitrary: bool,
    /// Reasons to distrust a score.
    pub warnings: Vec<String>,
    /// What was inferred, sampled or left out, and how to get it.
    pub notes: Vec<String>,
    /// How many of the first notes are about reading the table. Those may quote its ids.
    #[serde(skip)]
    #[doc(hidden)]
    pub reading_notes: usize,
    /// The names of the matrices' rows.
    pub latent_names: Vec<String>,
    /// Mutual information over the factor's entropy, from 0 to 1; latents by factors.
    pub information: Matrix<f64>,
    /// The boosted trees' importances, if DCI was computed; latents by factors.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub importance: Option<Matrix<f64>>,
    /// What the page draws of the samples.
    #[serde(skip)]
    pub(crate) maps: Maps,
}

/// A factor as it was scored.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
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
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Score {
    /// The metric.
    #[serde(skip)]
    pub metric: Metric,
    /// The value, if it is defined.
    pub value: Option<f64>,
    /// Why there is no value.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub undefined: Option<String>,
    /// A 95% interval for the mean score of tables of this size.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub interval: Option<[f64; 2]>,
    /// The score with the factors' rows shuffled.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub chance: Option<f64>,
    /// The score of a code that copies the factors.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub ideal: Option<f64>,
}

/// How the code holds one factor.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Finding {
    /// The factor's place in [`Scores::factors`].
    #[serde(skip)]
    pub(crate) index: usize,
    /// The factor's name.
    pub factor: String,
    /// The category of the finding.
    pub verdict: Verdict,
    /// The latents that carry the factor, strongest first.
    pub carriers: Vec<Carrier>,
    /// The other factors that those latents carry.
    pub tangled_with: Vec<String>,
    /// The finding as a sentence.
    pub text: String,
    /// How well all latents together predict the factor, if DCI's informativeness was computed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub accuracy: Option<Accuracy>,
}

/// How well a factor's class is predicted on the test rows. A continuous factor's classes are its
/// bins.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Accuracy {
    /// The accuracy of boosted trees.
    pub value: f64,
    /// The accuracy of always guessing the commonest class.
    pub guessing: f64,
}

/// The sentence, and then the accuracy if there is one.
impl fmt::Display for Finding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text)?;
        self.accuracy
            .map_or(Ok(()), |Accuracy { value, guessing }| {
                write!(f, " Test accuracy {value:.2} (guessing {guessing:.2}).")
            })
    }
}

/// The category of a [`Finding`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Verdict {
    /// One latent carries the factor, and nothing else.
    Isolated,
    /// One latent carries the factor alone, but holds little of its information.
    Faint,
    /// Several latents carry the factor, and nothing else.
    Spread,
    /// The factor's latents carry other factors too.
    Tangled,
    /// No single latent carries the factor.
    Missing,
    /// The axes look arbitrary and no latent is the factor's own, but a rotation would give it one.
    Rotated,
}

/// A latent that carries a factor.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Carrier {
    /// Its column in the codes, from 0.
    pub latent: usize,
    /// The share of the factor's entropy that it holds.
    pub information: f64,
}

impl Scores {
    /// The result of the metric `key`, if it was computed.
    pub fn get(&self, key: &str) -> Option<&Score> {
        self.metrics.iter().find(|score| score.metric.key == key)
    }

    /// The direction of the factor with this name, if it was probed.
    pub fn direction(&self, factor: &str) -> Option<&Direction> {
        self.directions.iter().find(|each| each.factor == factor)
    }

    /// The value of the metric `key`, if it was computed and is defined.
    pub fn value(&self, key: &str) -> Option<f64> {
        self.get(key)?.value
    }
}

/// Serialises scores as a map from each metric's key.
pub fn by_key<S: Serializer>(metrics: &[Score], serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_map(metrics.iter().map(|score| (score.metric.key, score)))
}
