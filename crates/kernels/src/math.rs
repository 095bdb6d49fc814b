//! Elementary functions without branches or calls, so that loops over them vectorise.

/// Adding 1.5·2²³ rounds to an integer, which is left in the low bits.
const ROUND: f32 = 12_582_912.0;

/// `e^x` for `x ≤ 0`, to about two units in the last place.
///
/// The result stops falling at `e^−40`. Anything less is lost in the sums that use it, and would
/// soon be multiplied into subnormal numbers, which are slow.
#[inline(always)]
pub(crate) fn exp_negative(x: f32) -> f32 {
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

/// `tanh x` to a few units in the last place, in a form that vectorises.
#[inline(always)]
pub fn tanh(x: f32) -> f32 {
    // Near zero, `1 − e` would lose its digits.
    let series = [62.0 / 2835.0, -17.0 / 315.0, 2.0 / 15.0, -1.0 / 3.0, 1.0];
    let near = x * series.iter().fold(0.0, |sum, term| sum * (x * x) + term);
    let e = exp_negative(-2.0 * x.abs());
    let far = ((1.0 - e) / (1.0 + e)).copysign(x);
    if x.abs() < 0.25 { near } else { far }
}

/// [`sigmoid`] to about 1e-6, in half the operations. `FMA` says whether to fuse them.
#[inline(always)]
pub(crate) fn quick_sigmoid<const FMA: bool>(x: f32) -> f32 {
    // The series of 2^f = e^(f·ln 2), for f within ±½.
    const SERIES: [f32; 5] = [
        0.009_618_129,
        0.055_504_11,
        0.240_226_5,
        std::f32::consts::LN_2,
        1.0,
    ];
    let multiply_add = |a: f32, b: f32, c: f32| if FMA { a.mul_add(b, c) } else { a * b + c };
    let power = (x * -std::f32::consts::LOG2_E).clamp(-57.0, 57.0);
    let shifted = power + (ROUND + 127.0);
    let f = power - (shifted - (ROUND + 127.0));
    let two_to_f = SERIES
        .iter()
        .fold(0.001_333_355_8, |sum, &term| multiply_add(sum, f, term));
    1.0 / multiply_add(two_to_f, f32::from_bits(shifted.to_bits() << 23), 1.0)
}

#[cfg(test)]
mod tests {
    #[test]
    fn tanh_keeps_its_digits_at_every_size() {
        for x in (-3000..600).map(|power| 1.01_f32.powi(power)) {
            for x in [x, -x] {
                let ratio = f64::from(super::tanh(x)) / f64::from(x).tanh();
                assert!((ratio - 1.0).abs() < 1e-6, "{x}");
            }
        }
        assert!(super::tanh(f32::NAN).is_nan());
    }
}
