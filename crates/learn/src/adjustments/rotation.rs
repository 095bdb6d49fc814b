//! Rotates a pair of latents onto the factors that they mix.
//!
//! Two equally strong factors can settle at 45° to their latents, where the gradient of the total
//! correlation vanishes. A rotation keeps the pair's joint entropy, so the angle at which the two
//! marginal entropies are least is the one with the least total correlation, as in the independent
//! component analysis of Learned-Miller and Fisher (2003).

use std::f32::consts::FRAC_PI_2;

use ndarray::{Array2, ArrayView1, Axis};
use rand::{Rng, RngExt};
use rand_distr::StandardNormal;
use rayon::prelude::*;
use unbraid_core::settings::Key;

use super::latents::Latents;

pub(crate) const ROTATE_AT: Key = Key::times(
    "rotate_at",
    "when to rotate the pair of latents that mixes two factors most, such as 10%,30%",
);

/// The standard deviation of the noise on the standardised means. Without it, a factor with a few
/// distinct values would have an entropy of minus infinity.
const BLUR: f32 = 0.1;

/// Latents whose means have a smaller standard deviation carry too little to be rotated.
const LEAST_DEVIATION: f32 = 0.4;

/// Latents that correlate more than this repeat one factor, which no rotation should merge.
const MOST_CORRELATION: f32 = 0.6;

/// The angles that are tried in a quarter turn.
const ANGLES: i32 = 18;

/// A rotation must lower the sum of the entropies by so many nats, which sampling error does not.
const LEAST_GAIN: f32 = 0.03;

/// Only so many latents, those that vary most, are tried in pairs.
const MOST_LATENTS: usize = 32;

#[derive(Clone, Copy, Debug)]
struct Rotation {
    pair: [usize; 2],
    angle: f32,
    /// The fall in the sum of the two latents' entropies, in nats.
    gain: f32,
}

/// Applies the best rotation of two latents after the first `named`, if one is good enough. The
/// decoder absorbs its inverse, so that the means decode as before.
pub(super) fn rotate(model: &mut impl Latents, named: usize, rng: &mut impl Rng) {
    let means = model.means();
    let deviations = means.std_axis(Axis(0), 0.0);
    let Some(Rotation {
        pair: [i, j],
        angle,
        ..
    }) = best_rotation(&means, named, rng)
    else {
        return;
    };
    // The rotation is that of the standardised latents, which then get their scales back.
    let ((sin, cos), ratio) = (angle.sin_cos(), deviations[i] / deviations[j]);
    let forth = |u: f32, v: f32| (cos * u + sin * ratio * v, cos * v - sin / ratio * u);
    let back = |u: f32, v: f32| (cos * u + sin / ratio * v, cos * v - sin * ratio * u);
    model.code_layers().edit(|mut weights| {
        for mut row in weights
            .head
            .rows_mut()
            .into_iter()
            .chain([weights.head_bias.view_mut()])
        {
            (row[i], row[j]) = forth(row[i], row[j]);
        }
        for mut column in weights.first.columns_mut() {
            (column[i], column[j]) = back(column[i], column[j]);
        }
    });
}

fn best_rotation(means: &Array2<f32>, named: usize, rng: &mut impl Rng) -> Option<Rotation> {
    let deviations = means.std_axis(Axis(0), 0.0);
    let mut active =
        Vec::from_iter((named..means.ncols()).filter(|&j| deviations[j] > LEAST_DEVIATION));
    active.sort_by(|&i, &j| deviations[j].total_cmp(&deviations[i]));
    active.truncate(MOST_LATENTS);

    let mut blurred = (means - means.mean_axis(Axis(0))?) / &deviations;
    blurred.mapv_inplace(|y| y + BLUR * rng.sample::<f32, _>(StandardNormal));
    let pairs = Vec::from_iter((0..active.len()).flat_map(|b| (0..b).map(move |a| [a, b])));
    let best_of = |&[a, b]: &[usize; 2]| {
        let pair = [active[a], active[b]];
        let [u, v] = pair.map(|j| blurred.column(j));
        if (u.dot(&v) / u.len() as f32).abs() >= MOST_CORRELATION {
            return None;
        }
        let now = summed_entropy(u, v, 0.0);
        let rotation = |step: i32| {
            let angle = FRAC_PI_2 * step as f32 / ANGLES as f32;
            Rotation {
                pair,
                angle,
                gain: now - summed_entropy(u, v, angle),
            }
        };
        best((-ANGLES / 2..ANGLES / 2).map(rotation))
    };
    best(pairs.par_iter().filter_map(best_of).collect::<Vec<_>>())
}

fn best(rotations: impl IntoIterator<Item = Rotation>) -> Option<Rotation> {
    let good = rotations.into_iter().filter(|each| each.gain > LEAST_GAIN);
    good.max_by(|a, b| a.gain.total_cmp(&b.gain))
}

/// The sum of the entropies of `u` and `v` after a rotation by `angle`, up to a constant.
fn summed_entropy(u: ArrayView1<f32>, v: ArrayView1<f32>, angle: f32) -> f32 {
    let (sin, cos) = angle.sin_cos();
    let along = |a: f32, b: f32| entropy(u.iter().zip(v).map(|(u, v)| a * u + b * v).collect());
    along(cos, sin) + along(-sin, cos)
}

/// Vasicek's estimate, up to a constant: the mean logarithm of the distance between values that are
/// √n ranks apart.
fn entropy(mut values: Vec<f32>) -> f32 {
    values.sort_unstable_by(f32::total_cmp);
    let spacings = values.iter().zip(&values[values.len().isqrt()..]);
    let count = spacings.len() as f32;
    spacings
        .map(|(low, high)| (high - low + 1e-9).ln())
        .sum::<f32>()
        / count
}
