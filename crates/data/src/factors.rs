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
        let number = |FactorColumn {
                          name,
                          kind,
                          mut values,
                          labels,
                      }| {
            if kind == ColumnKind::Continuous {
                return (
                    Factor {
                        name,
                        kind: FactorKind::Continuous,
                    },
                    values,
                );
            }
            let levels = levels(values.iter().copied().filter(|value| !value.is_nan()));
            for value in values.iter_mut().filter(|value| !value.is_nan()) {
                *value = levels.partition_point(|level| level < value) as f64;
            }
            (
                Factor {
                    name,
                    kind: FactorKind::Discrete {
                        classes: labels.len(),
                    },
                },
                values,
            )
        };
        let (factors, columns) = columns.into_iter().map(number).unzip();
        Self { factors, columns }
    }

    pub fn factors(&self) -> &[Factor] {
        &self.factors
    }

    pub fn value(&self, row: usize, factor: usize) -> f64 {
        self.columns[factor][row]
    }
}
