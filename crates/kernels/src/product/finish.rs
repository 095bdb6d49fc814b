//! The last step of a product: storing each sum, adding it, or applying a bias and an activation.

use pulp::Simd;

/// What is done with each finished sum `s`.
#[derive(Clone, Copy)]
pub(crate) enum Finish<'a> {
    /// `out = s`
    Store,
    /// `out += s`
    Accumulate,
    /// `out = max(t, slope·t)`, where `t = s + bias[column]`
    Activate { bias: &'a [f32], slope: f32 },
}

impl Finish<'_> {
    /// This operation for the columns from `first` on.
    #[inline(always)]
    pub(crate) fn skip(self, first: usize) -> Self {
        match self {
            Self::Activate { bias, slope } => Self::Activate {
                bias: &bias[first..],
                slope,
            },
            other => other,
        }
    }

    /// Finishes one row, whose last vector may be only partly used.
    #[expect(
        clippy::manual_map,
        reason = "a closure would lose the instruction set"
    )]
    #[inline(always)]
    pub(super) fn row<S: Simd>(self, simd: S, sums: &[f32], out: &mut [f32]) {
        let (sums, len) = (S::as_simd_f32s(sums).0, out.len());
        let (whole, rest) = S::as_mut_simd_f32s(out);
        let last = whole.len();
        let last = match self {
            Self::Store => {
                for (out, &sum) in whole.iter_mut().zip(sums) {
                    *out = sum;
                }
                sums.get(last).copied()
            }
            Self::Accumulate => {
                for (out, &sum) in whole.iter_mut().zip(sums) {
                    *out = simd.add_f32s(*out, sum);
                }
                match sums.get(last) {
                    Some(&sum) => Some(simd.add_f32s(simd.partial_load_f32s(rest), sum)),
                    None => None,
                }
            }
            Self::Activate { bias, slope } => {
                let (bias, more) = S::as_simd_f32s(&bias[..len]);
                for ((out, &sum), &bias) in whole.iter_mut().zip(sums).zip(bias) {
                    *out = activate(simd, sum, bias, slope);
                }
                match sums.get(last) {
                    Some(&sum) => Some(activate(simd, sum, simd.partial_load_f32s(more), slope)),
                    None => None,
                }
            }
        };
        if let Some(last) = last {
            simd.partial_store_f32s(rest, last);
        }
    }
}

#[inline(always)]
pub(crate) fn activate<S: Simd>(simd: S, sum: S::f32s, bias: S::f32s, slope: f32) -> S::f32s {
    let value = simd.add_f32s(sum, bias);
    simd.max_f32s(value, simd.mul_f32s(simd.splat_f32s(slope), value))
}
