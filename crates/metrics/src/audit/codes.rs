//! The synthetic codes. Each builds latents `z` from factors `v`.

use std::f64::consts::TAU;

use ndarray::{Array2, Axis, array, concatenate, s};
use rand::RngExt;
use rand_distr::StandardNormal;

use super::factors::Base;
use crate::random::Stream;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Code {
    Identity,
    /// Each factor is mixed with uniform noise, which has this weight.
    Noise(f64),
    /// Each factor is mixed with another factor, which has this weight.
    Rotation(f64),
    /// Carbonneau's tangent, with `a` = 1000 to this power.
    Warp(f64),
    /// Each latent is repeated this many times.
    Copies(usize),
    /// Each of this many latents follows one stretch of its factor's range.
    Pieces(usize),
    /// There are this many more latents, which copy factors that have no labels.
    Hidden(usize),
    /// There are this many more latents of faint noise.
    Dead(usize),
    /// The first row is set to this value.
    Outlier(f64),
    Collapsed,
    Angle,
    Power,
    FirstOnly,
    CoinFlips,
    NearEqual,
    RareMixture,
    MixedExtras,
}

impl Code {
    /// Why this code would not have its stated properties on these factors, or `None` if it would.
    pub fn obstacle(self, base: &Base) -> Option<&'static str> {
        use Code::*;
        let is_binary = || base.even.iter().all(|&v| v == 0.0 || v == 1.0);
        match self {
            Rotation(_) | CoinFlips | RareMixture | MixedExtras | Collapsed | FirstOnly
                if base.partners.is_none() =>
            {
                Some(
                    "one of the factors is nearly a function of each other one, so mixing or losing it means little",
                )
            }
            Warp(_) | Power | Pieces(_) | Angle if is_binary() => {
                Some("the factors are all binary, so there is nothing to warp or split")
            }
            _ => None,
        }
    }

    pub fn of(self, base: &Base, rng: &mut Stream) -> Array2<f64> {
        let (v, even, (rows, count)) = (&base.copies, &base.even, base.even.dim());
        let mut uniform =
            |width| Array2::from_shape_simple_fn((rows, width), || rng.random::<f64>());
        let partner = || even.select(Axis(1), base.partners.as_ref().expect("only then offered"));
        let centred = |v: &Array2<f64>| 2.0 * v - 1.0;
        // Every second factor, with its partner.
        let pairs = |z: Array2<f64>| z.slice_move(s![.., ..;2]);
        match self {
            Self::Identity => v.clone(),
            Self::Noise(weight) => (1.0 - weight) * v + weight * uniform(count),
            Self::Rotation(weight) => (1.0 - weight) * even + weight * partner(),
            Self::Warp(power) => {
                let a = 1000_f64.powf(power);
                v.mapv(|v| 0.5 + (2.0 * (a / 2.0).atan() * (v - 0.5)).tan() / a)
            }
            Self::Copies(times) => beside(&vec![v.clone(); times]),
            Self::Pieces(pieces) => {
                let piece = |p: usize| v.mapv(|v| (pieces as f64 * v - p as f64).clamp(0.0, 1.0));
                beside(&Vec::from_iter((0..pieces).map(piece)))
            }
            Self::Hidden(more) => beside(&[v.clone(), (10.0 * uniform(more)).floor() / 9.0]),
            Self::Dead(more) => {
                let faint = || 0.01 * rng.sample::<f64, _>(StandardNormal);
                beside(&[v.clone(), Array2::from_shape_simple_fn((rows, more), faint)])
            }
            Self::Collapsed => beside(&[v.clone(), 0.001 * (even + partner())]),
            Self::Outlier(value) => {
                let mut z = v.clone();
                z.row_mut(0).fill(value);
                z
            }
            Self::Angle => {
                let mut angles = TAU * v;
                for (mut angle, factor) in angles.columns_mut().into_iter().zip(&base.factors) {
                    // Use three quarters of the circle, so that the first class and the last do not
                    // coincide.
                    if factor.kind != crate::FactorKind::Continuous {
                        angle *= 0.75;
                    }
                }
                beside(&[angles.cos(), angles.sin()])
            }
            Self::Power => centred(v).powi(15),
            Self::FirstOnly => beside(&[v.slice(s![.., ..1]).to_owned(), uniform(count - 1)]),
            Self::CoinFlips => {
                let heads = uniform(count).round();
                &heads * even + (1.0 - &heads) * partner()
            }
            Self::NearEqual => {
                v.dot(&array![[0.5, 0.4, 0.5], [0.4, 0.5, 0.5], [0.4, 0.4, 0.6]].t())
            }
            Self::RareMixture => {
                let mixture = centred(even).powi(25) + centred(&partner()).powi(25);
                beside(&[centred(v), pairs(mixture)])
            }
            Self::MixedExtras => {
                beside(&[v.clone(), pairs(even + partner()), pairs(even - partner())])
            }
        }
    }
}

fn beside(parts: &[Array2<f64>]) -> Array2<f64> {
    let views = Vec::from_iter(parts.iter().map(|part| part.view()));
    concatenate(Axis(1), &views).expect("the same rows")
}
