//! The Bernoulli negative log-likelihood of pixels, given logits.

use rayon::prelude::*;

use crate::CHUNK;
use crate::buffer::Buffer;
use crate::isa::Isa;
use crate::math::{exp_negative, ln_1p_unit};

/// `Σ max(l, 0) − x·l + ln(1 + e^−|l|)` over logits `l` and targets `x`.
pub fn bernoulli_loss(isa: Isa, logits: &[f32], targets: &[f32]) -> f64 {
    assert_eq!(logits.len(), targets.len());
    let sums: Vec<f64> = logits
        .par_chunks(CHUNK)
        .zip(targets.par_chunks(CHUNK))
        .map(|(logits, targets)| {
            isa.vectorize(
                #[inline(always)]
                || chunk_loss(logits, targets),
            )
        })
        .collect();
    sums.iter().sum()
}

#[inline(always)]
fn chunk_loss(logits: &[f32], targets: &[f32]) -> f64 {
    // Independent running sums let the loop vectorise, and keep each one short.
    const SUMS: usize = 256;
    let mut sums = [0.0f32; SUMS];
    for (logits, targets) in logits.chunks(SUMS).zip(targets.chunks(SUMS)) {
        for ((sum, &l), &x) in sums.iter_mut().zip(logits).zip(targets) {
            let positive = if l > 0.0 { l } else { 0.0 };
            *sum += positive - x * l + ln_1p_unit(exp_negative(-l.abs()));
        }
    }
    sums.iter().map(|&sum| f64::from(sum)).sum()
}

/// The gradient of `scale` times [`bernoulli_loss`]: `scale·(sigmoid(l) − x)`.
pub fn bernoulli_gradient(isa: Isa, logits: &[f32], targets: &[f32], scale: f32) -> Buffer {
    assert_eq!(logits.len(), targets.len());
    let mut gradient = Buffer::scratch(logits.len());
    gradient
        .par_chunks_mut(CHUNK)
        .zip(logits.par_chunks(CHUNK).zip(targets.par_chunks(CHUNK)))
        .for_each(|(gradient, (logits, targets))| {
            isa.vectorize(
                #[inline(always)]
                move || {
                    for ((gradient, &l), &x) in gradient.iter_mut().zip(logits).zip(targets) {
                        let e = exp_negative(-l.abs());
                        let sigmoid = (if l > 0.0 { 1.0 } else { e }) / (1.0 + e);
                        *gradient = scale * (sigmoid - x);
                    }
                },
            );
        });
    gradient
}
