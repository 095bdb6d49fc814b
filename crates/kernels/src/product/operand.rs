//! Matrices of values, made into the padded words that a product reads.

use ndarray::{ArrayView2, Axis};
use pulp::Simd;

use super::pairs;
use super::transpose::transpose;
use super::views::matrix;
use crate::buffer::Buffer;
use crate::isa::{Isa, Kernel};

/// A right operand whose rows are at most this far apart stays in cache without being packed.
const NEAR: isize = 128;

/// An operand of [`super::multiply`], from a matrix whose rows or columns are contiguous.
pub(crate) enum Operand<'a> {
    Borrowed(ArrayView2<'a, f32>),
    Packed {
        words: Buffer,
        width: usize,
        is_transposed: bool,
    },
}

impl<'a> Operand<'a> {
    pub(crate) fn left(isa: Isa, lhs: ArrayView2<'a, f32>) -> Self {
        match (isa.is_bf16(), has_contiguous_rows(lhs)) {
            (false, _) => Self::Borrowed(lhs),
            (true, true) => Self::pack(isa, lhs, Pairs::Along, false),
            (true, false) => Self::pack(isa, lhs.t(), Pairs::Down, true),
        }
    }

    pub(crate) fn right(isa: Isa, rhs: ArrayView2<'a, f32>) -> Self {
        Self::right_within(NEAR, isa, rhs)
    }

    /// A right operand that is packed only if the product could not read it otherwise.
    pub(crate) fn right_in_place(isa: Isa, rhs: ArrayView2<'a, f32>) -> Self {
        Self::right_within(isize::MAX, isa, rhs)
    }

    fn right_within(stride: isize, isa: Isa, rhs: ArrayView2<'a, f32>) -> Self {
        let fits = rhs.ncols().is_multiple_of(isa.lanes()) && rhs.strides()[0] <= stride;
        match (isa.is_bf16(), has_contiguous_rows(rhs)) {
            (false, true) if fits => Self::Borrowed(rhs),
            (false, true) => Self::pack(isa, rhs, Pairs::None, false),
            (false, false) => Self::transposed(isa, rhs.t()),
            (true, true) => Self::pack(isa, rhs, Pairs::Down, false),
            (true, false) => Self::transposed(isa, Self::left(isa, rhs.reversed_axes()).view()),
        }
    }

    /// The transpose of a matrix of words.
    pub(super) fn transposed(isa: Isa, from: ArrayView2<f32>) -> Self {
        let width = from.nrows().next_multiple_of(isa.lanes());
        let mut words = Buffer::scratch(from.ncols() * width);
        if width > from.nrows() {
            words.fill(0.0);
        }
        transpose(isa, from, &mut words, width);
        Self::Packed {
            words,
            width,
            is_transposed: false,
        }
    }

    fn pack(isa: Isa, from: ArrayView2<f32>, pairs: Pairs, is_transposed: bool) -> Self {
        let ((rows, columns), lanes) = (from.dim(), isa.lanes());
        let (rows, width) = match pairs {
            Pairs::None => (rows, columns.next_multiple_of(lanes)),
            Pairs::Down => (pairs::words(rows, lanes), columns.next_multiple_of(lanes)),
            Pairs::Along => (rows.next_multiple_of(lanes), pairs::words(columns, lanes)),
        };
        let mut words = Buffer::scratch(rows * width);
        isa.dispatch(Pack {
            from: from.view(),
            pairs,
            to: &mut words,
            width,
        });
        Self::Packed {
            words,
            width,
            is_transposed,
        }
    }

    pub(crate) fn view(&self) -> ArrayView2<'_, f32> {
        match self {
            Self::Borrowed(view) => view.view(),
            Self::Packed {
                words,
                width,
                is_transposed,
            } => match matrix(words, *width) {
                view if *is_transposed => view.reversed_axes(),
                view => view,
            },
        }
    }
}

fn has_contiguous_rows(view: ArrayView2<f32>) -> bool {
    view.ncols() == 1 || view.stride_of(Axis(1)) == 1
}

/// Where the two terms of a word lie.
#[derive(Clone, Copy)]
enum Pairs {
    None,
    /// Both terms are in one row.
    Along,
    /// Both terms are in one column.
    Down,
}

struct Pack<'a> {
    from: ArrayView2<'a, f32>,
    pairs: Pairs,
    to: &'a mut [f32],
    width: usize,
}

impl Kernel for Pack<'_> {
    type Output = ();

    #[inline(always)]
    fn run<S: Simd, const TILE_ROWS: usize, const FMA: bool>(self, simd: S) {
        let from = self.from;
        for (index, to) in self.to.chunks_exact_mut(self.width).enumerate() {
            let to = S::as_mut_simd_f32s(to).0.iter_mut().enumerate();
            match self.pairs {
                Pairs::None => {
                    let row = Row::<S>::of(from, index);
                    for (v, to) in to {
                        *to = row.vector(simd, v);
                    }
                }
                Pairs::Along => {
                    let row = Row::<S>::of(from, index);
                    for (v, to) in to {
                        let (low, high) = (row.vector(simd, 2 * v), row.vector(simd, 2 * v + 1));
                        *to = pairs::pair(simd, low, high);
                    }
                }
                Pairs::Down => {
                    let [low, high] = pairs::terms(index, S::F32_LANES);
                    let (low, high) = (Row::<S>::of(from, low), Row::<S>::of(from, high));
                    for (v, to) in to {
                        *to = pairs::pair(simd, low.vector(simd, v), high.vector(simd, v));
                    }
                }
            }
        }
    }
}

/// A row of a matrix that is zero beyond its edges.
struct Row<'a, S: Simd>(&'a [S::f32s], &'a [f32]);

impl<'a, S: Simd> Row<'a, S> {
    #[inline(always)]
    fn of(matrix: ArrayView2<'a, f32>, index: usize) -> Self {
        if index >= matrix.nrows() {
            return Self(&[], &[]);
        }
        let row = matrix.index_axis_move(Axis(0), index);
        let (whole, rest) = S::as_simd_f32s(row.to_slice().expect("a row"));
        Self(whole, rest)
    }

    #[inline(always)]
    fn vector(&self, simd: S, index: usize) -> S::f32s {
        match self.0.get(index) {
            Some(&vector) => vector,
            None if index == self.0.len() && !self.1.is_empty() => simd.partial_load_f32s(self.1),
            None => simd.splat_f32s(0.0),
        }
    }
}
