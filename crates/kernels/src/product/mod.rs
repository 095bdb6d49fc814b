//! The matrix product that does the multiplications of every layer.
//!
//! Its operands are matrices of 32-bit *words*. In f32 a word is one value. In bf16 it is a pair of
//! values from two terms of the sum ([`pairs`]), so the sum has half as many words as terms.

#[cfg(target_arch = "x86_64")]
mod amx;
mod checked;
mod finish;
mod operand;
pub(crate) mod pairs;
mod tile;
mod transpose;
mod views;

use ndarray::{ArrayView2, ArrayViewMut2};

use crate::isa::{Isa, Multiplier};
use checked::Product;
pub(crate) use finish::{Finish, activate};
pub(crate) use operand::Operand;
pub(crate) use transpose::transpose;
pub(crate) use views::{matrix, matrix_mut};

/// Computes `lhs · rhs`, and writes it to `out` as `finish` says.
///
/// `rhs` is read in whole vectors, so it must have `out`'s columns rounded up to those. In bf16 the
/// same holds for the rows of `lhs` and for the words of the sum. [`Operand`] adds this padding.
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
