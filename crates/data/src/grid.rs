//! Finds the row of any combination of factors, in a set that has each combination once.

use crate::Dataset;

/// The rows of a full factor grid.
pub struct FullGrid {
    sizes: Vec<usize>,
    /// The row of each combination, with the last factor changing fastest.
    rows: Vec<usize>,
}

impl FullGrid {
    /// `None` unless every combination of the factors occurs exactly once.
    pub fn of(data: &dyn Dataset) -> Option<Self> {
        let sizes = data.factors().iter().map(|factor| factor.classes);
        let sizes: Vec<usize> = sizes.collect::<Option<_>>()?;
        let cells = (sizes.iter()).try_fold(1, |cells, &size| size.checked_mul(cells))?;
        if cells != data.len() {
            return None;
        }
        let mut rows = vec![None; cells];
        for row in 0..cells {
            let values = (0..sizes.len()).map(|k| data.factor_value(row, k));
            if !values.clone().any(f64::is_nan) {
                rows[cell(&sizes, values.map(|value| value as usize))] = Some(row);
            }
        }
        let rows = rows.into_iter().collect::<Option<_>>()?;
        Some(Self { sizes, rows })
    }

    /// The number of classes of each factor.
    pub fn sizes(&self) -> &[usize] {
        &self.sizes
    }

    /// The row with these classes.
    pub fn row(&self, classes: impl IntoIterator<Item = usize>) -> usize {
        self.rows[cell(&self.sizes, classes)]
    }
}

fn cell(sizes: &[usize], classes: impl IntoIterator<Item = usize>) -> usize {
    let pairs = classes.into_iter().zip(sizes);
    pairs.fold(0, |cell, (class, size)| cell * size + class)
}
