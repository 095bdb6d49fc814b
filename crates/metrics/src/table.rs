//! Codes and factors in the form that metrics read.

use crate::bins::{FACTOR_BINS, bin};
use crate::{Factor, FactorKind};

/// The class of each row, if it has one.
pub(crate) fn classes(factor: &Factor) -> Vec<Option<usize>> {
    let mut values = factor.values.clone();
    if factor.kind == FactorKind::Continuous {
        for (value, bin) in values.iter_mut().zip(bin(&factor.values, FACTOR_BINS)) {
            *value = if value.is_nan() { f64::NAN } else { bin.into() };
        }
    }
    let mut levels: Vec<f64> = values.iter().copied().filter(|v| !v.is_nan()).collect();
    levels.sort_by(f64::total_cmp);
    levels.dedup();
    values
        .iter()
        .map(|v| (!v.is_nan()).then(|| levels.partition_point(|level| level < v)))
        .collect()
}
