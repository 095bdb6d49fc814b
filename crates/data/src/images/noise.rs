//! Images with Gaussian noise that is drawn anew at every sampling.

use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use rand_distr::StandardNormal;

use crate::{Dataset, FactorInfo, Form};

pub(crate) struct Noisy {
    pub inner: Box<dyn Dataset>,
    /// The standard deviation, on pixels from 0 to 1. The sum is held within that range.
    pub sigma: f32,
}

impl Dataset for Noisy {
    fn len(&self) -> usize {
        self.inner.len()
    }

    fn form(&self) -> Form {
        self.inner.form()
    }

    fn write_sample(&self, row: usize, out: &mut [f32]) {
        self.write_drawn(row, 0, out);
    }

    fn varies(&self) -> bool {
        true
    }

    fn write_drawn(&self, row: usize, draw: u64, out: &mut [f32]) {
        self.inner.write_drawn(row, draw, out);
        // The inner set may draw from the same number, and must not get the same stream.
        let mut rng = ChaCha8Rng::seed_from_u64(!draw);
        rng.set_stream(row as u64);
        for (pixel, noise) in out
            .iter_mut()
            .zip(rng.sample_iter::<f32, _>(StandardNormal))
        {
            *pixel = (*pixel + self.sigma * noise).clamp(0.0, 1.0);
        }
    }

    fn prefetch(&self, rows: &[usize]) {
        self.inner.prefetch(rows);
    }

    fn ids(&self) -> Option<&[String]> {
        self.inner.ids()
    }

    fn factors(&self) -> &[FactorInfo] {
        self.inner.factors()
    }

    fn factor_value(&self, row: usize, factor: usize) -> f64 {
        self.inner.factor_value(row, factor)
    }

    fn fingerprint(&self) -> String {
        format!("{}-noise{}", self.inner.fingerprint(), self.sigma)
    }
}
