//! Plug-in estimates of the mutual information between binned latents and factors.

use ndarray::{Array1, Array2};

use super::varying;
use crate::definition::{Computation, Extremes, Scope};
use crate::input::Defined;
use crate::prepared::{LATENT_BINS, Labels, Prepared};
use crate::progress::Progress;
use crate::stats::{centre, entropy, ratio, tally, variance};
use crate::workspace::{Part, Workspace};

pub(crate) static COUNTING: Computation = Computation {
    name: "information scores",
    scope: Scope::EveryRow,
    extremes: Extremes::All,
    cost: |size| size.latents * (size.rows * (5.0 + 1.2 * size.factors) + 300.0 * size.classes),
};

/// All entropies are in nats, and all matrices are (latents, factors).
pub(crate) struct Information {
    pub mutual: Array2<f64>,
    pub factor_entropy: Array1<f64>,
    pub pairs: Array2<Dependence>,
    /// How many rows each bin of each latent holds.
    pub histograms: Vec<Vec<usize>>,
}

impl Part for Information {
    fn compute(cx: &Workspace) -> Defined<Self> {
        Self::count(cx.table, &cx.progress)
    }
}

impl Information {
    pub fn count(table: &Prepared, progress: &Progress) -> Defined<Self> {
        let by_latent = table.map_columns(progress, |j, z| {
            let bins = table.bins(j, z);
            let with =
                |v| Dependence::on_factor(bins.iter().map(|&bin| bin.into()), LATENT_BINS, v);
            let pairs: Vec<_> = table.factors.iter().map(with).collect();
            (pairs, tally(bins.into_iter().map(usize::from), LATENT_BINS))
        })?;
        let shape = (table.latents(), table.factors.len());
        let pairs = Array2::from_shape_fn(shape, |(j, k)| by_latent[j].0[k]);
        Ok(Self {
            mutual: pairs.mapv(|pair| pair.mutual),
            factor_entropy: table.factors.iter().map(factor_entropy).collect(),
            pairs,
            histograms: by_latent.into_iter().map(|latent| latent.1).collect(),
        })
    }

    /// Mutual information over the factor's entropy.
    pub fn normalised(&self) -> Array2<f64> {
        Array2::from_shape_fn(self.mutual.dim(), |(j, k)| {
            ratio(self.mutual[[j, k]], self.factor_entropy[k]).min(1.0)
        })
    }

    pub fn is_constant(&self, latent: usize) -> bool {
        occupied(&self.histograms[latent]) < 2
    }

    pub fn varying_latents(&self) -> Defined<Vec<usize>> {
        varying((0..self.histograms.len()).map(|j| !self.is_constant(j)))
    }
}

pub(crate) fn factor_entropy(factor: &Labels) -> f64 {
    entropy(factor.class_sizes().iter().map(|&n| n as f64))
}

/// The dependence of two discrete variables, estimated from their joint counts.
#[derive(Clone, Copy)]
pub(crate) struct Dependence {
    pub mutual: f64,
    /// The entropy of the first variable, over the rows that have both.
    pub first_entropy: f64,
    /// The mutual information that independent variables would show, if the rows are independent.
    pub bias: f64,
    /// The standard deviation of that bias.
    noise: f64,
}

impl Dependence {
    /// The dependence of `factor` and `first`, whose values are below `levels`.
    pub fn on_factor(first: impl Iterator<Item = usize>, levels: usize, factor: &Labels) -> Self {
        let pairs = first.zip(&factor.classes);
        let pairs = pairs.filter_map(|(a, &b)| Some((a, b? as usize)));
        Self::count(pairs, levels, factor.count)
    }

    pub fn count(pairs: impl Iterator<Item = (usize, usize)>, first: usize, second: usize) -> Self {
        let joint = tally(pairs.map(|(a, b)| b * first + a), first * second);
        let of_second: Vec<usize> = joint.chunks(first).map(|row| row.iter().sum()).collect();
        let of_first = |a| joint.iter().skip(a).step_by(first).sum();
        let of_first: Vec<usize> = (0..first).map(of_first).collect();
        let n = of_first.iter().sum::<usize>() as f64;

        let mut sum = 0.0;
        for (row, &n_b) in joint.chunks(first).zip(&of_second) {
            for (&n_ab, &n_a) in row.iter().zip(&of_first).filter(|cell| *cell.0 > 0) {
                // Products of counts are exact, so independence gives exactly 0.
                sum += n_ab as f64 * (n_ab as f64 * n / (n_a as f64 * n_b as f64)).ln();
            }
        }
        // Under independence, 2n times the information is about chi-squared.
        let free = |counts: &[usize]| occupied(counts).saturating_sub(1) as f64;
        let freedom = free(&of_first) * free(&of_second);
        Self {
            mutual: ratio(sum, n).max(0.0),
            first_entropy: entropy(of_first.iter().map(|&n| n as f64)),
            bias: ratio(freedom, 2.0 * n),
            noise: ratio((2.0 * freedom).sqrt(), 2.0 * n),
        }
    }

    /// Raises the bias and noise to the mean and deviation of the information in `shuffled` tables,
    /// if those are greater.
    pub fn against(self, shuffled: &[f64]) -> Self {
        Self {
            bias: self.bias.max(centre(shuffled)),
            noise: self.noise.max(variance(shuffled).sqrt()),
            ..self
        }
    }

    /// The information beyond its bias, or 0 if chance could explain it.
    pub fn excess(self) -> f64 {
        self.excess_among(1)
    }

    /// Like [`Self::excess`], with a stricter threshold because it is the best of this many
    /// `latents`.
    pub fn excess_among(self, latents: usize) -> f64 {
        // A chi-squared variable passes this bound with a chance below e^-x (Laurent and Massart,
        // 2000). Sparse tables have longer tails, so x grows faster than the logarithm of the tries.
        let x = 1.7 * (latents.max(1) as f64).ln();
        let bound = (2.0 * x).sqrt() + x * ratio(self.noise, self.bias);
        let excess = self.mutual - self.bias;
        if excess > bound.max(4.0) * self.noise {
            excess
        } else {
            0.0
        }
    }
}

fn occupied(counts: &[usize]) -> usize {
    counts.iter().filter(|&&n| n > 0).count()
}
