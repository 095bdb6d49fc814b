//! Fairness results as documents.

#[cfg(feature = "train")]
mod fit;
#[cfg(feature = "train")]
mod page;

use std::fmt;

use unbraid_core::number::count;
use unbraid_report::Align::{Left, Right};
use unbraid_report::{Block, Document, Section, TextTable};

use super::{Check, Fairness};
#[cfg(feature = "train")]
pub(super) use page::page;

/// The measures that tables show: key, heading and meaning.
const MEASURES: [[&str; 3]; 6] = [
    ["accuracy", "accuracy", "share of correct predictions"],
    [
        "balanced_accuracy",
        "balanced",
        "mean accuracy of the classes",
    ],
    ["wga", "wga", "worst accuracy of a class in a group"],
    [
        "eo_mean",
        "eo_mean",
        "equalized odds: a class's gap in accuracy between groups, averaged",
    ],
    ["eo_max", "eo_max", "the largest of those gaps"],
    [
        "dp",
        "dp",
        "demographic parity: gap in how often groups get a class",
    ],
];

fn number(value: Option<f64>) -> String {
    value.map_or("undefined".into(), |value| format!("{value:.3}"))
}

fn interval(ends: Option<[f64; 2]>, decimals: usize) -> String {
    ends.map_or(String::new(), |[low, high]| {
        format!("{low:.decimals$}-{high:.decimals$}")
    })
}

/// The accuracy of some classifiers in each cell.
fn cells(classifiers: &[(&str, &Fairness)]) -> TextTable {
    let headings = [("class", Left), ("group", Left), ("rows", Right)].into_iter();
    let row = |(at, cell): (usize, &super::Cell)| {
        let own = [cell.class.clone(), cell.group.clone(), count(cell.n as u64)];
        let accuracies = classifiers
            .iter()
            .map(|(_, each)| number(each.cells[at].accuracy));
        own.into_iter().chain(accuracies).collect()
    };
    TextTable::new(
        headings.chain(classifiers.iter().map(|c| (c.0, Right))),
        classifiers[0].1.cells.iter().enumerate().map(row),
    )
}

/// The measures for each attribute separately. `None` if there is only one attribute.
fn by_attribute(classifiers: &[(&str, &Fairness)]) -> Option<TextTable> {
    let keys = MEASURES[2..].iter().map(|[key, ..]| *key);
    let mut rows = Vec::new();
    for (name, fairness) in classifiers {
        for (attribute, own) in &fairness.by_attribute {
            let values = keys.clone().map(|key| number(own.value(key)));
            rows.push(Vec::from_iter(
                [name.to_string(), attribute.clone()]
                    .into_iter()
                    .chain(values),
            ));
        }
    }
    let headings = [("", Left), ("attribute", Left)].into_iter();
    (!rows.is_empty()).then(|| TextTable::new(headings.chain(keys.map(|key| (key, Right))), rows))
}

/// The text of its [document](Check::document).
impl fmt::Display for Check {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.document().fmt(f)
    }
}

impl Check {
    /// The measures with their intervals, and the accuracy on each class in each group.
    pub fn document(&self) -> Document {
        let fairness = &self.fairness;
        let row = |[key, _, meaning]: [&str; 3]| {
            let (value, ends) = (fairness.value(key), fairness.interval(key));
            vec![key.into(), number(value), interval(ends, 3), meaning.into()]
        };
        let headings = [
            ("measure", Left),
            ("value", Right),
            ("95% interval", Right),
            ("", Left),
        ];
        let measures = TextTable::new(headings, MEASURES.map(row));
        let tables = [measures, cells(&[("accuracy", fairness)])].into_iter();
        let tables = tables
            .chain(by_attribute(&[("alone", fairness)]))
            .map(Block::Table);
        let title = format!("{} across {}", self.target, self.sensitive.join(" and "));
        let lead = format!(
            "{} rows. A constant prediction has no gaps between groups, so check the accuracy too.",
            count(self.rows as u64)
        );
        Document::new("fairness", &title, [Section::new(&title, lead, tables)])
    }
}
