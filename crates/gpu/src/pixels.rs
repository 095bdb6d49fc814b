//! The sigmoid of a decoder's outputs, and their reconstruction loss with its gradient.

use cubecl::prelude::*;
use unbraid_kernels::PixelLoss;

use crate::buffer::Buffer;
use crate::grid::{self, THREADS, group, group_sum, index, run, thread};
use crate::sums::{CHUNK, totals};

/// Each run's reconstruction loss, and its gradient.
pub struct Reconstruction {
    /// The sum over the run's values, not scaled.
    pub loss: Buffer,
    /// The gradient of the scaled loss at each output.
    pub gradient: Buffer,
    /// The squared norm of the run's gradient.
    pub squared_norm: Buffer,
}

/// The loss of `outputs` for their `targets`, and the gradient of each run's `scale` times it.
pub fn pixel_loss(
    loss: PixelLoss,
    outputs: &Buffer,
    targets: &Buffer,
    scale: &Buffer,
) -> Reconstruction {
    assert_eq!(outputs.len(), targets.len());
    let runs = scale.len();
    let len = outputs.share(runs);
    let chunks = len.div_ceil(CHUNK);
    let (gradient, parts) = (
        outputs.sibling(outputs.len()),
        outputs.sibling(2 * runs * chunks),
    );
    let (formula, precision) = match loss {
        PixelLoss::Bernoulli => (Formula::Bernoulli, 1.0),
        PixelLoss::SquaredError => (Formula::SquaredError, 1.0),
        PixelLoss::Gaussian(sigma) => (Formula::Gaussian, sigma.powi(-2)),
    };
    evaluate::launch(
        outputs.client(),
        grid::groups(chunks, runs),
        grid::threads(THREADS),
        outputs.arg(),
        targets.arg(),
        scale.arg(),
        gradient.arg(),
        parts.arg(),
        precision,
        len,
        chunks,
        formula,
    );
    let [loss, squared_norm] = totals(&parts, runs);
    Reconstruction {
        loss,
        gradient,
        squared_norm,
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum Formula {
    Bernoulli,
    SquaredError,
    Gaussian,
}

#[cube(launch)]
fn evaluate(
    outputs: &[f32],
    targets: &[f32],
    scales: &[f32],
    gradient: &mut [f32],
    parts: &mut [f32],
    precision: f32,
    len: usize,
    chunks: usize,
    #[comptime] formula: Formula,
) {
    let mut room = Shared::<[f32]>::new_slice(THREADS);
    let mut loss = 0.0f32;
    let mut squares = 0.0f32;
    for own in range_stepped(
        group() * CHUNK + thread(),
        usize::min(len, (group() + 1) * CHUNK),
        THREADS,
    ) {
        let at = run() * len + own;
        let l = outputs[at];
        let x = targets[at];
        let mut slope = scales[run()];
        if comptime!(formula == Formula::Bernoulli) {
            loss += f32::max(l, 0.0) - x * l + f32::ln(1.0 + f32::exp(-f32::abs(l)));
            slope *= logistic(l) - x;
        } else if comptime!(formula == Formula::SquaredError) {
            let y = logistic(l);
            loss += (y - x) * (y - x);
            slope *= 2.0 * (y - x) * y * (1.0 - y);
        } else {
            loss += 0.5 * precision * (l - x) * (l - x);
            slope *= precision * (l - x);
        }
        gradient[at] = slope;
        squares += slope * slope;
    }
    let all_loss = group_sum(&mut room, loss);
    let all_squares = group_sum(&mut room, squares);
    if thread() == 0 && group() < chunks {
        parts[2 * run() * chunks + group()] = all_loss;
        parts[(2 * run() + 1) * chunks + group()] = all_squares;
    }
}

/// The sigmoid, in a form that cannot overflow.
#[cube]
fn logistic(x: f32) -> f32 {
    let tail = f32::exp(-f32::abs(x));
    select(x > 0.0, 1.0f32, tail) / (1.0 + tail)
}

/// The sigmoid of each value.
pub fn sigmoid(logits: &Buffer) -> Buffer {
    let (len, outputs) = (logits.len(), logits.sibling(logits.len()));
    squash::launch(
        logits.client(),
        grid::values(len, 1),
        grid::threads(THREADS),
        logits.arg(),
        outputs.arg(),
        len,
    );
    outputs
}

#[cube(launch)]
fn squash(logits: &[f32], outputs: &mut [f32], len: usize) {
    if index() < len {
        outputs[index()] = logistic(logits[index()]);
    }
}

/// The gradient at the logits, from the `gradient` at a sigmoid's `outputs`.
pub fn sigmoid_backward(outputs: &Buffer, gradient: &Buffer) -> Buffer {
    let (len, at_logits) = (outputs.len(), outputs.sibling(outputs.len()));
    unsquash::launch(
        outputs.client(),
        grid::values(len, 1),
        grid::threads(THREADS),
        outputs.arg(),
        gradient.arg(),
        at_logits.arg(),
        len,
    );
    at_logits
}

#[cube(launch)]
fn unsquash(outputs: &[f32], gradient: &[f32], at_logits: &mut [f32], len: usize) {
    let at = index();
    if at < len {
        at_logits[at] = gradient[at] * outputs[at] * (1.0 - outputs[at]);
    }
}
