//! `q(k|x)`: which transformation a sequence shows, where no label says so.

use burn::prelude::*;
use burn::tensor::activation::{log_softmax, softmax};
use ndarray::Array2;
use rand::{Rng, RngExt};
use rand_distr::Gumbel;
use unbraid_kernels::{Activation, Isa, Linear};

use crate::networks::{Init, Stack, Style, dense};
use crate::ops::{from_array, to_array};
use crate::random::{Purpose, stream};
use crate::samples::Samples;
use crate::schedule::Progress;

const HIDDEN: usize = 32;

pub(super) struct Classifier {
    pub stack: Stack,
    frames: usize,
}

impl Classifier {
    pub fn layers(values: usize, frames: usize, flows: usize) -> [Linear; 2] {
        [dense(values * frames, HIDDEN), dense(HIDDEN, flows)]
    }

    pub fn new(values: usize, frames: usize, flows: usize, isa: Isa, rng: &mut impl Rng) -> Self {
        let style = Style {
            init: Init::Glorot,
            between: Activation::Relu,
            isa,
        };
        let layers = Self::layers(values, frames, flows);
        Self {
            stack: Stack::new("classifier", &layers, style, rng),
            frames,
        }
    }

    /// It sees each frame less the sequence's mean, which leaves the change and hides the subject.
    pub fn logits(&self, frames: &Samples, device: &Device) -> Tensor<2> {
        let (count, size) = frames.view().dim();
        let length = self.frames * size;
        let changes = Samples::fill(count / self.frames, length, |at, changes| {
            let frames = frames.values()[at * length..][..length].chunks(size);
            let mut mean = vec![0.0; size];
            for frame in frames.clone() {
                let pairs = mean.iter_mut().zip(frame);
                pairs.for_each(|(mean, x)| *mean += x / self.frames as f32);
            }
            for (change, frame) in changes.chunks_mut(size).zip(frames) {
                let triples = change.iter_mut().zip(frame).zip(&mean);
                triples.for_each(|((change, x), mean)| *change = x - mean);
            }
        });
        self.stack.forward(changes.tensor(device))
    }
}

/// The authors' schedule, which is shortened so that a brief run also cools.
fn temperature(Progress { step, steps }: Progress) -> f64 {
    let rate = (2.7 / steps as f64).max(3e-5);
    (-rate * step as f64).exp().max(0.05)
}

/// One-hot rows drawn from `q`, with the gradient of a Gumbel-softmax sample.
pub(super) fn draw(logits: Tensor<2>, seed: u64, progress: Progress) -> Tensor<2> {
    let (shape, device) = (logits.dims(), logits.device());
    let rng = &mut stream(seed, Purpose::Assignment, progress.step);
    let gumbel = Gumbel::new(0.0_f64, 1.0).expect("a positive scale");
    let noise = Array2::from_shape_simple_fn(shape, || rng.sample(gumbel).min(50.0) as f32);
    let noisy = logits + from_array(noise.view(), &device);
    let chosen = likeliest(noisy.clone());
    let hard = Array2::from_shape_fn(shape, |(row, k)| f32::from(chosen[row] == k));
    let soft = softmax(noisy * temperature(progress).recip(), 1);
    from_array(hard.view(), &device) + (soft.clone() - soft.detach())
}

pub(super) fn likeliest(logits: Tensor<2>) -> Vec<usize> {
    let logits = to_array(logits);
    let best = |row: ndarray::ArrayView1<f32>| {
        (0..row.len()).fold(0, |best, k| if row[k] > row[best] { k } else { best })
    };
    logits.rows().into_iter().map(best).collect()
}

/// `KL(q ‖ uniform)`, summed over the rows.
pub(super) fn kl_from_uniform(logits: Tensor<2>) -> Tensor<1> {
    let (flows, log_q) = (logits.dims()[1] as f64, log_softmax(logits, 1));
    (log_q.clone().exp() * (log_q + flows.ln())).sum()
}

/// The same for the rows' mean `q`, which is large when flows go unused.
pub(super) fn imbalance(logits: Tensor<2>) -> Tensor<1> {
    let (flows, q) = (logits.dims()[1] as f64, softmax(logits, 1).mean_dim(0));
    (q.clone() * (q * flows + 1e-8).log()).sum()
}

#[cfg(test)]
mod tests {
    use ndarray::{Axis, array};

    use super::*;
    use crate::ops::device;

    #[test]
    fn draws_are_one_hot_and_follow_the_probabilities() {
        let logits = array![[0.7_f32, 0.2, 0.1]].ln();
        let logits = from_array(logits.broadcast((4000, 3)).unwrap(), &device());
        let drawn = to_array(draw(logits, 1, Progress { step: 0, steps: 9 }));
        assert!(drawn.iter().all(|&w| w == 0.0 || w == 1.0));
        let shares = drawn.mean_axis(Axis(0)).unwrap();
        assert!((shares - array![0.7, 0.2, 0.1]).abs().sum() < 0.05);
    }

    #[test]
    fn sure_and_even_assignments_cost_ln_k_and_are_balanced() {
        let logits = || from_array(array![[30.0, 0.0], [0.0, 30.0]].view(), &device());
        let kl: f64 = kl_from_uniform(logits()).into_scalar();
        assert!((kl - 2.0 * 2_f64.ln()).abs() < 1e-5);
        assert!(imbalance(logits()).into_scalar::<f64>().abs() < 1e-6);
        let merged: f64 = imbalance(logits().narrow(0, 0, 1)).into_scalar();
        assert!((merged - 2_f64.ln()).abs() < 1e-5);
    }
}
