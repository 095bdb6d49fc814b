//! The reconstruction loss of a decoder's outputs, with its gradient, in one pass.

use rayon::prelude::*;

use crate::buffer::Buffer;
use crate::isa::Isa;
use crate::math::{exp_negative, ln_1p_unit, sigmoid};
use crate::tasks::CHUNK;

/// The loss of an output `l` for a target `x`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum PixelLoss {
    /// `max(l, 0) − x·l + ln(1 + e^−|l|)`
    Bernoulli,
    /// `(sigmoid(l) − x)²`
    SquaredError,
    /// `(l − x)² / 2σ²`, for this σ.
    Gaussian(f32),
}

/// The function that turns a decoder's output into a predicted value.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Link {
    /// The output is the prediction.
    Identity,
    /// The output is a logit.
    Sigmoid,
}

/// A loss and its gradient.
pub struct Reconstruction {
    /// The sum over all values, not scaled.
    pub loss: f64,
    /// The gradient of the scaled loss at each output.
    pub gradient: Buffer,
    /// That gradient's Euclidean norm.
    pub gradient_norm: f64,
}

impl PixelLoss {
    /// The function that turns an output into a pixel under this loss.
    pub fn link(self) -> Link {
        match self {
            Self::Bernoulli | Self::SquaredError => Link::Sigmoid,
            Self::Gaussian(_) => Link::Identity,
        }
    }

    /// The summed loss, and the gradient of `scale` times it.
    pub fn evaluate(
        self,
        isa: Isa,
        outputs: &[f32],
        targets: &[f32],
        scale: f32,
    ) -> Reconstruction {
        let data = [outputs, targets];
        match self {
            Self::Bernoulli => evaluate(
                isa,
                data,
                scale,
                #[inline(always)]
                |l, x| {
                    let positive = if l > 0.0 { l } else { 0.0 };
                    (
                        positive - x * l + ln_1p_unit(exp_negative(-l.abs())),
                        sigmoid(l) - x,
                    )
                },
            ),
            Self::SquaredError => evaluate(
                isa,
                data,
                scale,
                #[inline(always)]
                |l, x| {
                    let y = sigmoid(l);
                    ((y - x) * (y - x), 2.0 * (y - x) * y * (1.0 - y))
                },
            ),
            Self::Gaussian(sigma) => {
                let precision = sigma.powi(-2);
                evaluate(
                    isa,
                    data,
                    scale,
                    #[inline(always)]
                    move |l, x| (0.5 * precision * (l - x) * (l - x), precision * (l - x)),
                )
            }
        }
    }
}

/// `term` gives one value's loss and its derivative.
fn evaluate(
    isa: Isa,
    [outputs, targets]: [&[f32]; 2],
    scale: f32,
    term: impl Fn(f32, f32) -> (f32, f32) + Copy + Sync,
) -> Reconstruction {
    // Independent running sums let the loop vectorise, and keep each one short.
    const SUMS: usize = 256;
    assert_eq!(outputs.len(), targets.len());
    let mut gradient = Buffer::scratch(outputs.len());
    let chunks = (
        outputs.par_chunks(CHUNK),
        targets.par_chunks(CHUNK),
        gradient.par_chunks_mut(CHUNK),
    );
    let sum = |(outputs, targets, gradient): (&[f32], &[f32], &mut [f32])| {
        isa.vectorize(
            #[inline(always)]
            move || {
                let (mut losses, mut squares) = ([0.0_f32; SUMS], [0.0_f32; SUMS]);
                let inputs = outputs.chunks(SUMS).zip(targets.chunks(SUMS));
                for ((outputs, targets), gradient) in inputs.zip(gradient.chunks_mut(SUMS)) {
                    let sums = losses.iter_mut().zip(&mut squares).zip(gradient);
                    for (((loss, square), gradient), (&l, &x)) in
                        sums.zip(outputs.iter().zip(targets))
                    {
                        let (value, slope) = term(l, x);
                        *loss += value;
                        *square += slope * slope;
                        *gradient = scale * slope;
                    }
                }
                [losses, squares].map(|sums| sums.iter().map(|&sum| f64::from(sum)).sum::<f64>())
            },
        )
    };
    let sums: Vec<[f64; 2]> = chunks.into_par_iter().map(sum).collect();
    let [loss, squares] = [0, 1].map(|which| sums.iter().map(|sums| sums[which]).sum::<f64>());
    Reconstruction {
        loss,
        gradient,
        gradient_norm: f64::from(scale) * squares.sqrt(),
    }
}
