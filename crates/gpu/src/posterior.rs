//! A VAE's Gaussian posterior: its parts, its samples and its KL term, each with its gradient.

use cubecl::prelude::*;

use crate::buffer::Buffer;
use crate::grid::{self, THREADS, group_sum, index, run, thread};

/// `N(mean, diag(e^log_variance))` for each row of each run's batch.
#[derive(Clone)]
pub struct Posterior {
    /// `[runs, batch, latents]`
    pub mean: Buffer,
    /// Of the same shape.
    pub log_variance: Buffer,
    /// The number of latents.
    pub latents: usize,
}

impl Posterior {
    /// From rows of means and then log variances. The latter are clamped from `low` to `high`.
    pub fn new(outputs: &Buffer, latents: usize, [low, high]: [f32; 2]) -> Self {
        let len = outputs.len() / 2;
        let [mean, log_variance] = [len; 2].map(|len| outputs.sibling(len));
        split::launch(
            outputs.client(),
            grid::values(len, 1),
            grid::threads(THREADS),
            outputs.arg(),
            mean.arg(),
            log_variance.arg(),
            low,
            high,
            latents,
            len,
        );
        Self {
            mean,
            log_variance,
            latents,
        }
    }

    /// The gradient at the `outputs` of [`Self::new`], from the one at the means (`half` 0) or at
    /// the log variances (`half` 1).
    pub fn new_backward(
        outputs: &Buffer,
        latents: usize,
        [low, high]: [f32; 2],
        half: usize,
        gradient: &Buffer,
    ) -> Buffer {
        let (len, found) = (outputs.len(), outputs.sibling(outputs.len()));
        unsplit::launch(
            outputs.client(),
            grid::values(len, 1),
            grid::threads(THREADS),
            outputs.arg(),
            gradient.arg(),
            found.arg(),
            low,
            high,
            half,
            latents,
            len,
        );
        found
    }

    /// `z = μ + σ·noise`
    pub fn sample(&self, noise: &Buffer) -> Buffer {
        let (len, z) = (noise.len(), noise.sibling(noise.len()));
        assert_eq!(len, self.mean.len());
        sample::launch(
            noise.client(),
            grid::values(len, 1),
            grid::threads(THREADS),
            self.mean.arg(),
            self.log_variance.arg(),
            noise.arg(),
            z.arg(),
            len,
        );
        z
    }

    /// The gradient at the log variances, from the one at the samples. That at the means equals the latter.
    pub fn sample_backward(&self, noise: &Buffer, gradient: &Buffer) -> Buffer {
        let (len, found) = (noise.len(), noise.sibling(noise.len()));
        unsample::launch(
            noise.client(),
            grid::values(len, 1),
            grid::threads(THREADS),
            self.log_variance.arg(),
            noise.arg(),
            gradient.arg(),
            found.arg(),
            len,
        );
        found
    }

    /// Each run's mean of `KL(q ‖ N(0, I))`.
    pub fn kl(&self, runs: usize) -> Buffer {
        let (len, found) = (self.mean.share(runs), self.mean.sibling(runs));
        kl::launch(
            found.client(),
            grid::groups(1, runs),
            grid::threads(THREADS),
            self.mean.arg(),
            self.log_variance.arg(),
            found.arg(),
            self.share(runs),
            len,
        );
        found
    }

    /// The gradients at the means and at the log variances, from each run's at [`Self::kl`].
    pub fn kl_backward(&self, gradient: &Buffer) -> [Buffer; 2] {
        let runs = gradient.len();
        let (len, found) = (
            self.mean.share(runs),
            [(); 2].map(|()| gradient.sibling(self.mean.len())),
        );
        kl_slopes::launch(
            gradient.client(),
            grid::values(len, runs),
            grid::threads(THREADS),
            self.mean.arg(),
            self.log_variance.arg(),
            gradient.arg(),
            found[0].arg(),
            found[1].arg(),
            self.share(runs),
            len,
        );
        found
    }

    pub(crate) fn batch(&self, runs: usize) -> usize {
        self.mean.share(runs * self.latents)
    }

    /// The weight of one row in a mean over the batch.
    fn share(&self, runs: usize) -> f32 {
        (self.batch(runs) as f32).recip()
    }
}

#[cube(launch)]
fn split(
    outputs: &[f32],
    mean: &mut [f32],
    log_variance: &mut [f32],
    low: f32,
    high: f32,
    latents: usize,
    len: usize,
) {
    let at = index();
    if at < len {
        let source = at + at / latents * latents;
        let v = outputs[source + latents];
        mean[at] = outputs[source];
        // Unlike a clamp, this keeps a NaN.
        log_variance[at] = select(v < low, low, select(v > high, high, v));
    }
}

#[cube(launch)]
fn unsplit(
    outputs: &[f32],
    gradient: &[f32],
    found: &mut [f32],
    low: f32,
    high: f32,
    half: usize,
    latents: usize,
    len: usize,
) {
    let at = index();
    if at < len {
        let x = outputs[at];
        let passes = at / latents % 2 == half && (half == 0 || (x >= low && x <= high));
        found[at] = select(
            passes,
            gradient[at / (2 * latents) * latents + at % latents],
            0.0f32,
        );
    }
}

#[cube(launch)]
fn sample(mean: &[f32], log_variance: &[f32], noise: &[f32], z: &mut [f32], len: usize) {
    let at = index();
    if at < len {
        z[at] = mean[at] + f32::exp(0.5 * log_variance[at]) * noise[at];
    }
}

#[cube(launch)]
fn unsample(log_variance: &[f32], noise: &[f32], gradient: &[f32], found: &mut [f32], len: usize) {
    let at = index();
    if at < len {
        found[at] = 0.5 * gradient[at] * f32::exp(0.5 * log_variance[at]) * noise[at];
    }
}

#[cube(launch)]
fn kl(mean: &[f32], log_variance: &[f32], found: &mut [f32], share: f32, len: usize) {
    let mut room = Shared::<[f32]>::new_slice(THREADS);
    let mut sum = 0.0f32;
    for at in range_stepped(run() * len + thread(), (run() + 1) * len, THREADS) {
        let v = log_variance[at];
        sum += mean[at] * mean[at] + f32::exp(v) - v - 1.0;
    }
    let total = group_sum(&mut room, sum);
    if thread() == 0 {
        found[run()] = 0.5 * share * total;
    }
}

#[cube(launch)]
fn kl_slopes(
    mean: &[f32],
    log_variance: &[f32],
    gradient: &[f32],
    at_mean: &mut [f32],
    at_log_variance: &mut [f32],
    share: f32,
    len: usize,
) {
    if index() < len {
        let at = run() * len + index();
        let weight = share * gradient[run()];
        at_mean[at] = weight * mean[at];
        at_log_variance[at] = 0.5 * weight * (f32::exp(log_variance[at]) - 1.0);
    }
}
