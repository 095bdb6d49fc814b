//! A factor of variation: what codes are scored against.

use std::collections::BTreeMap;

use unbraid_core::FactorKind;

/// One factor of variation, with a value for each sample.
#[derive(Clone, Debug, PartialEq)]
pub struct Factor {
    /// The column's name, or `factor_0`, `factor_1` and so on.
    #[doc(hidden)]
    pub name: String,
    /// How the values are to be read.
    #[doc(hidden)]
    pub kind: FactorKind,
    /// The file's own numbers, or for text the place among the labels. NaN marks a missing value.
    #[doc(hidden)]
    pub values: Vec<f64>,
    /// The classes as a file spells them, in rising order of their values. Otherwise empty.
    #[doc(hidden)]
    pub labels: Vec<String>,
}

impl Factor {
    /// Each distinct number is a class. NaN drops its row, for this factor alone.
    pub fn discrete(name: &str, values: impl IntoIterator<Item = impl Into<f64>>) -> Self {
        Self::new(
            name,
            FactorKind::Discrete,
            values.into_iter().map(Into::into).collect(),
        )
    }

    /// Measurements, which are cut into ten bins wherever classes are needed. NaN marks a missing value.
    pub fn continuous(name: &str, values: impl IntoIterator<Item = impl Into<f64>>) -> Self {
        Self::new(
            name,
            FactorKind::Continuous,
            values.into_iter().map(Into::into).collect(),
        )
    }

    /// Classes in no order. An empty label marks a missing value.
    pub fn labels(name: &str, labels: &[impl AsRef<str>]) -> Self {
        let labels = || labels.iter().map(AsRef::as_ref);
        let mut classes: BTreeMap<&str, f64> = labels().map(|label| (label, f64::NAN)).collect();
        let named = classes.iter_mut().filter(|(label, _)| !label.is_empty());
        named
            .zip(0_u32..)
            .for_each(|((_, class), number)| *class = number.into());
        Self::new(
            name,
            FactorKind::Nominal,
            labels().map(|label| classes[label]).collect(),
        )
    }

    /// A factor of any kind. NaN marks a missing value.
    pub fn new(name: &str, kind: FactorKind, values: Vec<f64>) -> Self {
        Self {
            name: name.to_owned(),
            kind,
            values,
            labels: Vec::new(),
        }
    }

    /// Whether its values are measurements, and not classes.
    pub fn is_continuous(&self) -> bool {
        self.kind == FactorKind::Continuous
    }

    /// Its name.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Its numbers, or for labels each one's place among the sorted labels.
    pub fn values(&self) -> &[f64] {
        &self.values
    }
}
