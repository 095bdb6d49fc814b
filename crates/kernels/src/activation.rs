//! Bias and activation: fused into a layer's forward pass, and one pass over memory in the backward
//! pass.

use rayon::prelude::*;

use crate::buffer::Buffer;
use crate::isa::Isa;
use crate::tasks::CHUNK;

/// The number of values that are summed at once, while they are still in the first-level cache.
const PIECE: usize = 2048;

/// The function applied to a layer's output.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Activation {
    /// `x`
    Identity,
    /// `max(x, 0)`
    Relu,
    /// `max(x, slope·x)`, for a slope from 0 to 1.
    LeakyRelu(f32),
}

impl Activation {
    /// The slope below zero.
    pub fn slope(self) -> f32 {
        match self {
            Self::Identity => 1.0,
            Self::Relu => 0.0,
            Self::LeakyRelu(slope) => {
                assert!((0.0..=1.0).contains(&slope), "leaky slope {slope}");
                slope
            }
        }
    }

    /// The gradient before the activation (`None` if it is unchanged) and the bias's gradient.
    pub(crate) fn backward(
        self,
        isa: Isa,
        output: &[f32],
        gradient: &[f32],
        channels: usize,
    ) -> (Option<Buffer>, Buffer) {
        let chunk = CHUNK.max(gradient.len() / 64).next_multiple_of(channels);
        let mut partials = Buffer::scratch(gradient.len().div_ceil(chunk) * channels);
        let mut masked = (self != Self::Identity).then(|| Buffer::scratch(gradient.len()));
        let mut pieces = masked.as_mut().map(|masked| masked.chunks_mut(chunk));
        let tasks: Vec<_> = (output.chunks(chunk).zip(gradient.chunks(chunk)))
            .zip(partials.chunks_mut(channels))
            .map(|task| (task, pieces.as_mut().and_then(Iterator::next)))
            .collect();
        (tasks.into_par_iter().with_min_len(4)).for_each(|(((output, gradient), sums), masked)| {
            sums.fill(0.0);
            self.pass_back(isa, output, gradient, masked, sums);
        });
        let mut bias = Buffer::zeros(channels);
        add_rows(isa, &partials, &mut bias);
        (masked, bias)
    }

    /// The backward pass on one thread. It writes the gradient before the activation, unless that
    /// is the identity, and adds to the bias's gradient.
    pub(crate) fn pass_back(
        self,
        isa: Isa,
        output: &[f32],
        gradient: &[f32],
        masked: Option<&mut [f32]>,
        bias: &mut [f32],
    ) {
        // With few channels, several pixels are summed side by side, so that the sums fill vectors.
        let mut abreast = Vec::new();
        let sums = if bias.len() < 16 {
            abreast.resize(32 * bias.len(), 0.0);
            &mut abreast
        } else {
            &mut *bias
        };
        match masked {
            None => add_rows(isa, gradient, sums),
            Some(masked) => {
                let piece = PIECE.next_multiple_of(sums.len());
                let inputs = output.chunks(piece).zip(gradient.chunks(piece));
                for ((output, gradient), masked) in inputs.zip(masked.chunks_mut(piece)) {
                    mask(isa, self.slope(), output, gradient, masked);
                    add_rows(isa, masked, sums);
                }
            }
        }
        add_rows(isa, &abreast, bias);
    }
}

fn mask(isa: Isa, slope: f32, output: &[f32], gradient: &[f32], masked: &mut [f32]) {
    isa.vectorize(
        #[inline(always)]
        move || {
            for ((masked, &y), &g) in masked.iter_mut().zip(output).zip(gradient) {
                *masked = if y > 0.0 { g } else { slope * g };
            }
        },
    );
}

/// Adds each row of `values` to `sums`. The last row may be short.
pub(crate) fn add_rows(isa: Isa, values: &[f32], sums: &mut [f32]) {
    const BLOCK: usize = 16;
    isa.vectorize(
        #[inline(always)]
        move || {
            // A block of columns is carried down the rows in registers.
            let width = sums.len();
            let (whole, last) = values.split_at(values.len() / width * width);
            let (blocks, rest) = sums.as_chunks_mut::<BLOCK>();
            for (index, block) in blocks.iter_mut().enumerate() {
                let mut total = *block;
                for row in whole.chunks_exact(width) {
                    let row = &row[index * BLOCK..][..BLOCK];
                    total = std::array::from_fn(|lane| total[lane] + row[lane]);
                }
                *block = total;
            }
            for row in whole.chunks_exact(width) {
                let row = &row[width - rest.len()..];
                rest.iter_mut().zip(row).for_each(|(sum, x)| *sum += x);
            }
            sums.iter_mut().zip(last).for_each(|(sum, x)| *sum += x);
        },
    );
}
