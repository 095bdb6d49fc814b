//! Winograd's transforms: from windows of pixels to their values at the interpolation points, and
//! back by the transposed matrices.

use std::ops::Range;

use ndarray::{ArrayView2, ArrayViewMut2};
use pulp::Simd;

use super::windows::{MAX_POINTS, Span, Windows};
use crate::buffer::Buffer;
use crate::isa::{Isa, Kernel};
use crate::product::{Finish, activate, matrix, matrix_mut, pairs};

/// A transform's matrix, with a row for each point and a column for each pixel or tap.
type Matrix = &'static [&'static [f32]];

/// `Bᵀ`, `A` and `G` of F(2, 2), at the points 0, 1 and ∞.
const TWO: [Matrix; 3] = [
    &[&[1., -1., 0.], &[0., 1., 0.], &[0., -1., 1.]],
    &[&[1., 0.], &[1., 1.], &[0., 1.]],
    &[&[1., 0.], &[1., 1.], &[0., 1.]],
];

/// The same matrices for F(4, 2), at 0, 1, −1, 2 and ∞.
const FOUR: [Matrix; 3] = [
    &[
        &[2., -1., -2., 1., 0.],
        &[0., -2., -1., 1., 0.],
        &[0., 2., -3., 1., 0.],
        &[0., -1., 0., 1., 0.],
        &[0., 2., -1., -2., 1.],
    ],
    &[
        &[1., 0., 0., 0.],
        &[1., 1., 1., 1.],
        &[1., -1., 1., -1.],
        &[1., 2., 4., 8.],
        &[0., 0., 0., 1.],
    ],
    &[
        &[0.5, 0.],
        &[-0.5, -0.5],
        &[-1. / 6., 1. / 6.],
        &[1. / 6., 1. / 3.],
        &[0., 1.],
    ],
];

/// What is transformed: the large image, the small image or the weights.
#[derive(Clone, Copy)]
pub(super) enum Role {
    Large,
    Small,
    Weights,
}

/// Which operand of the matrix product the transformed values become. In bf16 this decides how they
/// are packed in pairs.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Summed {
    OverColumns,
    OverRows,
}

/// Transformed values, as one matrix for each interpolation point.
pub(super) struct Points<B = Buffer> {
    values: B,
    rows: usize,
    width: usize,
}

impl Points {
    pub(super) fn scratch(side: usize, rows: usize, width: usize) -> Self {
        let values = Buffer::scratch(Self::len(side, rows, width));
        Self::over(values, rows, width)
    }

    pub(super) fn len(side: usize, rows: usize, width: usize) -> usize {
        (side + 1).pow(2) * Points::over((), rows, width).step()
    }
}

impl<B> Points<B> {
    pub(super) fn over(values: B, rows: usize, width: usize) -> Self {
        Self {
            values,
            rows,
            width,
        }
    }

    /// The distance between two points' matrices. It is an odd number of cache lines, so that a
    /// window's points do not evict each other.
    fn step(&self) -> usize {
        (self.rows * self.width).next_multiple_of(32) + 16
    }
}

impl<B: std::ops::Deref<Target = [f32]>> Points<B> {
    pub(super) fn matrices(&self) -> impl Iterator<Item = ArrayView2<'_, f32>> {
        let each = self.values.chunks_exact(self.step());
        each.map(|values| matrix(&values[..self.rows * self.width], self.width))
    }
}

impl<B: std::ops::DerefMut<Target = [f32]>> Points<B> {
    pub(super) fn matrices_mut(&mut self) -> impl Iterator<Item = ArrayViewMut2<'_, f32>> {
        let (step, len, width) = (self.step(), self.rows * self.width, self.width);
        let each = self.values.chunks_exact_mut(step);
        each.map(move |values| matrix_mut(&mut values[..len], width))
    }
}

/// One of the three matrices, applied along both axes of some windows.
pub(super) struct Transform {
    pub isa: Isa,
    /// The side of a tile of the small image: 2 or 4.
    pub side: usize,
    pub role: Role,
    pub windows: Windows,
}

impl Transform {
    /// The number of columns in the transformed matrices, before any bf16 pairing.
    pub(super) fn width(&self) -> usize {
        self.windows.columns.len() * self.isa.lanes()
    }

    /// Transforms some `rows` of the windows of `source` into operands of the product.
    pub(super) fn spread(&self, source: &[f32], rows: Range<usize>, summed: Summed) -> Points {
        let (lanes, pairs) = (self.isa.lanes(), self.isa.is_bf16().then_some(summed));
        let (height, width) = match pairs {
            None => (rows.len(), self.width()),
            Some(Summed::OverRows) => (pairs::words(rows.len(), lanes), self.width()),
            Some(Summed::OverColumns) => (
                rows.len().next_multiple_of(lanes),
                pairs::words(self.width(), lanes),
            ),
        };
        let mut points = Points::scratch(self.side, height, width);
        self.isa.dispatch(Spread {
            transform: self,
            source,
            rows,
            pairs,
            points: &mut points,
        });
        points
    }

    /// The transpose of [`Self::spread`]. Rows must come in order, since large windows overlap.
    pub(super) fn collect(
        &self,
        points: &Points<impl std::ops::Deref<Target = [f32]>>,
        rows: Range<usize>,
        target: &mut [f32],
        finish: Finish,
    ) {
        self.isa.dispatch(Collect {
            transform: self,
            points: Points::over(&points.values, points.rows, points.width),
            rows,
            target,
            finish,
        });
    }
}

/// Repeats `body` for each `index` below `count`. The compiler folds the matrices' constants only
/// if the loop is unrolled.
macro_rules! unrolled {
    ($index:ident < $count:expr, $body:block) => {
        unrolled!($index, $count, $body, 0 1 2 3 4)
    };
    ($index:ident, $count:expr, $body:block, $($value:literal)*) => {
        $(if $value < $count {
            let $index: usize = $value;
            $body
        })*
    };
}

/// Calls a method with the transform's matrix as a constant.
macro_rules! specialised {
    ($self:ident.$method:ident::<$s:ty, $fma:ident>($simd:expr)) => {
        match ($self.transform.side, $self.transform.role) {
            (2, Role::Large) => $self.$method::<$s, $fma>($simd, TWO[0]),
            (2, _) => $self.$method::<$s, $fma>($simd, TWO[1]),
            (_, Role::Large) => $self.$method::<$s, $fma>($simd, FOUR[0]),
            (_, Role::Small) => $self.$method::<$s, $fma>($simd, FOUR[1]),
            (_, Role::Weights) => $self.$method::<$s, $fma>($simd, FOUR[2]),
        }
    };
}

type Line<S> = [<S as Simd>::f32s; MAX_POINTS];
type Square<S> = [Line<S>; MAX_POINTS];

/// `M·x`, or `Mᵀ·x` if `BACK`, with no multiplication by 0 or ±1.
#[inline(always)]
fn mix<S: Simd, const FMA: bool, const BACK: bool>(simd: S, m: Matrix, x: Line<S>) -> Line<S> {
    let (outputs, inputs) = if BACK {
        (m[0].len(), m.len())
    } else {
        (m.len(), m[0].len())
    };
    let mut y = x;
    unrolled!(i < outputs, {
        let mut sum = None;
        unrolled!(j < inputs, {
            if (if BACK { m[j][i] } else { m[i][j] }) == 1.0 {
                sum = Some(add_scaled::<S, FMA>(simd, sum, 1.0, x[j]));
            }
        });
        unrolled!(j < inputs, {
            let factor = if BACK { m[j][i] } else { m[i][j] };
            if factor != 0.0 && factor != 1.0 {
                sum = Some(add_scaled::<S, FMA>(simd, sum, factor, x[j]));
            }
        });
        y[i] = sum.expect("no row or column is zero");
    });
    y
}

#[inline(always)]
fn add_scaled<S: Simd, const FMA: bool>(
    simd: S,
    sum: Option<S::f32s>,
    factor: f32,
    x: S::f32s,
) -> S::f32s {
    match (sum, factor) {
        (None, 1.0) => x,
        (None, _) => simd.mul_f32s(simd.splat_f32s(factor), x),
        (Some(sum), 1.0) => simd.add_f32s(sum, x),
        (Some(sum), -1.0) => simd.sub_f32s(sum, x),
        (Some(sum), _) if FMA => simd.mul_add_f32s(simd.splat_f32s(factor), x, sum),
        (Some(sum), _) => simd.add_f32s(sum, simd.mul_f32s(simd.splat_f32s(factor), x)),
    }
}

#[inline(always)]
fn column<S: Simd>(square: &Square<S>, j: usize) -> Line<S> {
    let [a, b, c, d, e] = square;
    [a[j], b[j], c[j], d[j], e[j]]
}

struct Spread<'a> {
    transform: &'a Transform,
    source: &'a [f32],
    rows: Range<usize>,
    pairs: Option<Summed>,
    points: &'a mut Points,
}

impl Kernel for Spread<'_> {
    type Output = ();

    #[inline(always)]
    fn run<S: Simd, const TILE_ROWS: usize, const FMA: bool>(self, simd: S) {
        match (self.pairs, self.transform.side, self.transform.role) {
            (None, ..) => specialised!(self.single::<S, FMA>(simd)),
            (_, 2, Role::Large) => self.paired::<S, FMA>(simd, TWO[0]),
            (_, 2, _) => self.paired::<S, FMA>(simd, TWO[1]),
            _ => unreachable!("larger tiles would magnify the rounding of bf16"),
        }
    }
}

/// A window that is transformed along one axis, and not yet along the other.
#[inline(always)]
fn read<S: Simd, const FMA: bool>(
    simd: S,
    m: Matrix,
    source: &[S::f32s],
    [ys, xs]: &[Span; 2],
) -> Square<S> {
    let zero = simd.splat_f32s(0.0);
    let mut square = [[zero; MAX_POINTS]; MAX_POINTS];
    unrolled!(i < m[0].len(), {
        let row = source.get(ys.offsets[i] as usize..).unwrap_or(&[]);
        unrolled!(j < m[0].len(), {
            if let Some(&value) = row.get(xs.offsets[j] as usize) {
                square[i][j] = value;
            }
        });
        square[i] = mix::<S, FMA, false>(simd, m, square[i]);
    });
    square
}

impl Spread<'_> {
    #[inline(always)]
    fn single<S: Simd, const FMA: bool>(self, simd: S, m: Matrix) {
        let (windows, step) = (&self.transform.windows, self.points.step() / S::F32_LANES);
        let source = S::as_simd_f32s(self.source).0;
        let out = S::as_mut_simd_f32s(&mut self.points.values).0;
        let mut at = 0;
        for row in self.rows {
            let (start, spans) = windows.row(row);
            for &(phase, channel) in &windows.columns {
                let square = read::<S, FMA>(simd, m, &source[start + channel..], &spans[phase]);
                unrolled!(j < m.len(), {
                    let line = mix::<S, FMA, false>(simd, m, column::<S>(&square, j));
                    unrolled!(i < m.len(), {
                        out[(j * m.len() + i) * step + at] = line[i];
                    });
                });
                at += 1;
            }
        }
    }

    #[inline(always)]
    fn paired<S: Simd, const FMA: bool>(self, simd: S, m: Matrix) {
        const NOWHERE: (usize, &[[Span; 2]]) = (0, &[[Span::NOWHERE; 2]; 4]);
        let (windows, step) = (&self.transform.windows, self.points.step() / S::F32_LANES);
        let (height, width) = (self.points.rows, self.points.width / S::F32_LANES);
        let source = S::as_simd_f32s(self.source).0;
        let out = S::as_mut_simd_f32s(&mut self.points.values).0;
        let row = |index: usize| match self.rows.start + index {
            row if row < self.rows.end => windows.row(row),
            _ => NOWHERE,
        };
        let is_down = self.pairs == Some(Summed::OverRows);
        for index in 0..height {
            let [first, second] = match is_down {
                true => pairs::terms(index, S::F32_LANES).map(row),
                false => [row(index); 2],
            };
            for v in 0..width {
                let (low, high) = if is_down { (v, v) } else { (2 * v, 2 * v + 1) };
                let (phase, channel) = windows.columns[low];
                let low = read::<S, FMA>(simd, m, &source[first.0 + channel..], &first.1[phase]);
                let (from, spans) = match windows.columns.get(high) {
                    Some(&(phase, channel)) => (&source[second.0 + channel..], &second.1[phase]),
                    None => (source, &NOWHERE.1[0]),
                };
                let high = read::<S, FMA>(simd, m, from, spans);
                unrolled!(j < m.len(), {
                    let low = mix::<S, FMA, false>(simd, m, column::<S>(&low, j));
                    let high = mix::<S, FMA, false>(simd, m, column::<S>(&high, j));
                    unrolled!(i < m.len(), {
                        let at = (j * m.len() + i) * step + index * width + v;
                        out[at] = pairs::pair(simd, low[i], high[i]);
                    });
                });
            }
        }
    }
}

struct Collect<'a> {
    transform: &'a Transform,
    points: Points<&'a [f32]>,
    rows: Range<usize>,
    target: &'a mut [f32],
    finish: Finish<'a>,
}

impl Kernel for Collect<'_> {
    type Output = ();

    #[inline(always)]
    fn run<S: Simd, const TILE_ROWS: usize, const FMA: bool>(self, simd: S) {
        specialised!(self.write::<S, FMA>(simd));
    }
}

impl Collect<'_> {
    #[inline(always)]
    fn write<S: Simd, const FMA: bool>(self, simd: S, m: Matrix) {
        let (windows, step) = (&self.transform.windows, self.points.step() / S::F32_LANES);
        let points = S::as_simd_f32s(self.points.values).0;
        let target = S::as_mut_simd_f32s(self.target).0;
        let (bias, slope) = match self.finish {
            Finish::Activate { bias, slope } => (S::as_simd_f32s(bias).0, slope),
            _ => (&[][..], 1.0),
        };
        // Only a large window has as many pixels as points, and only it overlaps others.
        let (size, overlaps) = (m[0].len(), m[0].len() == m.len());
        let zero = simd.splat_f32s(0.0);
        let mut at = 0;
        for row in self.rows {
            let (start, spans) = windows.row(row);
            for &(phase, channel) in &windows.columns {
                let mut square = [[zero; MAX_POINTS]; MAX_POINTS];
                unrolled!(j < m.len(), {
                    unrolled!(i < m.len(), {
                        square[j][i] = points[(j * m.len() + i) * step + at];
                    });
                    square[j] = mix::<S, FMA, true>(simd, m, square[j]);
                });
                at += 1;

                let ([ys, xs], bias) = (&spans[phase], bias.get(channel));
                unrolled!(i < size, {
                    let line = mix::<S, FMA, true>(simd, m, column::<S>(&square, i));
                    let first = start + channel + ys.offsets[i] as usize;
                    let row = target.get_mut(first..).unwrap_or(&mut []);
                    unrolled!(j < size, {
                        if let Some(out) = row.get_mut(xs.offsets[j] as usize) {
                            let is_begun = i == 0 && ys.follows || j == 0 && xs.follows;
                            let is_open =
                                i + 1 == size && ys.precedes || j + 1 == size && xs.precedes;
                            let sum = match overlaps && is_begun {
                                true => simd.add_f32s(*out, line[j]),
                                false => line[j],
                            };
                            *out = match bias {
                                Some(&bias) if !(overlaps && is_open) => {
                                    activate(simd, sum, bias, slope)
                                }
                                _ => sum,
                            };
                        }
                    });
                });
            }
        }
    }
}
