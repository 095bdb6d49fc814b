//! Which rows training sees: all alike, or with factors correlated and combinations held out.

mod correlation;
mod factors;
mod hold_out;
mod pairs;

use rand::{Rng, RngExt};
use unbraid_core::{Error, Result};

use crate::Dataset;
use correlation::Correlations;
use hold_out::HoldOut;

pub use factors::{factor_range, find_factor};
pub use pairs::Pairs;

/// How the training distribution differs from the data set's.
#[derive(Clone, Copy, Debug)]
pub struct Shift<'a> {
    /// Pairs of factors such as `a~b, c~-d, e~*`.
    pub correlate: Option<&'a str>,
    /// The width of their correlation, on factors scaled to [0, 1].
    pub sigma: f64,
    /// Combinations such as `a=0 & b>=5, c<2`.
    pub hold_out: Option<&'a str>,
    /// Rows that are kept back to test the model on, in rising order.
    pub validation: &'a [usize],
}

/// Draws rows with replacement.
#[derive(Clone, Debug)]
pub struct Sampler {
    rows: usize,
    /// Each row's weight, and their running sum. `None` if all are equal.
    weights: Option<[Vec<f64>; 2]>,
    /// The rows of the combinations that are held out.
    held_out: Vec<usize>,
    validation: Vec<usize>,
}

impl Sampler {
    /// Computes each row's sampling weight under `shift`.
    pub fn new(data: &dyn Dataset, shift: Shift) -> Result<Self> {
        let mut sampler = Self {
            rows: data.len(),
            weights: None,
            held_out: Vec::new(),
            validation: shift.validation.to_vec(),
        };
        let correlations = shift.correlate.map(|text| Correlations::parse(text, data));
        let hold_out = shift.hold_out.map(|text| HoldOut::parse(text, data));
        let (correlations, hold_out) = (correlations.transpose()?, hold_out.transpose()?);
        if correlations.is_none() && hold_out.is_none() {
            return Ok(sampler);
        }
        let mut log_weight = |row| {
            if hold_out.as_ref().is_some_and(|rule| rule.covers(data, row)) {
                sampler.held_out.push(row);
                return f64::NEG_INFINITY;
            }
            if shift.validation.binary_search(&row).is_ok() {
                return f64::NEG_INFINITY;
            }
            let distance = correlations.as_ref().map(|pairs| pairs.distance(data, row));
            -distance.unwrap_or(0.0) / (2.0 * shift.sigma.powi(2))
        };
        let logs: Vec<f64> = (0..data.len()).map(&mut log_weight).collect();
        let top = logs.iter().copied().fold(f64::NEG_INFINITY, f64::max);
        if top == f64::NEG_INFINITY {
            return Err(Error::Setting(
                "no sample is left to train on; hold out less, and correlate only factors whose \
                 values are known"
                    .into(),
            ));
        }
        let weights: Vec<f64> = logs.iter().map(|log| (log - top).exp()).collect();
        let sums = weights.iter().scan(0.0, |sum, weight| {
            *sum += weight;
            Some(*sum)
        });
        let sums = sums.collect();
        sampler.weights = Some([weights, sums]);
        Ok(sampler)
    }

    /// Draws one row.
    pub fn draw(&self, rng: &mut impl Rng) -> usize {
        let Some([_, sums]) = &self.weights else {
            loop {
                let row = rng.random_range(0..self.rows as u64) as usize;
                if self.weight(row) > 0.0 {
                    return row;
                }
            }
        };
        // The point is in (0, total], so the first running sum to reach it never has a weight of
        // zero.
        let point = (1.0 - rng.random::<f64>()) * sums[self.rows - 1];
        sums.partition_point(|&sum| sum < point)
    }

    /// How likely `row` is, where the likeliest has 1.
    pub fn weight(&self, row: usize) -> f64 {
        match &self.weights {
            Some([weights, _]) => weights[row],
            None => self.validation.binary_search(&row).is_err().into(),
        }
    }

    /// The rows of the combinations that are held out.
    pub fn held_out(&self) -> &[usize] {
        &self.held_out
    }

    /// The rows that are kept back to test the model on.
    pub fn validation(&self) -> &[usize] {
        &self.validation
    }

    /// The effective sample size, `(Σw)² / Σw²`. `None` if all training rows are equally likely.
    pub fn effective_rows(&self) -> Option<f64> {
        let [weights, sums] = self.weights.as_ref()?;
        Some(sums[self.rows - 1].powi(2) / weights.iter().map(|w| w * w).sum::<f64>())
    }
}
