//! Sums of a node's residuals, by bucket.

use std::array::from_fn;
use std::ops::{AddAssign, SubAssign};

use super::column::{Column, MAX_BUCKETS};

/// The count of some residuals r, and the sums of r, |r| and r². One vector instruction adds them.
#[derive(Clone, Copy, Default)]
#[repr(align(32))]
pub(super) struct Moments(pub [f64; 4]);

impl Moments {
    #[inline(always)]
    pub fn of(r: f64) -> Self {
        Self([1.0, r, r.abs(), r * r])
    }
}

impl AddAssign for Moments {
    #[inline(always)]
    fn add_assign(&mut self, other: Self) {
        self.0 = from_fn(|i| self.0[i] + other.0[i]);
    }
}

impl SubAssign for Moments {
    #[inline(always)]
    fn sub_assign(&mut self, other: Self) {
        self.0 = from_fn(|i| self.0[i] - other.0[i]);
    }
}

pub(super) struct Histogram {
    pub by_column: Vec<[Moments; MAX_BUCKETS]>,
}

impl Histogram {
    pub fn new(columns: usize) -> Self {
        Self {
            by_column: vec![[Moments::default(); MAX_BUCKETS]; columns],
        }
    }

    #[inline(always)]
    pub fn fill(&mut self, columns: &[Column], rows: &[u32], residuals: &[f64]) {
        for (sums, column) in self.by_column.iter_mut().zip(columns) {
            sums[..column.buckets.len()].fill(Moments::default());
        }
        // A few columns at a time share the work on each row and still fit the fastest cache.
        for (sums, columns) in self.by_column.chunks_mut(5).zip(columns.chunks(5)) {
            match columns.len() {
                1 => add_rows::<1>(sums, columns, rows, residuals),
                2 => add_rows::<2>(sums, columns, rows, residuals),
                3 => add_rows::<3>(sums, columns, rows, residuals),
                4 => add_rows::<4>(sums, columns, rows, residuals),
                _ => add_rows::<5>(sums, columns, rows, residuals),
            }
        }
    }

    #[inline(always)]
    pub fn subtract(&mut self, other: &Self, columns: &[Column]) {
        let pairs = self.by_column.iter_mut().zip(&other.by_column);
        for ((sums, others), column) in pairs.zip(columns) {
            for (sum, &other) in sums.iter_mut().zip(&others[..column.buckets.len()]) {
                *sum -= other;
            }
        }
    }

    #[inline(always)]
    pub fn total(&self, columns: &[Column]) -> Moments {
        let mut total = Moments::default();
        for &sum in &self.by_column[0][..columns[0].buckets.len()] {
            total += sum;
        }
        total
    }
}

#[inline(always)]
fn add_rows<const COLUMNS: usize>(
    sums: &mut [[Moments; MAX_BUCKETS]],
    columns: &[Column],
    rows: &[u32],
    residuals: &[f64],
) {
    let sums = &mut sums[..COLUMNS];
    let mut buckets: [&[u8]; COLUMNS] = [&[]; COLUMNS];
    for j in 0..COLUMNS {
        buckets[j] = &columns[j].bucket_of_row[..residuals.len()];
    }
    for &row in rows {
        let moments = Moments::of(residuals[row as usize]);
        for j in 0..COLUMNS {
            sums[j][usize::from(buckets[j][row as usize])] += moments;
        }
    }
}
