//! An audit as the library returns it, and as JSON.

use serde::{Serialize, Serializer};

use crate::definition::Definition;

/// Which metric keeps which property. It holds no NaN.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Audit {
    pub(super) format: u64,
    /// The rows of each table, except in the cases that test few rows.
    pub rows: usize,
    /// The seed.
    pub seed: u64,
    /// The names of the user's factors, if the cases were built on them.
    pub like: Option<Vec<String>>,
    /// The lowest score that counts as high.
    pub high: f64,
    /// The highest score that counts as low.
    pub low: f64,
    /// The metrics, in the order of display.
    #[serde(serialize_with = "by_name")]
    pub metrics: Vec<AuditedMetric>,
    /// The cases, in the order of display.
    #[serde(serialize_with = "by_name")]
    pub cases: Vec<AuditedCase>,
    /// How the scores respond to each graded family.
    #[serde(serialize_with = "by_name")]
    pub families: Vec<AuditedFamily>,
    /// Which metrics can be trusted, and which cannot.
    pub advice: Vec<String>,
    /// Doubts about how the user's factors were read.
    pub warnings: Vec<String>,
    /// What was sampled or left out.
    pub notes: Vec<String>,
}

/// One metric's results over all the cases.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct AuditedMetric {
    /// Its name in options and JSON.
    #[serde(skip)]
    pub key: String,
    /// Its name in a table.
    pub title: String,
    /// The definition by which it is judged. A metric that does not measure disentanglement is
    /// scored but not judged.
    pub definition: Option<Definition>,
    /// Whether it scores every disentangled code high.
    pub high_when_disentangled: Property,
    /// Whether it scores every other code low.
    pub low_when_entangled: Property,
    /// The number of cases that it passes, over both properties.
    pub kept: usize,
    /// Whether it tells a perfect code from a rotated one and from noise, if those were all tried.
    pub trusted: Option<bool>,
}

/// How a metric fares on the cases that test one property.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Property {
    /// The number of those cases.
    pub cases: usize,
    /// The number that the metric passes.
    pub kept: usize,
    /// The cases that it fails. In the remaining ones its score is undefined.
    pub counterexamples: Vec<Counterexample>,
}

/// A case in which a metric breaks a property.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Counterexample {
    /// Its name.
    pub case: &'static str,
    /// The score.
    pub value: f64,
    /// What goes wrong, in a sentence.
    pub text: String,
}

/// A code whose truth is known by construction.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct AuditedCase {
    /// Its name in options and JSON.
    #[serde(skip)]
    pub name: &'static str,
    /// Who proposed it.
    pub origin: &'static str,
    /// What it is, as a clause.
    pub text: &'static str,
    /// The definitions that it meets.
    pub disentangled_under: Vec<Definition>,
    /// The score of each metric that applies to it.
    #[serde(serialize_with = "by_name")]
    pub scores: Vec<CaseScore>,
}

/// One metric on one case.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct CaseScore {
    /// The metric's key.
    #[serde(skip)]
    pub metric: String,
    /// The score, if it is defined.
    pub value: Option<f64>,
    /// Whether it should be high or else low, if the metric is judged.
    pub should_be_high: Option<bool>,
    /// Whether it is as it should be, if it is defined and judged.
    pub kept: Option<bool>,
}

/// A series of codes that differ in one parameter.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct AuditedFamily {
    /// Its name in options and JSON.
    #[serde(skip)]
    pub name: &'static str,
    /// What the parameter means.
    pub parameter: &'static str,
    /// The parameter's values.
    pub levels: Vec<f64>,
    /// Each metric's key, and its score at each level.
    #[serde(serialize_with = "unbraid_core::files::as_map")]
    pub scores: Vec<(String, Vec<Option<f64>>)>,
}

impl Audit {
    /// The record of the metric `key`.
    pub fn metric(&self, key: &str) -> Option<&AuditedMetric> {
        self.metrics.iter().find(|metric| metric.key == key)
    }

    /// The score of the metric `key` on a case, if there is one.
    pub fn value(&self, case: &str, key: &str) -> Option<f64> {
        self.cases
            .iter()
            .find(|own| own.name == case)?
            .score(key)?
            .value
    }
}

impl AuditedMetric {
    pub(super) fn counterexamples(&self) -> impl Iterator<Item = &Counterexample> {
        let properties = [&self.high_when_disentangled, &self.low_when_entangled];
        properties
            .into_iter()
            .flat_map(|property| &property.counterexamples)
    }
}

impl AuditedCase {
    /// The result of the metric `key`, if that applies to this case.
    pub fn score(&self, key: &str) -> Option<&CaseScore> {
        self.scores.iter().find(|score| score.metric == key)
    }
}

trait Named: Serialize {
    fn name(&self) -> &str;
}

macro_rules! named {
    ($($record:ty: $field:ident),*) => {$(
        impl Named for $record {
            fn name(&self) -> &str {
                &self.$field
            }
        }
    )*};
}
named!(AuditedMetric: key, AuditedCase: name, AuditedFamily: name, CaseScore: metric);

fn by_name<S: Serializer>(all: &[impl Named], serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_map(all.iter().map(|item| (item.name(), item)))
}
