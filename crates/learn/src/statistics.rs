//! Means over the training data, which centre a model's inputs and weigh its loss.

use rand::seq::index;
use unbraid_data::Dataset;
use unbraid_kernels::Buffer;

use crate::random::{Purpose, stream};

/// The number of samples to average, which is enough to find a mean to a few percent.
const SAMPLES: usize = 512;

/// The samples that a model may take its statistics from.
#[derive(Clone, Copy)]
pub struct TrainingSamples<'a> {
    pub(crate) data: &'a dyn Dataset,
    pub(crate) rows: &'a [usize],
    /// What is made of each sample before its statistics are taken.
    pub(crate) map: Option<&'a SampleMap<'a>>,
}

type SampleMap<'a> = dyn Fn(&[f32]) -> Buffer + Sync + 'a;

impl<'a> TrainingSamples<'a> {
    /// What `map` makes of each of the samples.
    pub(crate) fn mapped(self, map: &'a SampleMap<'a>) -> Self {
        Self {
            map: Some(map),
            ..self
        }
    }

    /// Visits a few hundred of the samples. They do not depend on the run's seed.
    pub(crate) fn for_each(self, mut visit: impl FnMut(&[f32])) {
        let (rng, rows) = (&mut stream(0, Purpose::Variation, 0), self.rows);
        let mut sample = vec![0.0; self.data.form().values()];
        for at in index::sample(rng, rows.len(), SAMPLES.min(rows.len())) {
            self.data.write_sample(rows[at], &mut sample);
            match self.map {
                Some(map) => visit(&map(&sample)),
                None => visit(&sample),
            }
        }
    }
}

/// For each value of a sample, the mean of `f` of it where it is not missing.
pub(crate) fn mean(data: TrainingSamples, f: impl Fn(f64) -> f64) -> Vec<f64> {
    let mut sums = Vec::new();
    data.for_each(|sample| {
        sums.resize(sample.len(), (0.0, 0));
        for ((sum, count), &x) in sums.iter_mut().zip(sample).filter(|(_, x)| !x.is_nan()) {
            *sum += f(x.into());
            *count += 1;
        }
    });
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
