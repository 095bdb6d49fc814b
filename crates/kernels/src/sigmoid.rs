//! The sigmoid that turns a generator's logits into pixels, and its gradient.

use rayon::prelude::*;

use crate::buffer::Buffer;
use crate::isa::Isa;
use crate::math;
use crate::tasks::CHUNK;

/// Below this, the square of a difference between two pixels could be subnormal.
const LOWEST_LOGIT: f32 = -20.0;

/// `1 / (1 + e^−x)` of each logit.
pub fn sigmoid(isa: Isa, logits: &[f32]) -> Buffer {
    let mut outputs = Buffer::scratch(logits.len());
    let pieces = outputs.par_chunks_mut(CHUNK).zip(logits.par_chunks(CHUNK));
    pieces.for_each(|(outputs, logits)| {
        isa.vectorize(
            #[inline(always)]
            move || {
                for (y, &x) in outputs.iter_mut().zip(logits) {
                    *y = math::sigmoid(if x < LOWEST_LOGIT { LOWEST_LOGIT } else { x });
                }
            },
        );
    });
    outputs
}

/// Turns the `gradient` at the `outputs` of [`sigmoid`] into that at its logits.
pub fn sigmoid_backward(isa: Isa, outputs: &[f32], gradient: &mut [f32]) {
    assert_eq!(outputs.len(), gradient.len());
    isa.vectorize(
        #[inline(always)]
        move || {
            for (g, &y) in gradient.iter_mut().zip(outputs) {
                *g *= y * (1.0 - y);
            }
        },
    );
}
