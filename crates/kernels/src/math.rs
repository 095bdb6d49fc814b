//! Elementary functions without branches or calls, so that loops over them vectorise.

/// `e^x` for `x ≤ 0`, to about two units in the last place.
///
/// The result stops falling at `e^−40`. Anything less is lost in the sums that use it, and would
/// soon be multiplied into subnormal numbers, which are slow.
#[inline(always)]
pub(crate) fn exp_negative(x: f32) -> f32 {
    // Adding 1.5·2²³ rounds to an integer, which is left in the low bits.
    const ROUND: f32 = 12_582_912.0;
    // ln 2 in two parts, the first short enough that its multiples are exact.
    const LN_2_HIGH: f32 = 355.0 / 512.0;
    const LN_2_LOW: f32 = (std::f64::consts::LN_2 - 355.0 / 512.0) as f32;

    let x = if x < -40.0 { -40.0 } else { x };
    let shifted = x * std::f32::consts::LOG2_E + ROUND;
    let n = shifted - ROUND;
    let r = x - n * LN_2_HIGH - n * LN_2_LOW;
    let taylor = [720.0, 120.0, 24.0, 6.0, 2.0, 1.0, 1.0];
    let exp_r = taylor
        .iter()
        .fold(0.0, |sum, factorial| sum * r + 1.0 / factorial);
    exp_r * f32::from_bits(shifted.to_bits().wrapping_add(127) << 23)
}

/// `ln(1 + x)` for `x` from 0 to 1, as the series of `2·atanh(x / (2 + x))`.
#[inline(always)]
pub(crate) fn ln_1p_unit(x: f32) -> f32 {
    let s = x / (2.0 + x);
    let odd = [13.0, 11.0, 9.0, 7.0, 5.0, 3.0, 1.0];
    s * odd.iter().fold(0.0, |sum, k| sum * (s * s) + 2.0 / k)
}

/// `1 / (1 + e^−x)`
#[inline(always)]
pub(crate) fn sigmoid(x: f32) -> f32 {
    let e = exp_negative(-x.abs());
    (if x > 0.0 { 1.0 } else { e }) / (1.0 + e)
}
