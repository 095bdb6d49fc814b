//! Two bf16 values in one 32-bit word.
//!
//! A sum's terms are taken in groups of two vectors, and a word holds the same lane of both. So
//! pairing needs no shuffle, whether the terms lie along a row or down a column.

use pulp::Simd;

const HIGH: u32 = 0xffff_0000;

/// The number of words that hold `terms` terms.
pub(crate) fn words(terms: usize, lanes: usize) -> usize {
    terms.div_ceil(2 * lanes) * lanes
}

/// The two terms in a word.
#[inline(always)]
pub(crate) fn terms(word: usize, lanes: usize) -> [usize; 2] {
    let first = word + word / lanes * lanes;
    [first, first + lanes]
}

/// Rounds both to the nearest bf16, which is the upper half of an f32.
#[inline(always)]
pub(crate) fn pair<S: Simd>(simd: S, low: S::f32s, high: S::f32s) -> S::f32s {
    let half = simd.splat_u32s(0x8000);
    let low = simd.add_u32s(simd.transmute_u32s_f32s(low), half);
    let high = simd.add_u32s(simd.transmute_u32s_f32s(high), half);
    simd.transmute_f32s_u32s(simd.or_u32s(
        simd.wrapping_dyn_shr_u32s(low, simd.splat_u32s(16)),
        simd.and_u32s(high, simd.splat_u32s(HIGH)),
    ))
}

#[inline(always)]
pub(super) fn unpair<S: Simd>(simd: S, words: S::f32s) -> [S::f32s; 2] {
    let words = simd.transmute_u32s_f32s(words);
    [
        simd.transmute_f32s_u32s(simd.wrapping_dyn_shl_u32s(words, simd.splat_u32s(16))),
        simd.transmute_f32s_u32s(simd.and_u32s(words, simd.splat_u32s(HIGH))),
    ]
}
