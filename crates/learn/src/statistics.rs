//! Means over the training data, which centre a model's inputs and weigh its loss.

use rand::seq::index;
use unbraid_data::Dataset;

use crate::random::{Purpose, stream};

/// The number of samples to average, which is enough to find a mean to a few percent.
const SAMPLES: usize = 512;

/// The samples that a model may take its statistics from.
#[derive(Clone, Copy)]
pub struct TrainingSamples<'a> {
    pub(crate) data: &'a dyn Dataset,
    pub(crate) rows: &'a [usize],
}

/// For each value of a sample, the mean of `f` of it where it is not missing. The result does not
/// depend on the run's seed.
pub(crate) fn mean(
    TrainingSamples { data, rows }: TrainingSamples,
    f: impl Fn(f64) -> f64,
) -> Vec<f64> {
    let rng = &mut stream(0, Purpose::Variation, 0);
    let mut sample = vec![0.0; data.form().values()];
    let mut sums = vec![(0.0, 0); sample.len()];
    for at in index::sample(rng, rows.len(), SAMPLES.min(rows.len())) {
        data.write_sample(rows[at], &mut sample);
        for ((sum, count), &x) in sums.iter_mut().zip(&sample).filter(|(_, x)| !x.is_nan()) {
            *sum += f(x.into());
            *count += 1;
        }
    }
    let mean = |&(sum, count): &(f64, u32)| sum / f64::from(count.max(1));
    sums.iter().map(mean).collect()
}

/// `E ψ(x) − ψ(E x)` for each value. Where a loss is the Bregman divergence of ψ, this is the loss
/// of the mean sample minus that of a perfect reconstruction (Banerjee et al., 2005).
pub(crate) fn jensen_gaps(data: TrainingSamples, psi: impl Fn(f64) -> f64) -> Vec<f64> {
    let pairs = mean(data, &psi).into_iter().zip(mean(data, |x| x));
    pairs.map(|(of_all, mean)| of_all - psi(mean)).collect()
}

/// The ψ of a cross-entropy.
pub(crate) fn p_ln_p(p: f64) -> f64 {
    if p > 0.0 { p * p.ln() } else { 0.0 }
}
