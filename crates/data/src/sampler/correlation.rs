//! Correlated factors (Träuble et al., 2021): rows are likelier the closer two factors are.

use unbraid_core::{Error, Result};

use super::factors::{factor_range, find_factor};
use crate::Dataset;

const SETTING: &str = "correlate";

/// A factor, scaled so that it is 0 at `range[0]` and 1 at `range[1]`.
#[derive(Clone, Copy)]
struct Scaled {
    factor: usize,
    range: [f64; 2],
}

pub(super) struct Correlations(Vec<[Scaled; 2]>);

impl Correlations {
    /// `a~b` correlates, `a~-b` anticorrelates, and `a~*` pairs `a` with every other factor.
    pub fn parse(text: &str, data: &dyn Dataset) -> Result<Self> {
        let scaled = |factor| Scaled {
            factor,
            range: factor_range(data, factor),
        };
        let mut pairs = Vec::new();
        for pair in text.split(',') {
            let Some((left, right)) = pair.split_once('~') else {
                return Err(Error::Setting(format!(
                    "'{SETTING}' takes pairs of factors such as shape~scale, shape~-scale or \
                     shape~*, not '{}'",
                    pair.trim()
                )));
            };
            let left = find_factor(data, left, SETTING)?;
            let reversed = right.trim().strip_prefix('-');
            let others = match reversed.unwrap_or(right).trim() {
                "*" => (0..data.factors().len()).filter(|&k| k != left).collect(),
                name => vec![find_factor(data, name, SETTING)?],
            };
            if others.iter().all(|&other| other == left) {
                let pair = pair.trim();
                return Err(Error::Setting(format!(
                    "'{SETTING}' needs two different factors in '{pair}'"
                )));
            }
            for mut other in others.into_iter().map(scaled) {
                if reversed.is_some() {
                    other.range.reverse();
                }
                pairs.push([scaled(left), other]);
            }
        }
        Ok(Self(pairs))
    }

    /// `Σ (c_a − c_b)²`, which is infinite if a value is missing.
    pub fn distance(&self, data: &dyn Dataset, row: usize) -> f64 {
        let c = |Scaled { factor, range }: Scaled| {
            (data.factor_level(row, factor) - range[0]) / (range[1] - range[0])
        };
        let sum: f64 = self.0.iter().map(|&[a, b]| (c(a) - c(b)).powi(2)).sum();
        if sum.is_nan() { f64::INFINITY } else { sum }
    }
}
