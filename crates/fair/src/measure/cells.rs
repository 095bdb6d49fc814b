//! Rows by true class and sensitive group.

use unbraid_metrics::stats::{pick, tally};

/// Each row's class and group. A cell is one class in one group.
#[derive(Clone, Debug)]
pub struct Cells {
    /// The numbers of classes and of groups, some of which may have no rows.
    pub shape: [usize; 2],
    /// Each row's class.
    pub classes: Vec<usize>,
    /// Each row's group.
    pub groups: Vec<usize>,
}

impl Cells {
    /// Each row's cell, as `class × groups + group`.
    pub fn of_rows(&self) -> impl Iterator<Item = usize> {
        let pairs = self.classes.iter().zip(&self.groups);
        pairs.map(|(y, g)| y * self.shape[1] + g)
    }

    /// The number of rows in each cell.
    pub fn sizes(&self) -> Vec<usize> {
        tally(self.of_rows(), self.shape[0] * self.shape[1])
    }

    /// The indices of the rows in each cell.
    pub fn members(&self) -> Vec<Vec<usize>> {
        let mut members = vec![Vec::new(); self.shape[0] * self.shape[1]];
        for (row, cell) in self.of_rows().enumerate() {
            members[cell].push(row);
        }
        members
    }

    /// `n / (cells · n_yg)` for each row, over the cells that have rows. Their mean is 1.
    pub fn balancing_weights(&self) -> Vec<f64> {
        let sizes = self.sizes();
        let filled = sizes.iter().filter(|&&size| size > 0).count();
        let even = self.classes.len() as f64 / filled as f64;
        self.of_rows().map(|at| even / sizes[at] as f64).collect()
    }

    /// The cells of a subset of the rows.
    pub fn select(&self, rows: &[usize]) -> Self {
        Self {
            shape: self.shape,
            classes: pick(&self.classes, rows),
            groups: pick(&self.groups, rows),
        }
    }
}
