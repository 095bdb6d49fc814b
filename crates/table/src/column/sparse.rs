//! A matrix that stores only the cells that are not zero.

use crate::{Error, Result};

/// A sparse matrix in compressed rows. Within a row, the cells are in the order of their columns.
#[derive(Clone, Debug, PartialEq)]
pub struct SparseMatrix {
    columns: usize,
    /// Whether the file's type is one that `f32` holds exactly.
    is_single: bool,
    /// How many cells precede each row, and then their total.
    starts: Vec<usize>,
    /// The column of each cell.
    positions: Vec<u32>,
    values: Stored,
}

/// The values, in single precision if that rounds none of them, as is usual for counts.
#[derive(Clone, Debug, PartialEq)]
enum Stored {
    Single(Vec<f32>),
    Double(Vec<f64>),
}

impl Stored {
    #[inline]
    fn get(&self, at: usize) -> f64 {
        match self {
            Self::Single(all) => all[at].into(),
            Self::Double(all) => all[at],
        }
    }

    fn swap(&mut self, a: usize, b: usize) {
        match self {
            Self::Single(all) => all.swap(a, b),
            Self::Double(all) => all.swap(a, b),
        }
    }

    /// Overwrites a value with another of the same matrix.
    fn set(&mut self, at: usize, value: f64) {
        match self {
            Self::Single(all) => all[at] = value as f32,
            Self::Double(all) => all[at] = value,
        }
    }

    /// Returns `None` if there is no memory for the value.
    fn push(&mut self, value: f64) -> Option<()> {
        match self {
            Self::Single(all) if f64::from(value as f32) == value || value.is_nan() => {
                try_push(all, value as f32)
            }
            Self::Single(all) => {
                *self = Self::Double(all.iter().copied().map(f64::from).collect());
                self.push(value)
            }
            Self::Double(all) => try_push(all, value),
        }
    }
}

fn try_push<T>(items: &mut Vec<T>, item: T) -> Option<()> {
    items.try_reserve(1).ok().map(|()| items.push(item))
}

impl SparseMatrix {
    pub(super) fn dim(&self) -> (usize, usize) {
        (self.starts.len() - 1, self.columns)
    }

    pub(super) fn is_single(&self) -> bool {
        self.is_single
    }

    /// The column and the value of each stored cell of a row, from the column `first` on.
    pub(super) fn cells(&self, row: usize, first: usize) -> impl Iterator<Item = (usize, f64)> {
        let (start, end) = (self.starts[row], self.starts[row + 1]);
        let skipped = self.positions[start..end].partition_point(|&at| (at as usize) < first);
        (start + skipped..end).map(|at| (self.positions[at] as usize, self.values.get(at)))
    }

    pub(super) fn get(&self, row: usize, column: usize) -> f64 {
        let next = self.cells(row, column).next();
        next.filter(|&(at, _)| at == column)
            .map_or(0.0, |(_, value)| value)
    }

    pub(super) fn write_row(&self, row: usize, first: usize, out: &mut [f64]) {
        out.fill(0.0);
        let end = first + out.len();
        for (column, value) in self.cells(row, first).take_while(|&(at, _)| at < end) {
            out[column - first] = value;
        }
    }
}

/// Collects the cells of a sparse matrix, in any order and each at most once.
pub(crate) struct SparseBuilder {
    shape: (usize, usize),
    is_single: bool,
    rows: Vec<u32>,
    positions: Vec<u32>,
    values: Stored,
    is_out_of_memory: bool,
}

impl SparseBuilder {
    /// `None` if the shape is beyond 32-bit indices.
    pub fn new(shape: (usize, usize), is_single: bool) -> Option<Self> {
        u32::try_from(shape.0.max(shape.1)).ok().map(|_| Self {
            shape,
            is_single,
            rows: Vec::new(),
            positions: Vec::new(),
            values: Stored::Single(Vec::new()),
            is_out_of_memory: false,
        })
    }

    #[inline]
    pub fn put(&mut self, row: usize, column: usize, value: f64) {
        // -0 is stored, so that every bit is as in the dense matrix.
        if value.to_bits() != 0 && !self.is_out_of_memory {
            let pushed = (try_push(&mut self.rows, row as u32))
                .and_then(|()| try_push(&mut self.positions, column as u32))
                .and_then(|()| self.values.push(value));
            self.is_out_of_memory = pushed.is_none();
        }
    }

    pub fn finish(mut self, place: &str) -> Result<SparseMatrix> {
        if self.is_out_of_memory {
            return Err(Error::OutOfMemory(format!(
                "'{place}' has more values than fit in memory; use fewer rows"
            )));
        }
        let mut starts = vec![0; self.shape.0 + 1];
        (self.rows.iter()).for_each(|&row| starts[row as usize + 1] += 1);
        (1..starts.len()).for_each(|row| starts[row] += starts[row - 1]);
        self.group_by_row(&starts);
        for ends in starts.windows(2) {
            self.sort_by_column(ends[0], ends[1]);
        }
        Ok(SparseMatrix {
            columns: self.shape.1,
            is_single: self.is_single,
            starts,
            positions: self.positions,
            values: self.values,
        })
    }

    /// Swaps each cell into the next free place of its row, so that no second copy is needed.
    fn group_by_row(&mut self, starts: &[usize]) {
        let mut free = starts.to_vec();
        for row in 0..self.shape.0 {
            while free[row] < starts[row + 1] {
                let (at, home) = (free[row], self.rows[free[row]] as usize);
                self.rows.swap(at, free[home]);
                self.positions.swap(at, free[home]);
                self.values.swap(at, free[home]);
                free[home] += 1;
            }
        }
    }

    fn sort_by_column(&mut self, start: usize, end: usize) {
        if self.positions[start..end].is_sorted() {
            return;
        }
        let cell = |at: usize| (self.positions[at], self.values.get(at));
        let mut cells = Vec::from_iter((start..end).map(cell));
        cells.sort_unstable_by_key(|&(column, _)| column);
        for (at, (column, value)) in (start..).zip(cells) {
            self.positions[at] = column;
            self.values.set(at, value);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn cells_in_any_order_give_the_dense_matrix() {
        // 0.1 is not exact in single precision.
        let dense = |row: usize, column: usize| [0.0, 3.0, 0.0, 0.1, 0.0][(row * row + column) % 5];
        let mut builder = SparseBuilder::new((7, 11), false).unwrap();
        for at in (0..77).map(|at| at * 30 % 77) {
            builder.put(at / 11, at % 11, dense(at / 11, at % 11));
        }
        let matrix = builder.finish("test").unwrap();
        assert!(matrix.positions.len() < 77 / 2);
        for row in 0..7 {
            let mut part = [f64::NAN; 6];
            matrix.write_row(row, 3, &mut part);
            assert_eq!(part, std::array::from_fn(|at| dense(row, 3 + at)));
            assert!((0..11).all(|column| matrix.get(row, column) == dense(row, column)));
        }
    }
}
