//! Decides which columns are factors, and whether each is discrete or continuous.

use std::cmp::Ordering;

use crate::error::list;
use crate::{Error, Factor, FactorKind};

/// A numeric column with more distinct values than this is continuous.
const MAX_CLASSES: usize = 256;

/// One column as a file holds it.
pub(crate) enum Column {
    /// NaN marks a missing value.
    Numbers(Vec<f64>),
    /// The empty string marks a missing value.
    Text(Vec<String>),
}

/// Factors and their values for every row.
#[derive(Default)]
pub(crate) struct FactorTable {
    factors: Vec<Factor>,
    columns: Vec<Vec<f64>>,
}

enum Reading {
    Factor(FactorKind, Vec<f64>),
    Dropped(&'static str),
}

impl FactorTable {
    /// Reads each named column and reports the decisions in `notes`.
    ///
    /// With `known_classes` every column that varies is discrete, however few its rows.
    pub fn infer(
        place: &str,
        columns: impl Iterator<Item = (String, Column)>,
        known_classes: bool,
        notes: &mut Vec<String>,
    ) -> Result<Self, Error> {
        let mut table = Self::default();
        let (mut kept, mut dropped) = (Vec::new(), Vec::new());
        for (name, column) in columns {
            let reading = match column {
                Column::Numbers(values) => {
                    refuse_infinite(place, &values)?;
                    read_numbers(values, known_classes)
                }
                Column::Text(values) => read_text(&values),
            };
            match reading {
                Reading::Factor(kind, values) => {
                    kept.push(describe(&name, kind, &values));
                    table.factors.push(Factor { name, kind });
                    table.columns.push(values);
                }
                Reading::Dropped(reason) => dropped.push(format!("{name} ({reason})")),
            }
        }
        if !kept.is_empty() {
            notes.push(format!("factors: {}", list(&kept)));
        }
        if !dropped.is_empty() {
            notes.push(format!("not used as factors: {}", list(&dropped)));
        }
        Ok(table)
    }

    pub fn factors(&self) -> &[Factor] {
        &self.factors
    }

    pub fn value(&self, row: usize, factor: usize) -> f64 {
        self.columns[factor][row]
    }
}

const NO_VALUES: Reading = Reading::Dropped("no values");
const CONSTANT: Reading = Reading::Dropped("constant");
const ID: Reading = Reading::Dropped("an id: different in every row");

fn read_numbers(values: Vec<f64>, known_classes: bool) -> Reading {
    let cells = || values.iter().map(|&v| (!v.is_nan()).then_some(v));
    let present = cells().flatten().count();
    let levels = levels(cells());
    match levels.len() {
        0 => NO_VALUES,
        1 => CONSTANT,
        count if known_classes || (count <= MAX_CLASSES && 2 * count <= present) => {
            discrete(cells(), &levels)
        }
        count if count == values.len() && levels.iter().all(|v| v.fract() == 0.0) => ID,
        _ => Reading::Factor(FactorKind::Continuous, values),
    }
}

fn read_text(values: &[String]) -> Reading {
    let cells = || values.iter().map(|v| (!v.is_empty()).then_some(v));
    let levels = levels(cells());
    match levels.len() {
        0 => NO_VALUES,
        1 => CONSTANT,
        count if count == values.len() => ID,
        _ => discrete(cells(), &levels),
    }
}

/// The distinct values in rising order. NaN never gets here, so the order is total.
fn levels<T: PartialOrd>(cells: impl Iterator<Item = Option<T>>) -> Vec<T> {
    let mut levels: Vec<T> = cells.flatten().collect();
    levels.sort_unstable_by(|a, b| a.partial_cmp(b).unwrap_or(Ordering::Equal));
    levels.dedup();
    levels
}

fn discrete<T: PartialOrd>(cells: impl Iterator<Item = Option<T>>, levels: &[T]) -> Reading {
    let class = |value: T| levels.partition_point(|level| *level < value) as f64;
    let classes = levels.len();
    Reading::Factor(
        FactorKind::Discrete { classes },
        cells.map(|cell| cell.map_or(f64::NAN, class)).collect(),
    )
}

fn refuse_infinite(place: &str, values: &[f64]) -> Result<(), Error> {
    match values.iter().position(|value| value.is_infinite()) {
        Some(row) => Err(Error::NotFinite {
            place: place.to_owned(),
            row,
            value: values[row],
        }),
        None => Ok(()),
    }
}

fn describe(name: &str, kind: FactorKind, values: &[f64]) -> String {
    let kind = match kind {
        FactorKind::Discrete { classes } => format!("{classes} classes"),
        FactorKind::Continuous => "continuous".to_owned(),
    };
    match values.iter().filter(|value| value.is_nan()).count() {
        0 => format!("{name} ({kind})"),
        missing => format!("{name} ({kind}, {missing} missing)"),
    }
}
