//! How a row of counts becomes a sample, and how the counts are found in that sample again.

use crate::Schema;

/// The last slot of a sample holds the row's total times this, 2⁻⁴⁰. A float keeps its precision
/// at any size, so the likelihood can read the total, while to a network or to PCA the slot is zero.
pub const TOTAL_UNIT: f64 = 1.0 / (1_u64 << 40) as f64;

/// The coding of a table of counts. A count `c` in a row whose counts add up to `total` becomes
/// `(ln(1 + c · typical_total / total) − mean) / scale`, with one scale for all columns.
#[derive(Clone, Debug)]
pub struct Counts {
    /// The total that every row is scaled to: the median of the training rows.
    pub typical_total: f64,
    /// Each numeric column's share of all the training counts. It is above zero.
    pub shares: Vec<f64>,
    /// The scale that the columns share.
    pub scale: f64,
    /// What a count of zero becomes in each column.
    zeros: Vec<f32>,
}

impl Counts {
    /// `None` unless the numbers of the table are counts.
    pub fn of(schema: &Schema) -> Option<Self> {
        let numbers = || schema.numbers().map(|(_, number)| number);
        Some(Self {
            typical_total: schema.typical_total?,
            shares: numbers().map(|n| n.count_share).collect::<Option<_>>()?,
            scale: numbers().next()?.scale,
            zeros: numbers().map(|n| (-n.mean / n.scale) as f32).collect(),
        })
    }

    /// The number of columns of counts, which fill the first slots of a sample.
    pub fn columns(&self) -> usize {
        self.zeros.len()
    }

    /// Writes the slots of a row's `counts`, and its total. NaN marks a missing count.
    pub fn write(&self, counts: &[f64], sample: &mut [f32]) {
        let total: f64 = counts.iter().filter(|&&count| count > 0.0).sum();
        sample[..self.columns()].copy_from_slice(&self.zeros);
        for (column, &count) in counts.iter().enumerate().filter(|(_, c)| **c != 0.0) {
            sample[column] = match count.is_nan() {
                true => f32::NAN,
                false => self.slot(column, count / total),
            };
        }
        self.write_total(total, sample);
    }

    /// Stores a row's total in its sample.
    pub fn write_total(&self, total: f64, sample: &mut [f32]) {
        sample[sample.len() - 1] = (total * TOTAL_UNIT) as f32;
    }

    /// The total of the row that a sample was made from.
    pub fn total(&self, sample: &[f32]) -> f64 {
        f64::from(sample[sample.len() - 1]) / TOTAL_UNIT
    }

    /// The slot of a column that has this share of its row's total.
    pub fn slot(&self, column: usize, share: f64) -> f32 {
        let logarithm = (share * self.typical_total).ln_1p();
        (f64::from(self.zeros[column]) + logarithm / self.scale) as f32
    }

    /// The inverse of [`Self::slot`].
    #[inline]
    pub fn share(&self, column: usize, slot: f32) -> f64 {
        match f64::from(slot) - f64::from(self.zeros[column]) {
            ..=0.0 => 0.0,
            rise => (rise * self.scale).exp_m1() / self.typical_total,
        }
    }

    /// The count that a sample holds for a column. NaN if it is missing.
    #[inline]
    pub fn count(&self, column: usize, sample: &[f32]) -> f64 {
        let share = self.share(column, sample[column]);
        if share == 0.0 {
            return 0.0;
        }
        // Single precision leaves a whole count slightly off.
        let count = share * self.total(sample);
        match (count - count.round()).abs() < 1e-4 * count {
            true => count.round(),
            false => count,
        }
    }
}
