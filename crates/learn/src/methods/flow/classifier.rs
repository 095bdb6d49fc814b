//! `q(k|x)`: which transformation a sequence shows, where no label says so.

use burn::prelude::*;
use burn::tensor::activation::{log_softmax, softmax};
use rand::RngExt;
use rand_distr::Gumbel;
use unbraid_core::schedule::Progress;

use crate::engine::{Inputs, Step, constant, indices, module, sum};
use crate::networks::Stack;
use crate::random::{Purpose, stream};

const HIDDEN: usize = 32;

/// Names among a step's inputs: the Gumbel noise, and one over the temperature.
const GUMBEL: &str = "gumbel";
const SHARPNESS: &str = "sharpness";

pub(super) struct Classifier {
    pub stack: Stack,
    pub frames: usize,
}

module!(Classifier { stack });

impl Classifier {
    /// The widths of its layers, for sequences of `frames` images of so many `values`.
    pub fn widths(values: usize, frames: usize, flows: usize) -> [usize; 3] {
        [values * frames, HIDDEN, flows]
    }

    /// The logits of each sequence. The sequence's mean frame is subtracted first, so that the
    /// network sees what changes and not what is shown.
    pub fn logits(&self, frames: &Tensor<2>, device: &Device) -> Tensor<2> {
        let [count, size] = frames.dims();
        let frames = (frames.clone()).reshape([count / self.frames, self.frames, size]);
        let changes = (frames.clone() - frames.mean_dim(1)).flatten(1, 2);
        self.stack.forward(constant(&changes, device))
    }
}

/// The Gumbel-softmax temperature. It follows the authors' schedule, compressed for short runs so
/// that they also reach a low temperature.
fn temperature(Progress { step, steps }: Progress) -> f64 {
    let rate = (2.7 / steps as f64).max(3e-5);
    (-rate * step as f64).exp().max(0.05)
}

/// Adds what [`choose`] needs to a step's inputs, for logits of up to this shape.
pub(super) fn draw_noise(seed: u64, progress: Progress, shape: [usize; 2], inputs: &mut Inputs) {
    let gumbel = Gumbel::new(0.0_f64, 1.0).expect("a positive scale");
    let noise = stream(seed, Purpose::Assignment, progress.step).sample_iter(gumbel);
    inputs.values(GUMBEL, shape, noise.map(|noise| noise.min(50.0) as f32));
    inputs.weight(SHARPNESS, temperature(progress).recip());
}

/// One-hot rows drawn from `q`, with the gradient of a Gumbel-softmax sample.
pub(super) fn choose(logits: Tensor<2>, step: &Step) -> Tensor<2> {
    let ([rows, count], device) = (logits.dims(), logits.device());
    let noise = step.matrix_like(GUMBEL, &logits).narrow(0, 0, rows);
    let noisy = logits + noise;
    let hard = (indices(0..count, [1, count], &device) - noisy.clone().argmax(1))
        .equal_elem(0)
        .float();
    let soft = softmax(noisy * step.weight(SHARPNESS), 1);
    hard + (soft.clone() - soft.detach())
}

pub(super) fn likeliest(logits: Tensor<2>) -> Vec<usize> {
    let best = logits.argmax(1).into_data();
    best.iter::<i64>().map(|k| k as usize).collect()
}

/// `KL(q ‖ uniform)`, for each row.
pub(super) fn kl_from_uniform(logits: Tensor<2>) -> Tensor<2> {
    let (flows, log_q) = (logits.dims()[1] as f64, log_softmax(logits, 1));
    (log_q.clone().exp() * (log_q + flows.ln())).sum_dim(1)
}

/// `KL(q̄ ‖ uniform)` for the mean `q̄` over the rows, which is large when flows go unused.
pub(super) fn imbalance(logits: Tensor<2>) -> Tensor<1> {
    let (flows, q) = (logits.dims()[1] as f64, softmax(logits, 1).mean_dim(0));
    sum(q.clone() * (q * flows + 1e-8).log())
}

#[cfg(test)]
mod tests {
    use ndarray::{Axis, array};

    use super::*;
    use crate::engine::{cpu, from_array, to_array};
    use crate::testing::{START, drawn};

    #[test]
    fn draws_are_one_hot_and_follow_the_probabilities() {
        let logits = array![[0.7_f32, 0.2, 0.1]].ln();
        let logits = from_array(logits.broadcast((4000, 3)).unwrap(), &cpu());
        let step = drawn(|inputs| draw_noise(1, START, [4000, 3], inputs));
        let drawn = to_array(choose(logits, &step));
        assert!(drawn.iter().all(|&w| w == 0.0 || w == 1.0));
        let shares = drawn.mean_axis(Axis(0)).unwrap();
        assert!((shares - array![0.7, 0.2, 0.1]).abs().sum() < 0.05);
    }

    #[test]
    fn sure_and_even_assignments_cost_ln_k_and_are_balanced() {
        let logits = || from_array(array![[30.0, 0.0], [0.0, 30.0]].view(), &cpu());
        let kl: f64 = sum(kl_from_uniform(logits())).into_scalar();
        assert!((kl - 2.0 * 2_f64.ln()).abs() < 1e-5);
        assert!(imbalance(logits()).into_scalar::<f64>().abs() < 1e-6);
        let merged: f64 = imbalance(logits().narrow(0, 0, 1)).into_scalar();
        assert!((merged - 2_f64.ln()).abs() < 1e-5);
    }
}
