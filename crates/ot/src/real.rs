//! The two precisions, with an exponential that vectorises.

use ndarray::NdFloat;

/// `f32` or `f64`. Matrices are held in it; vectors and sums are always `f64`.
pub trait Real: NdFloat + Default {
    /// The type's name.
    const NAME: &'static str;
    /// The logarithm of the smallest kernel entry that is not rounded to zero.
    const FLOOR: f64;
    /// The logarithm of the largest scaling. Entries under the floor stay negligible when scaled
    /// twice by it, and entries above the floor do not become subnormal, which is slow.
    const REACH: f64;

    /// The nearest value.
    fn of(value: f64) -> Self;

    /// The same value in `f64`.
    fn wide(self) -> f64;

    /// `e^self` without a branch or a call, or 0 below [`Real::FLOOR`]. It must not overflow.
    fn exp_or_zero(self) -> Self;
}

macro_rules! real {
    ($float:ty, floor: $floor:expr, reach: $reach:expr, degree: $degree:expr) => {
        impl Real for $float {
            const NAME: &'static str = stringify!($float);
            const FLOOR: f64 = $floor;
            const REACH: f64 = $reach;

            #[inline(always)]
            fn of(value: f64) -> Self {
                value as Self
            }

            #[inline(always)]
            fn wide(self) -> f64 {
                self.into()
            }

            #[inline(always)]
            fn exp_or_zero(self) -> Self {
                const BITS: u32 = <$float>::MANTISSA_DIGITS - 1;
                // Adding this rounds to an integer, which is left in the low bits.
                const ROUND: $float = (3_u64 << (BITS - 1)) as $float;
                let shifted = self * Self::of(std::f64::consts::LOG2_E) + ROUND;
                let n = shifted - ROUND;
                let r = self - n * Self::of(LN_2_HIGH) - n * Self::of(LN_2_LOW);
                let terms = INVERSE_FACTORIALS[..$degree].iter().rev();
                let highest = Self::of(INVERSE_FACTORIALS[$degree]);
                let exp_r = terms.fold(highest, |sum, &term| sum * r + Self::of(term));
                let one = Self::of(1.0).to_bits();
                let two_to_n = Self::from_bits((shifted.to_bits() << BITS).wrapping_add(one));
                if self < Self::of(Self::FLOOR) {
                    0.0
                } else {
                    exp_r * two_to_n
                }
            }
        }
    };
}

real!(f32, floor: -60.0, reach: 15.0, degree: 7);
real!(f64, floor: -450.0, reach: 100.0, degree: 12);

/// ln 2 in two parts, the first short enough that its multiples are exact.
const LN_2_HIGH: f64 = 355.0 / 512.0;
const LN_2_LOW: f64 = -2.121_944_400_546_905_8e-4;

const INVERSE_FACTORIALS: [f64; 13] = {
    let (mut terms, mut k) = ([1.0; 13], 1);
    while k < terms.len() {
        terms[k] = terms[k - 1] / k as f64;
        k += 1;
    }
    terms
};

/// Lets the compiler vectorise the plain loops of `body` for this processor.
///
/// Mark the closure `#[inline(always)]`, or it is compiled for the baseline processor.
#[inline(always)]
pub(crate) fn vectorize<R>(body: impl FnOnce() -> R) -> R {
    pulp::Arch::new().dispatch(body)
}

#[cfg(test)]
mod tests {
    use super::Real;

    fn check<T: Real>() {
        for step in 0..=10_000 {
            let x = T::of(T::FLOOR + (T::REACH - T::FLOOR) * f64::from(step) / 1e4);
            let error = x.exp_or_zero().wide() / x.wide().exp() - 1.0;
            assert!(error.abs() < 4.0 * T::epsilon().wide(), "{x}: {error}");
        }
        for x in [T::FLOOR - 1.0, -1e30, f64::NEG_INFINITY] {
            assert_eq!(T::of(x).exp_or_zero(), T::zero());
        }
    }

    #[test]
    fn the_exponential_is_right_to_a_few_units_in_the_last_place() {
        check::<f32>();
        check::<f64>();
    }
}
