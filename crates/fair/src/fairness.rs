//! The measures of one classifier on some rows.

use indexmap::IndexMap;
use serde::Serialize;

use super::labels::Variables;
use crate::measure::{Cells, Counts, Measure, intervals};

/// Accuracy and the gaps between groups, each from 0 to 1.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Fairness {
    #[serde(flatten)]
    values: IndexMap<&'static str, Option<f64>>,
    intervals: IndexMap<&'static str, Option<[f64; 2]>>,
    /// Each class in each group.
    pub cells: Vec<Cell>,
    /// If there are several attributes, the measures across each one's own groups.
    #[serde(serialize_with = "unbraid_core::files::as_map")]
    pub by_attribute: Vec<(String, Fairness)>,
}

/// One class in one group.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Cell {
    /// The class's index.
    pub y: usize,
    /// Its label.
    pub class: String,
    /// The attributes' labels, with `|` between them.
    pub group: String,
    /// The number of its rows.
    pub n: usize,
    /// The accuracy on those rows; `None` if there are none.
    pub accuracy: Option<f64>,
}

impl Fairness {
    /// The names of the measures.
    pub fn keys() -> Vec<&'static str> {
        Measure::ALL.map(Measure::key).into()
    }

    /// The measure `key`. `None` if it depends on an empty cell, or is `tpr_gap` or `fpr_gap` with
    /// more than two classes.
    pub fn value(&self, key: &str) -> Option<f64> {
        *self.values.get(key)?
    }

    /// Its 95% interval, over the sample of rows.
    pub fn interval(&self, key: &str) -> Option<[f64; 2]> {
        *self.intervals.get(key)?
    }

    /// A warning if these `predictions` are no better than random guesses, which look fair to every
    /// group.
    pub(super) fn guesswork(&self, predictions: &str) -> Option<String> {
        let classes = self.cells.iter().map(|cell| cell.y + 1).max()?;
        let [low, high] = self.interval("balanced_accuracy")?;
        (low..=high).contains(&(1.0 / classes as f64)).then(|| {
            format!(
                "{predictions} are no better than guesses, which always look fair; \
                 check that each row is paired with its own labels"
            )
        })
    }

    pub(super) fn new(design: &Variables, cells: &Cells, predicted: &[usize]) -> Self {
        let mut fairness = Self::across(design, &design.group_names(), cells, predicted);
        let attributes = design.attributes.iter().enumerate();
        for (k, attribute) in attributes.filter(|_| design.attributes.len() > 1) {
            let cells = Cells {
                shape: [cells.shape[0], attribute.labels.len()],
                classes: cells.classes.clone(),
                groups: design.classes(k + 1, cells),
            };
            let own = Self::across(design, &attribute.labels, &cells, predicted);
            fairness.by_attribute.push((attribute.name.clone(), own));
        }
        fairness
    }

    fn across(design: &Variables, groups: &[String], cells: &Cells, predicted: &[usize]) -> Self {
        let counts = Counts::new(cells, predicted);
        let cell = |((y, g), &n): ((usize, usize), &usize)| Cell {
            y,
            class: design.target.labels[y].clone(),
            group: groups[g].clone(),
            n,
            accuracy: (n > 0).then(|| counts.correct[(y, g)] as f64 / n as f64),
        };
        Self {
            values: Measure::ALL.map(|m| (m.key(), counts.value(m))).into(),
            intervals: Measure::ALL
                .map(|m| (m.key(), intervals(&counts, m)))
                .into(),
            cells: counts.rows.indexed_iter().map(cell).collect(),
            by_attribute: Vec::new(),
        }
    }
}
