//! The factors of a data set, with classes numbered from 0.

use crate::table::levels;
use crate::{ColumnKind, Factor, FactorColumn, FactorKind};

/// Factors and their values for every row.
pub(crate) struct FactorTable {
    factors: Vec<Factor>,
    columns: Vec<Vec<f64>>,
}

impl FactorTable {
    pub fn new(columns: Vec<FactorColumn>) -> Self {
        let (factors, columns) = columns.into_iter().map(number_classes).unzip();
        Self { factors, columns }
    }

    pub fn factors(&self) -> &[Factor] {
        &self.factors
    }

    pub fn value(&self, row: usize, factor: usize) -> f64 {
        self.columns[factor][row]
    }
}

fn number_classes(column: FactorColumn) -> (Factor, Vec<f64>) {
    let mut values = column.values;
    let mut factor = Factor {
        name: column.name,
        kind: FactorKind::Continuous,
        levels: Vec::new(),
        labels: Vec::new(),
    };
    if column.kind != ColumnKind::Continuous {
        let classes = column.labels.len();
        factor.kind = FactorKind::Discrete { classes };
        factor.levels = levels(values.iter().copied().filter(|value| !value.is_nan()));
        for value in values.iter_mut().filter(|value| !value.is_nan()) {
            *value = factor.levels.partition_point(|level| level < value) as f64;
        }
    }
    if column.kind == ColumnKind::Nominal {
        factor.labels = column.labels;
    }
    (factor, values)
}
