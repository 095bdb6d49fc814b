//! Standardises the numbers of a row.

use crate::{Number, Schema};

/// The means and scales of a schema's numeric columns, laid out so that a row's loop vectorises.
#[derive(Clone)]
pub struct Scaling {
    means: Vec<f64>,
    scales: Vec<f64>,
    /// The columns that have a sentinel, each with its place among the numbers.
    pub(super) flagged: Vec<(usize, Number)>,
}

impl Scaling {
    /// The scaling of the numeric columns of `schema`.
    pub fn of(schema: &Schema) -> Self {
        let numbers = || schema.numbers().map(|(_, number)| number);
        let flagged = numbers()
            .enumerate()
            .filter(|(_, number)| number.sentinel.is_some());
        Self {
            means: numbers().map(|number| number.mean).collect(),
            scales: numbers().map(|number| number.scale).collect(),
            flagged: flagged.map(|(slot, &number)| (slot, number)).collect(),
        }
    }

    pub(super) fn len(&self) -> usize {
        self.means.len()
    }

    /// Writes the standardised `values` to the start of `out`. A sentinel becomes NaN.
    pub fn write<T: Copy + Into<f64>>(&self, values: &[T], out: &mut [f32]) {
        let columns = self.means.iter().zip(&self.scales);
        for ((out, &value), (mean, scale)) in out.iter_mut().zip(values).zip(columns) {
            let value = ((value.into() - mean) / scale) as f32;
            // Every NaN gets the same bits, so that the fingerprint does not depend on the file's
            // NaNs.
            *out = if value.is_nan() { f32::NAN } else { value };
        }
        for (slot, number) in &self.flagged {
            if number.is_sentinel(values[*slot].into()) {
                out[*slot] = f32::NAN;
            }
        }
    }
}
