//! What the probes see: the standardised latents for the linear one, and radial basis functions for
//! the nonlinear one.

use ndarray::parallel::prelude::*;
use ndarray::{Array2, ArrayView2, Axis, s};

use super::plan::Round;
use super::probe::side_by_side;
use crate::prepared::Prepared;
use crate::stats::{Scale, ratio};

/// Latents that are read at once.
const BLOCK: usize = 32;

/// The principal components that the nonlinear probe sees.
const COMPONENTS: usize = 16;

/// How many narrow bumps cover the linear probe's predictions, and their inverse squared width.
/// They straighten what the code holds in a bent form.
const NARROW: (usize, f32) = (64, 2.0);
/// Likewise for the wide bumps, which cover the principal components too. They find what depends on
/// several directions at once.
const WIDE: (usize, f32) = (160, 0.25);

/// The predictions are magnified by this much, so that the penalty falls mostly on the bumps.
const MAGNIFIED: f32 = 4.0;

/// Every latent of these rows, with mean 0 and variance 1. A constant one is 0.
pub(super) fn standardised(table: &Prepared, rows: &[usize]) -> Array2<f32> {
    let mut codes = Array2::zeros((rows.len(), table.latents()));
    let blocks = codes.axis_chunks_iter_mut(Axis(1), BLOCK).into_par_iter();
    blocks.enumerate().for_each(|(block, mut out)| {
        let latents = Vec::from_iter((block * BLOCK..).take(out.ncols()));
        let raw = table.matrix(rows, &latents);
        let scales = raw.map_axis(Axis(0), |latent| Scale::of(&latent.to_vec()));
        for (mut out, row) in out.rows_mut().into_iter().zip(raw.rows()) {
            for ((out, &z), scale) in out.iter_mut().zip(row).zip(&scales) {
                *out = scale.standardise(z) as f32;
            }
        }
    });
    codes
}

/// The standardised `codes` on the first of these principal axes.
pub(super) fn leading(codes: ArrayView2<f32>, axes: &Array2<f64>) -> Array2<f32> {
    projected(codes, axes.slice(s![.., ..axes.ncols().min(COMPONENTS)]))
}

/// The features of one factor's nonlinear probe in one round, whose linear probe has `weights`.
pub(super) fn nonlinear(
    codes: ArrayView2<f32>,
    leading: &Array2<f32>,
    weights: ArrayView2<f64>,
    round: &Round,
) -> Array2<f32> {
    let predicted = projected(codes, weights);
    let both = side_by_side(&[predicted.clone(), leading.clone()]);
    let parts = [
        &predicted * MAGNIFIED,
        bumps(&predicted, NARROW, round),
        bumps(&both, WIDE, round),
    ];
    // The probe copies whole rows, which is slow unless each is contiguous.
    side_by_side(&parts).as_standard_layout().into_owned()
}

/// The centred `codes` times `weights`, scaled to a total variance of 1.
fn projected(codes: ArrayView2<f32>, weights: ArrayView2<f64>) -> Array2<f32> {
    let size = weights.pow2().sum().sqrt();
    let points = codes.dot(&weights.mapv(|weight| ratio(weight, size) as f32));
    let squares: f64 = points.iter().map(|&x| f64::from(x).powi(2)).sum();
    let deviation = (squares / points.nrows() as f64).sqrt();
    points.mapv(|x| ratio(x.into(), deviation) as f32)
}

/// A Gaussian bump around each of some evenly spaced training rows: `[rows, bumps]`.
fn bumps(points: &Array2<f32>, (count, sharpness): (usize, f32), round: &Round) -> Array2<f32> {
    // Few rows support few bumps.
    let step = round.train.len().div_ceil(count).max(4);
    let rows = Vec::from_iter(round.train.iter().copied().step_by(step));
    let centres = points.select(Axis(0), &rows);
    let norms = points.pow2().sum_axis(Axis(1));
    let centre_norms = norms.select(Axis(0), &rows);
    let mut bumps = points.dot(&centres.t());
    for (mut row, norm) in bumps.rows_mut().into_iter().zip(&norms) {
        row.zip_mut_with(&centre_norms, |product, other| {
            // The cap avoids subnormal numbers, which are slow.
            let exponent = sharpness * (norm + other - 2.0 * *product);
            *product = (-exponent.clamp(0.0, 30.0)).exp();
        });
    }
    bumps
}
