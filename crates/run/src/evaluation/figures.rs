//! The summary measures that a family of methods adds to a run. `compare` reads them together with
//! the scores.

use indexmap::IndexMap;
use serde::Serialize;
use unbraid_report::Align::{Left, Right};
use unbraid_report::TextTable;

use crate::folder::scores::StoredValue;

/// A measure's key, title and meaning, and whether higher is better.
pub type Measure = (&'static str, &'static str, &'static str, Option<bool>);

/// The values of those `measures` that are defined. They serialise as in `scores.json`.
#[derive(Clone, Debug, Serialize)]
#[serde(transparent)]
pub(crate) struct Figures {
    #[serde(skip)]
    measures: &'static [Measure],
    values: IndexMap<&'static str, StoredValue>,
}

impl Figures {
    pub fn new(measures: &'static [Measure]) -> Self {
        let values = IndexMap::new();
        Self { measures, values }
    }

    pub fn set(&mut self, key: &'static str, value: impl Into<Option<f64>>) {
        debug_assert!(self.measures.iter().any(|measure| measure.0 == key));
        let value = value.into().filter(|value| value.is_finite());
        (self.values).extend(value.map(|_| (key, StoredValue { value })));
    }

    pub fn get(&self, key: &str) -> Option<f64> {
        self.values.get(key)?.value
    }

    /// The values by key, for a command's JSON.
    pub fn by_key(&self) -> IndexMap<&'static str, f64> {
        self.iter().collect()
    }

    /// The values, in the order in which the measures are declared.
    pub fn iter(&self) -> impl Iterator<Item = (&'static str, f64)> {
        (self.measures.iter()).filter_map(|&(key, ..)| Some((key, self.get(key)?)))
    }

    pub fn table(&self, is_wanted: impl Fn(&str) -> bool) -> TextTable {
        let rows = self
            .measures
            .iter()
            .filter_map(|&(key, title, meaning, _)| {
                let value = self.get(key).filter(|_| is_wanted(key))?;
                let decimals = if value.abs() < 10.0 { 3 } else { 1 };
                Some(vec![
                    title.into(),
                    format!("{value:.decimals$}"),
                    meaning.into(),
                ])
            });
        TextTable::new(
            [("Figure", Left), ("Value", Right), ("Meaning", Left)],
            rows,
        )
    }
}
