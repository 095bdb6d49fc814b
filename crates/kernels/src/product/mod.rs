//! The matrix product that does the multiplications of every layer.
//!
//! Its operands are matrices of 32-bit *words*. In f32 a word is one value. In bf16 it is a pair of
//! values from two terms of the sum ([`pairs`]), so the sum has half as many words as terms.

#[cfg(target_arch = "x86_64")]
mod amx;
mod operand;
pub(crate) mod pairs;
mod tile;
mod transpose;

use ndarray::{ArrayView2, ArrayViewMut2};
use pulp::Simd;

use crate::isa::{Isa, Multiplier};
#[cfg(target_arch = "x86_64")]
pub(crate) use amx::Amx;
pub(crate) use operand::Operand;
#[cfg(target_arch = "x86_64")]
pub(crate) use tile::Dot;
pub(crate) use transpose::transpose;

/// What becomes of a finished sum `s`.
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
    /// The same, for the columns from `first` on.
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
    fn row<S: Simd>(self, simd: S, sums: &[f32], out: &mut [f32]) {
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

/// `lhs · rhs`, finished into `out`.
///
/// `rhs` is read in whole vectors, so it must have `out`'s columns rounded up to those. In bf16 the
/// same holds for the rows of `lhs` and for the words of the sum. [`Operand`] pads so.
pub(crate) fn multiply(
    isa: Isa,
    lhs: ArrayView2<f32>,
    rhs: ArrayView2<f32>,
    finish: Finish,
    out: ArrayViewMut2<f32>,
) {
    let product = Product::checked(isa, lhs, rhs, finish, out);
    match isa.multiplier() {
        Multiplier::F32 => isa.dispatch(tile::Plain::<false>(product)),
        Multiplier::EmulatedBf16 => isa.dispatch(tile::Plain::<true>(product)),
        #[cfg(target_arch = "x86_64")]
        Multiplier::Dot(dot) => dot.multiply(product),
        #[cfg(target_arch = "x86_64")]
        Multiplier::Amx(amx) => amx.multiply(isa, product),
    }
}

/// A product whose shapes agree, which the unchecked loops rely on.
struct Product<'a> {
    lhs: ArrayView2<'a, f32>,
    rhs: ArrayView2<'a, f32>,
    finish: Finish<'a>,
    out: ArrayViewMut2<'a, f32>,
}

impl<'a> Product<'a> {
    fn checked<'l: 'a, 'r: 'a, 'o: 'a>(
        isa: Isa,
        lhs: ArrayView2<'l, f32>,
        rhs: ArrayView2<'r, f32>,
        finish: Finish<'a>,
        out: ArrayViewMut2<'o, f32>,
    ) -> Self {
        let ((rows, columns), depth) = (out.dim(), lhs.ncols());
        assert!(rows <= lhs.nrows() && depth == rhs.nrows());
        assert!(columns.next_multiple_of(isa.lanes()) <= rhs.ncols() && rhs.strides()[1] == 1);
        assert!(columns == 1 || out.strides()[1] == 1);
        if let Finish::Activate { bias, .. } = finish {
            assert!(columns <= bias.len());
        }
        Self {
            lhs: lhs.reborrow(),
            rhs: rhs.reborrow(),
            finish,
            out: out.reborrow(),
        }
    }

    /// Finishes `sums`, which has rows of `width`, into the output from `corner` on.
    #[inline(always)]
    fn finish_block<S: Simd>(&mut self, simd: S, sums: &[f32], width: usize, corner: [usize; 2]) {
        let [top, left] = corner;
        let (finish, right) = (self.finish.skip(left), self.out.ncols().min(left + width));
        for (row, sums) in (top..self.out.nrows()).zip(sums.chunks_exact(width)) {
            let out = self.out.row_mut(row).into_slice().expect("checked");
            finish.row(simd, sums, &mut out[left..right]);
        }
    }
}

/// `values` as a row-major matrix.
pub(crate) fn matrix(values: &[f32], columns: usize) -> ArrayView2<'_, f32> {
    ArrayView2::from_shape((values.len() / columns, columns), values).expect("the shape fits")
}

/// `values` as a row-major matrix.
pub(crate) fn matrix_mut(values: &mut [f32], columns: usize) -> ArrayViewMut2<'_, f32> {
    ArrayViewMut2::from_shape((values.len() / columns, columns), values).expect("the shape fits")
}
