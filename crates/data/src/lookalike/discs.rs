//! Soft discs with continuous factors, on which a small network trains in seconds.

use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

use crate::{Dataset, FactorInfo, Form, ImageShape};

/// The default side of an image. Lengths are in its pixels, whatever size is rendered.
pub(super) const SIDE: usize = 16;
const COUNT: usize = 20_000;

/// How the factors, each from 0 to 1, are drawn.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum DiscFactors {
    Independent,
    /// `x` is the mean of two independent factors, which no image can tell apart.
    Split,
    /// `x` and `radius` have the weight `exp(−(x − radius)²/2s²)`, for this `s`. At 0 they are equal.
    Tied(f64),
}

pub(super) struct Discs {
    name: &'static str,
    shape: ImageShape,
    factors: Vec<FactorInfo>,
    /// `y`, `radius`, and then `x` or its two halves.
    rows: Vec<[f64; 4]>,
}

impl Discs {
    pub fn new(name: &'static str, law: DiscFactors, height: usize, width: usize) -> Self {
        let rng = &mut ChaCha8Rng::seed_from_u64(0);
        let mut draw = || loop {
            let [y, radius, x, other]: [f64; 4] = rng.random();
            match law {
                DiscFactors::Split => break [y, radius, x, other],
                DiscFactors::Tied(0.0) => break [y, x, x, x],
                DiscFactors::Tied(s) if other >= (-(x - radius).powi(2) / (2.0 * s * s)).exp() => {}
                _ => break [y, radius, x, x],
            }
        };
        let names: &[&str] = match law {
            DiscFactors::Split => &["y", "radius", "p", "q"],
            _ => &["y", "radius", "x"],
        };
        let factor = |&name: &&str| FactorInfo::new(name, None);
        Self {
            name,
            shape: ImageShape::new(height, width, 1),
            factors: names.iter().map(factor).collect(),
            rows: (0..COUNT).map(|_| draw()).collect(),
        }
    }
}

impl Dataset for Discs {
    fn len(&self) -> usize {
        self.rows.len()
    }

    fn form(&self) -> Form {
        Form::Image(self.shape)
    }

    /// `sigmoid(2(r − distance))`, with the centre in `[4, 12]²` and `r` in `[2, 4]`.
    fn write_sample(&self, row: usize, out: &mut [f32]) {
        let [y, radius, p, q] = self.rows[row].map(|value| value as f32);
        let (x, y, r) = (4.0 + 4.0 * (p + q), 4.0 + 8.0 * y, 2.0 + 2.0 * radius);
        let place = |at: usize, pixels: usize| (at as f32 + 0.5) * SIDE as f32 / pixels as f32;
        for (i, line) in out.chunks_mut(self.shape.width).enumerate() {
            let down = place(i, self.shape.height) - y;
            for (j, pixel) in line.iter_mut().enumerate() {
                let across = place(j, self.shape.width) - x;
                let distance = (down * down + across * across).sqrt();
                *pixel = 1.0 / (1.0 + (2.0 * (distance - r)).exp());
            }
        }
    }

    fn factors(&self) -> &[FactorInfo] {
        &self.factors
    }

    fn factor_value(&self, row: usize, factor: usize) -> f64 {
        self.rows[row][factor]
    }

    fn fingerprint(&self) -> String {
        let ImageShape { height, width, .. } = self.shape;
        format!("{}-v1-{height}x{width}", self.name)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_disc_lies_where_its_factors_say() {
        for law in [
            DiscFactors::Independent,
            DiscFactors::Split,
            DiscFactors::Tied(0.0),
        ] {
            let (discs, mut image) = (Discs::new("", law, 32, 32), vec![0.0; 1024]);
            for row in 0..20 {
                discs.write_sample(row, &mut image);
                let value = |k: usize| discs.factor_value(row, k.min(discs.factors.len() - 1));
                let inside = Vec::from_iter((0..1024).filter(|&at| image[at] > 0.5));
                let centre = |place: fn(&usize) -> usize| {
                    (inside.iter().map(place).sum::<usize>() as f64 / inside.len() as f64 + 0.5)
                        / 2.0
                };
                let radius = (inside.len() as f64 / std::f64::consts::PI).sqrt() / 2.0;
                assert!((centre(|at| at / 32) - (4.0 + 8.0 * value(0))).abs() < 0.15);
                assert!((radius - (2.0 + 2.0 * value(1))).abs() < 0.1);
                assert!((centre(|at| at % 32) - (4.0 + 4.0 * (value(2) + value(3)))).abs() < 0.15);
            }
        }
    }

    #[test]
    fn a_tighter_tie_brings_two_factors_closer() {
        let laws = [
            DiscFactors::Independent,
            DiscFactors::Tied(0.4),
            DiscFactors::Tied(0.2),
            DiscFactors::Tied(0.0),
        ];
        for (law, width) in laws.into_iter().zip([f64::INFINITY, 0.4, 0.2, 1e-4]) {
            let rows = Discs::new("", law, 16, 16).rows;
            let found = rows.iter().map(|row| (row[1] - row[2]).abs()).sum::<f64>() / COUNT as f64;
            // The distance between two uniform numbers has the density 2(1 − d).
            let weight = |d: f64| (1.0 - d) * (-d * d / (2.0 * width * width)).exp();
            let grid = || (0..10_000).map(|at| f64::from(at) / 1e4);
            let expected =
                grid().map(|d| d * weight(d)).sum::<f64>() / grid().map(weight).sum::<f64>();
            assert!((found - expected).abs() < 0.005, "{found}, not {expected}");
        }
    }
}
