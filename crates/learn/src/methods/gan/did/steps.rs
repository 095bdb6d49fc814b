//! The steps along single axes, whose effects on an image are compared.

use ndarray::{Array2, Axis, concatenate};
use rand::seq::index;
use rand::{Rng, RngExt};
use unbraid_core::settings::Settings;

use super::keys::{AMONG, DELTA, SIGN};
use crate::networks::LATENTS;

pub(super) struct Steps {
    delta: f32,
    is_signed: bool,
    /// Steps are taken only along this many of the first axes.
    pub axes: usize,
}

impl Steps {
    pub fn new(settings: &Settings) -> Self {
        let latents = settings.count(LATENTS);
        Self {
            delta: settings.number(DELTA) as f32,
            is_signed: settings.choice(SIGN) == "random",
            axes: (settings.optional_integer(AMONG)).map_or(latents, |m| latents.min(m as usize)),
        }
    }

    /// Chooses `k` axes for each of `batch` codes, as `k` blocks of `batch` entries. No code gets
    /// an axis twice.
    pub fn choose(&self, batch: usize, k: usize, rng: &mut impl Rng) -> Vec<usize> {
        let chosen = Vec::from_iter((0..batch).map(|_| index::sample(rng, self.axes, k)));
        (0..k * batch)
            .map(|at| chosen[at % batch].index(at / batch))
            .collect()
    }

    /// The `codes`, and then blocks of them with each moved along its axis.
    ///
    /// A step of random sign turns back if it would leave `[−1, 1]`. A positive one may leave it.
    pub fn take(&self, codes: Array2<f32>, axes: &[usize], rng: &mut impl Rng) -> Array2<f32> {
        let batch = codes.nrows();
        let blocks = vec![codes.view(); 1 + axes.len() / batch];
        let mut all = concatenate(Axis(0), &blocks).expect("equal blocks");
        for (at, &axis) in axes.iter().enumerate() {
            let c = &mut all[[batch + at, axis]];
            let step = if self.is_signed && rng.random() {
                -self.delta
            } else {
                self.delta
            };
            *c += if self.is_signed && (*c + step).abs() > 1.0 {
                -step
            } else {
                step
            };
        }
        all
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::random::{Purpose, stream, uniform};

    #[test]
    fn each_code_steps_once_along_distinct_axes() {
        for is_signed in [true, false] {
            let (delta, rng) = (0.6, &mut stream(0, Purpose::Prior, 0));
            let steps = Steps {
                delta,
                is_signed,
                axes: 3,
            };
            let (codes, axes) = (uniform(50, 4, rng), steps.choose(50, 2, rng));
            let all = steps.take(codes.clone(), &axes, rng);
            assert!((0..50).all(|row| axes[row] != axes[50 + row]));
            assert_eq!(axes.iter().max(), Some(&2));
            let mut backward = 0;
            for (at, &axis) in axes.iter().enumerate() {
                let step = &all.row(50 + at) - &codes.row(at % 50);
                assert!((step[axis].abs() - delta).abs() < 1e-6 && step.sum() == step[axis]);
                backward += usize::from(step[axis] < 0.0);
            }
            assert_eq!(all.iter().all(|c| c.abs() <= 1.0), is_signed);
            assert!(if is_signed {
                (30..70).contains(&backward)
            } else {
                backward == 0
            });
        }
    }
}
