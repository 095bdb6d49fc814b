//! Hausdorff factorised support (Roth et al., 2023): every combination of two latents' values
//! should lie near some sample, however likely or unlikely it is.

use ndarray::{Array2, Axis};
use rand::seq::index;
use rayon::prelude::*;
use unbraid_core::settings::Key;
use unbraid_kernels::{Isa, farthest_corner};

use super::batch::{Batch, GradientAt, Term};
use super::regulariser::{Regulariser, RegulariserInfo};
use crate::networks::LATENTS;
use crate::random::{Purpose, stream};

const WEIGHT: Key = Key::weight("hfs.weight", 0.1, "weight of the Hausdorff distance, γ");
const PAIRS: Key = Key::integer(
    "hfs.pairs",
    Some(25),
    [1, 1 << 20],
    "pairs of latents drawn in a step",
);

pub(super) const INFO: RegulariserInfo = RegulariserInfo {
    check: |settings| match settings.count(LATENTS) {
        1 => Err("hfs compares pairs of latents, so 'latents' must be 2 or more".into()),
        _ => Ok(()),
    },
    ..RegulariserInfo::new(
        "hfs",
        "a code whose support is a product, even if factors correlate (Roth et al., 2023)",
        &[WEIGHT, PAIRS],
        "hfs_gradient_ratio",
        |config| {
            Box::new(FactorisedSupport {
                pairs: config.settings.count(PAIRS),
            })
        },
    )
};

struct FactorisedSupport {
    pairs: usize,
}

impl Regulariser for FactorisedSupport {
    fn evaluate(&self, batch: &Batch) -> Term {
        let latents = batch.mean.ncols();
        let all: Vec<[usize; 2]> = (0..latents)
            .flat_map(|l| (0..l).map(move |k| [k, l]))
            .collect();
        let rng = &mut stream(batch.seed, Purpose::LatentPairs, batch.step);
        let drawn = index::sample(rng, all.len(), self.pairs.min(all.len()));
        let pairs: Vec<_> = drawn.iter().map(|at| all[at]).collect();
        let (value, gradient) = hfs(batch.isa, &batch.mean, &pairs);
        // Shrinking all the means also lowers the term, so their variance is logged to reveal that.
        let variance = batch.mean.var_axis(Axis(0), 0.0).sum() / latents as f64;
        Term {
            value,
            details: vec![("latent_variance", variance)],
            gradients: vec![GradientAt::Mean(gradient)],
        }
    }
}

/// `Σ_(k,l) max_ij min_m (μ_ik − μ_mk)² + (μ_jl − μ_ml)²`, and its gradient, which is zero except
/// in the rows that attain each pair's maximum and minimum.
pub fn hfs(isa: Isa, mu: &Array2<f64>, pairs: &[[usize; 2]]) -> (f64, Array2<f64>) {
    let column = |k: usize| Vec::from_iter(mu.column(k).iter().map(|&x| x as f32));
    let search = |&[k, l]: &[usize; 2]| farthest_corner(isa, &column(k), &column(l));
    let winners: Vec<[usize; 3]> = pairs.par_iter().map(search).collect();
    let (mut value, mut gradient) = (0.0, Array2::zeros(mu.dim()));
    for (&[k, l], [i, j, m]) in pairs.iter().zip(winners) {
        for (corner, latent) in [(i, k), (j, l)] {
            let difference = mu[(corner, latent)] - mu[(m, latent)];
            value += difference * difference;
            gradient[(corner, latent)] += 2.0 * difference;
            gradient[(m, latent)] -= 2.0 * difference;
        }
    }
    (value, gradient)
}
