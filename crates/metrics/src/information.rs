//! Counted mutual information between binned latents and factors.

use ndarray::{Array2, Axis};

use crate::Codes;
use crate::bins::{LATENT_BINS, bin};

pub(crate) struct Information {
    /// In nats; (latents, factors).
    pub mutual: Array2<f64>,
    pub entropy: Vec<f64>,
}

impl Information {
    pub fn count(codes: Codes, factors: &[Vec<Option<usize>>]) -> Self {
        let (rows, latents) = codes.dim();
        let mut mutual = Array2::zeros((latents, factors.len()));
        let mut entropies = vec![0.0; factors.len()];
        for j in 0..latents {
            let column: Vec<f64> = (0..rows).map(|i| codes.get(i, j)).collect();
            let bins = bin(&column, LATENT_BINS);
            for (k, classes) in factors.iter().enumerate() {
                let count = classes.iter().flatten().max().map_or(0, |last| last + 1);
                let mut joint = Array2::<f64>::zeros((LATENT_BINS, count));
                for (&bin, class) in bins.iter().zip(classes) {
                    if let Some(class) = class {
                        joint[[bin.into(), *class]] += 1.0;
                    }
                }
                entropies[k] = entropy(&joint.sum_axis(Axis(0)));
                let latent = entropy(&joint.sum_axis(Axis(1)));
                mutual[[j, k]] = (latent + entropies[k] - entropy(&joint)).max(0.0);
            }
        }
        Self {
            mutual,
            entropy: entropies,
        }
    }
}

fn entropy<'a>(counts: impl IntoIterator<Item = &'a f64> + Copy) -> f64 {
    let total: f64 = counts.into_iter().sum();
    let shares = counts.into_iter().filter(|&&n| n > 0.0).map(|n| n / total);
    shares.map(|p| -p * p.ln()).sum()
}
