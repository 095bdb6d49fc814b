//! The operands of a product, with their shapes checked.

use ndarray::{ArrayView2, ArrayViewMut2};
use pulp::Simd;

use super::finish::Finish;
use crate::isa::Isa;

/// A product whose shapes agree, which the unchecked loops rely on.
pub(super) struct Product<'a> {
    pub lhs: ArrayView2<'a, f32>,
    pub rhs: ArrayView2<'a, f32>,
    pub finish: Finish<'a>,
    pub out: ArrayViewMut2<'a, f32>,
}

impl<'a> Product<'a> {
    pub fn checked<'l: 'a, 'r: 'a, 'o: 'a>(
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

    /// Writes `sums`, which has rows of `width`, to the output from `corner` on, as `finish` says.
    #[inline(always)]
    pub fn finish_block<S: Simd>(
        &mut self,
        simd: S,
        sums: &[f32],
        width: usize,
        corner: [usize; 2],
    ) {
        let [top, left] = corner;
        let (finish, right) = (self.finish.skip(left), self.out.ncols().min(left + width));
        for (row, sums) in (top..self.out.nrows()).zip(sums.chunks_exact(width)) {
            let out = self.out.row_mut(row).into_slice().expect("checked");
            finish.row(simd, sums, &mut out[left..right]);
        }
    }
}
