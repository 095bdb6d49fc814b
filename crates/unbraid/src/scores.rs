//! Scores as the library returns them, and as JSON.

use serde::{Serialize, Serializer};

use crate::FORMAT;

/// How well a code separates some factors. It serialises as `scores.json`.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Scores {
    format: u64,
    /// The samples that were scored.
    pub rows: usize,
    /// Dimensions of the code.
    pub latents: usize,
    /// The factors that were scored.
    pub factors: Vec<FactorSummary>,
    /// The metrics, in the order of display.
    #[serde(serialize_with = "by_key")]
    pub metrics: Vec<Score>,
    /// Reasons to distrust a score.
    pub warnings: Vec<String>,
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
}

/// How a factor's values are read.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum FactorKind {
    /// Each distinct value is a class.
    Discrete,
    /// Measurements, cut into bins wherever classes are needed.
    Continuous,
}

/// One metric's result.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Score {
    /// The metric's name in options and JSON, such as `mig`.
    #[serde(skip)]
    pub key: &'static str,
    /// Its name in a table, such as `MIG`.
    #[serde(skip)]
    pub title: &'static str,
    /// The value, if it is defined. It is never NaN.
    pub value: Option<f64>,
    /// Why there is no value.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub undefined: Option<String>,
}

impl Scores {
    pub(crate) fn new(scores: &unbraid_metrics::Scores) -> Self {
        let factor = |factor: &unbraid_metrics::FactorSummary| FactorSummary {
            name: factor.name.clone(),
            kind: match factor.kind {
                unbraid_metrics::FactorKind::Continuous => FactorKind::Continuous,
                _ => FactorKind::Discrete,
            },
            classes: factor.classes,
        };
        let score = |score: &unbraid_metrics::Score| Score {
            key: score.metric.key,
            title: score.metric.title,
            value: score.value.clone().ok(),
            undefined: score.value.clone().err(),
        };
        Self {
            format: FORMAT,
            rows: scores.rows,
            latents: scores.latents,
            factors: scores.factors.iter().map(factor).collect(),
            metrics: scores.metrics.iter().map(score).collect(),
            warnings: scores
                .warnings
                .iter()
                .map(|warning| warning.text.clone())
                .collect(),
        }
    }

    /// The value of the metric `key`, if it was computed and is defined.
    pub fn value(&self, key: &str) -> Option<f64> {
        self.metrics.iter().find(|score| score.key == key)?.value
    }
}

pub(crate) fn by_key<S: Serializer>(metrics: &[Score], serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_map(metrics.iter().map(|score| (score.key, score)))
}
