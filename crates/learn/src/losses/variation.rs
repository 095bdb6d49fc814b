//! How much a data set's images vary, in the units of a reconstruction loss.

use rand::seq::index;
use unbraid_data::Dataset;
use unbraid_kernels::Likelihood;

use crate::random::{Purpose, stream};

/// Enough to find the mean to a few percent.
const IMAGES: usize = 512;

/// The loss of the mean image less that of a perfect copy: `Σ_pixels E ψ(x) − ψ(E x)`, where the
/// loss is the Bregman divergence of ψ (Banerjee et al., 2005). It is the same for every seed.
pub(super) fn variation(likelihood: Likelihood, data: &dyn Dataset) -> f64 {
    let plogp = |p: f64| if p > 0.0 { p * p.ln() } else { 0.0 };
    let psi = |x: f64| match likelihood {
        Likelihood::Bernoulli => plogp(x) + plogp(1.0 - x),
        Likelihood::SquaredError => x * x,
        Likelihood::Gaussian(sigma) => (x / f64::from(sigma)).powi(2) / 2.0,
    };
    let count = IMAGES.min(data.len());
    let rows = index::sample(&mut stream(0, Purpose::Variation, 0), data.len(), count);
    let mut image = vec![0.0; data.form().values()];
    let (mut sums, mut total) = (vec![0.0; image.len()], 0.0);
    for row in rows {
        data.write_sample(row, &mut image);
        for (sum, &x) in sums.iter_mut().zip(&image) {
            *sum += f64::from(x);
            total += psi(x.into());
        }
    }
    let count = count as f64;
    total / count - sums.iter().map(|sum| psi(sum / count)).sum::<f64>()
}
