//! Bias and activation: fused into a layer going forward, one pass going back.

use rayon::prelude::*;

use crate::CHUNK;
use crate::buffer::Buffer;
use crate::isa::Isa;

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
        // Few channels are summed several pixels abreast, so that the sums fill vectors.
        let width = if channels < 16 {
            32 * channels
        } else {
            channels
        };
        let chunk = CHUNK.max(gradient.len() / 64).next_multiple_of(width);
        let mut partials = Buffer::zeros(gradient.len().div_ceil(chunk) * width);
        let tasks = gradient
            .par_chunks(chunk)
            .zip(partials.par_chunks_mut(width));

        let masked = if self == Self::Identity {
            tasks.for_each(|(gradient, sums)| add_rows(isa, gradient, sums));
            None
        } else {
            let mut masked = Buffer::scratch(gradient.len());
            let pieces = output.par_chunks(chunk).zip(masked.par_chunks_mut(chunk));
            tasks
                .zip(pieces)
                .for_each(|((gradient, sums), (output, masked))| {
                    mask(isa, self.slope(), output, gradient, masked);
                    add_rows(isa, masked, sums);
                });
            Some(masked)
        };

        let mut bias = Buffer::zeros(channels);
        add_rows(isa, &partials, &mut bias);
        (masked, bias)
    }
}

/// What a product does to its sums before it stores them.
#[derive(Clone, Copy)]
pub(crate) struct Epilogue<'a> {
    pub bias: Option<&'a [f32]>,
    pub activation: Activation,
}

impl Epilogue<'_> {
    pub(crate) const NONE: Self = Self {
        bias: None,
        activation: Activation::Identity,
    };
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
