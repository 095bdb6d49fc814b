//! The training, validation or test rows of a fit.

use ndarray::{Array2, ArrayView2, Axis};
use unbraid_learn::fair::{Classes, Examples};

use crate::measure::Cells;

/// Standardised embeddings and their cells. There is at least one row.
pub(crate) struct Subset {
    pub rows: Array2<f32>,
    pub cells: Cells,
}

impl Subset {
    /// Training examples with these rows' labels, and `inputs` instead of their embeddings.
    pub fn examples<'a>(&'a self, inputs: ArrayView2<'a, f32>) -> Examples<'a> {
        let classes = |values, k: usize| Classes {
            values,
            count: self.cells.shape[k],
        };
        Examples {
            inputs,
            target: classes(&self.cells.classes, 0),
            groups: classes(&self.cells.groups, 1),
        }
    }

    /// Up to `count` rows, spread over the cells as evenly as their sizes allow.
    pub fn sample(&self, count: usize) -> Self {
        let members = self.cells.members();
        let turn = |turn: usize| {
            members
                .iter()
                .filter_map(move |rows| rows.get(turn).copied())
        };
        let turns = members.iter().map(Vec::len).fold(0, usize::max);
        let rows = Vec::from_iter((0..turns).flat_map(turn).take(count));
        Self {
            rows: self.rows.select(Axis(0), &rows),
            cells: self.cells.select(&rows),
        }
    }

    /// The accuracy of `predicted` with the same weight on each cell.
    pub fn balanced_accuracy(&self, predicted: &[usize], actual: &[usize]) -> f64 {
        let pairs = predicted.iter().zip(actual);
        let weights = pairs.zip(self.cells.balancing_weights());
        let right = weights.map(|((a, b), weight)| if a == b { weight } else { 0.0 });
        right.sum::<f64>() / actual.len() as f64
    }
}
