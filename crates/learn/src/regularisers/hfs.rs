//! Hausdorff factorised support (Roth et al., 2023): every combination of two latents' values
//! should lie near some sample, however likely or unlikely it is.

use ndarray::{Array2, Axis};
use rand::seq::index;
use rayon::prelude::*;
use unbraid_core::settings::Key;
use unbraid_kernels::{Isa, farthest_corner};

use super::batch::{Batch, Part, Slope, Term};
use super::regulariser::{AutoWeight, Regulariser, RegulariserInfo};
use crate::engine::{Inputs, Values, to_f64};
#[cfg(feature = "gpu")]
use crate::engine::{LazyScalar, gpu, is_on_cpu};
use crate::networks::LATENTS;
use crate::random::{Purpose, stream};

/// From the first step on, the term would keep latents collapsed, and so hide factors.
const WEIGHT: Key = Key::auto_weight(
    "hfs.weight",
    "0@10%..1@30%",
    "weight of the Hausdorff distance, γ",
);
const PAIRS: Key = Key::integer(
    "hfs.pairs",
    Some(25),
    [1, 1 << 20],
    "pairs of latents drawn in a step",
);

pub(super) const INFO: RegulariserInfo = RegulariserInfo {
    auto: Some(AutoWeight {
        per_nat: 0.0025,
        logged: "hfs_weight",
    }),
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
                latents: config.settings.count(LATENTS),
                seed: config.seed,
            })
        },
    )
};

struct FactorisedSupport {
    pairs: usize,
    latents: usize,
    seed: u64,
}

impl Regulariser for FactorisedSupport {
    fn draw(&self, step: u64, inputs: &mut Inputs) {
        let all = Vec::from_iter(
            (0..self.latents).flat_map(|l| (0..l).map(move |k| [k as f32, l as f32])),
        );
        let rng = &mut stream(self.seed, Purpose::LatentPairs, step);
        let drawn = index::sample(rng, all.len(), self.pairs.min(all.len()));
        inputs.values(
            PAIRS.name,
            [drawn.len(), 2],
            drawn.iter().flat_map(|at| all[at]),
        );
    }

    fn evaluate(&self, batch: &Batch) -> Term {
        let (mean, pairs) = (&batch.tensors.mean, batch.step.matrix(PAIRS.name));
        let term = |value, variance, gradient| Term {
            value,
            // Shrinking all the means also lowers the term, so their variance is logged to reveal that.
            details: vec![("latent_variance", variance)],
            gradients: vec![(Part::Mean, gradient)],
        };
        #[cfg(feature = "gpu")]
        if !is_on_cpu(mean) {
            let (runs, device) = (batch.step.runs.0, batch.step.device());
            let found = unbraid_gpu::hausdorff(
                &gpu::buffer(mean),
                &gpu::buffer(&pairs),
                self.latents,
                runs,
            );
            let [value, variance] = [found.value, found.variance]
                .map(|values| LazyScalar::of(&gpu::tensor(values, [runs], &device)));
            return term(
                value,
                variance,
                Slope::Tensor(gpu::tensor(found.gradient, mean.dims(), &device)),
            );
        }
        let (mean, pairs) = (to_f64(mean), Values::of(&pairs));
        let pairs = Vec::from_iter(
            pairs
                .as_chunks()
                .0
                .iter()
                .map(|pair: &[f32; 2]| pair.map(|k| k as usize)),
        );
        let (value, gradient) = hfs(batch.isa, &mean, &pairs);
        let variance = mean.var_axis(Axis(0), 0.0).sum() / self.latents as f64;
        term(value.into(), variance.into(), Slope::Array(gradient))
    }

    fn stays_on_gpu(&self, _: usize) -> bool {
        true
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
