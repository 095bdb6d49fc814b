//! Rescales columns whose unit or offset is so extreme that a classifier could not use them.

use ndarray::{Array2, ArrayView1, ArrayView2};

use crate::stats::{Scale, quantile};

/// Linear classifiers work as their references intend on columns whose deviation is in this range.
pub(crate) const USUAL_DEVIATIONS: std::ops::Range<f64> = 1e-6..1e4;
/// They also need the column's mean to be within this many deviations of zero.
const USUAL_OFFSET: f64 = 100.0;

/// Centres and scales a column in `f64`, so that trees can read it as `f32`.
#[derive(Clone, Copy)]
pub(crate) struct Narrowing {
    centre: f64,
    unit: f64,
}

impl Narrowing {
    /// Centres on the median, and scales by the median nonzero distance from it. Both ignore
    /// outliers.
    pub fn of(column: ArrayView1<f64>) -> Self {
        let centre = quantile(&mut column.to_vec(), 0.5);
        let distances = column.iter().map(|z| (z - centre).abs());
        let mut distances = Vec::from_iter(distances.filter(|&distance| distance > 0.0));
        let unit = match distances.is_empty() {
            true => 1.0,
            false => quantile(&mut distances, 0.5),
        };
        Self { centre, unit }
    }

    pub fn apply(self, z: f64) -> f32 {
        let largest = f64::from(f32::MAX);
        ((z - self.centre) / self.unit).clamp(-largest, largest) as f32
    }
}

/// Rescales extreme columns, for the scores that are defined on unscaled codes. A column of `codes`
/// is left alone unless its unit or offset in `reference` is so unusual that a classifier would
/// take it for a constant.
pub(crate) fn in_usual_units(reference: ArrayView2<f64>, codes: ArrayView2<f64>) -> Array2<f64> {
    let mut usual = codes.to_owned();
    for (mut column, reference) in usual.columns_mut().into_iter().zip(reference.columns()) {
        let scale = Scale::of(&reference.to_vec());
        if scale.deviation == 0.0 {
            continue;
        } else if !USUAL_DEVIATIONS.contains(&scale.deviation) {
            column.mapv_inplace(|z| scale.standardise(z));
        } else if scale.mean.abs() > USUAL_OFFSET * scale.deviation {
            column -= scale.mean;
        }
    }
    usual
}
