//! The product on vector registers, a tile of sums at a time.
#![allow(unsafe_code)]

use pulp::Simd;

use super::checked::Product;
use super::finish::{Finish, activate};
use super::pairs::unpair;
#[cfg(target_arch = "x86_64")]
use crate::bf16_units::Dot;
use crate::isa::Kernel;

/// The rows of the tallest tile, and the columns of the widest.
const MAX_TILE: usize = 8 * 32;

/// `sum + left·right`, on words.
trait MulAdd<S: Simd>: Copy {
    fn mul_add(self, simd: S, left: S::f32s, right: S::f32s, sum: S::f32s) -> S::f32s;
}

#[derive(Clone, Copy)]
struct Arithmetic<const PAIRS: bool, const FMA: bool>;

impl<S: Simd, const PAIRS: bool, const FMA: bool> MulAdd<S> for Arithmetic<PAIRS, FMA> {
    #[inline(always)]
    fn mul_add(self, simd: S, left: S::f32s, right: S::f32s, sum: S::f32s) -> S::f32s {
        if PAIRS {
            let ([a, b], [c, d]) = (unpair(simd, left), unpair(simd, right));
            simd.add_f32s(simd.add_f32s(sum, simd.mul_f32s(b, d)), simd.mul_f32s(a, c))
        } else if FMA {
            simd.mul_add_f32s(left, right, sum)
        } else {
            simd.add_f32s(simd.mul_f32s(left, right), sum)
        }
    }
}

/// A product in f32 arithmetic, which with `PAIRS` emulates bf16.
pub(super) struct Plain<'a, const PAIRS: bool>(pub Product<'a>);

impl<const PAIRS: bool> Kernel for Plain<'_, PAIRS> {
    type Output = ();

    #[inline(always)]
    fn run<S: Simd, const TILE_ROWS: usize, const FMA: bool>(self, simd: S) {
        self.0.tiles::<S, TILE_ROWS>(simd, Arithmetic::<PAIRS, FMA>);
    }
}

#[cfg(target_arch = "x86_64")]
impl Dot {
    pub(super) fn multiply(self, product: Product) {
        #[target_feature(enable = "avx512bf16,avx512bw,avx512cd,avx512dq,avx512vl,bmi2,lzcnt")]
        fn enabled(dot: Dot, product: Product) {
            product.tiles::<_, 8>(dot.simd(), dot);
        }
        // SAFETY: `self` is proof of these features.
        unsafe { enabled(self, product) }
    }
}

#[cfg(target_arch = "x86_64")]
impl MulAdd<pulp::x86::V4> for Dot {
    #[inline(always)]
    fn mul_add(
        self,
        _: pulp::x86::V4,
        left: pulp::f32x16,
        right: pulp::f32x16,
        sum: pulp::f32x16,
    ) -> pulp::f32x16 {
        use std::arch::x86_64::{__m512bh, _mm512_dpbf16_ps};
        use std::mem::transmute;
        // SAFETY: `self` is proof of the instruction, and any 512 bits are 32 bf16 values.
        pulp::cast(unsafe {
            let (left, right) = (
                transmute::<pulp::f32x16, __m512bh>(left),
                transmute::<pulp::f32x16, __m512bh>(right),
            );
            _mm512_dpbf16_ps(pulp::cast(sum), left, right)
        })
    }
}

/// Where a tile's operands and output start, and the steps through them.
struct Tile<'a> {
    lhs: *const f32,
    lhs_steps: [isize; 2],
    rhs: *const f32,
    rhs_step: isize,
    depth: usize,
    out: *mut f32,
    out_step: isize,
    finish: Finish<'a>,
}

impl Product<'_> {
    #[inline(always)]
    fn tiles<S: Simd, const TILE_ROWS: usize>(mut self, simd: S, with: impl MulAdd<S>) {
        let columns = self.out.ncols();
        for left in (0..columns).step_by(2 * S::F32_LANES) {
            if columns - left > S::F32_LANES {
                self.panel::<S, TILE_ROWS, 2>(simd, with, left);
            } else {
                self.panel::<S, TILE_ROWS, 1>(simd, with, left);
            }
        }
    }

    /// Computes `VECTORS` vectors of every output row, from column `left` on.
    #[inline(always)]
    fn panel<S: Simd, const TILE_ROWS: usize, const VECTORS: usize>(
        &mut self,
        simd: S,
        with: impl MulAdd<S>,
        left: usize,
    ) {
        let ((rows, columns), width) = (self.out.dim(), VECTORS * S::F32_LANES);
        let is_ragged = columns - left < width;
        let lhs_steps = [self.lhs.strides()[0], self.lhs.strides()[1]];
        #[expect(clippy::unnecessary_lazy_evaluations, reason = "zeroing takes time")]
        let mut spilled = is_ragged.then(|| [0.0; MAX_TILE]);
        let mut top = 0;
        while top < rows {
            // The last tiles share their rows evenly: a short tile has too few independent sums
            // to hide the latency of a multiply-add.
            let height = match rows - top {
                rest if rest >= 2 * TILE_ROWS => TILE_ROWS,
                rest if rest > TILE_ROWS => rest / 2,
                rest => rest,
            };
            let (out, out_step, finish) = match &mut spilled {
                Some(spilled) => (spilled.as_mut_ptr(), width as isize, Finish::Store),
                None => {
                    let step = self.out.strides()[0];
                    let corner = top as isize * step + left as isize;
                    let out = self.out.as_mut_ptr().wrapping_offset(corner);
                    (out, step, self.finish.skip(left))
                }
            };
            let tile = Tile {
                lhs: (self.lhs.as_ptr()).wrapping_offset(top as isize * lhs_steps[0]),
                lhs_steps,
                rhs: self.rhs.as_ptr().wrapping_add(left),
                rhs_step: self.rhs.strides()[0],
                depth: self.rhs.nrows(),
                out,
                out_step,
                finish,
            };
            // SAFETY: `Product::checked` saw to it that `lhs` has these rows and `rhs` these
            // vectors. The output has them too unless it is ragged, and then `spilled` has.
            unsafe {
                match height {
                    8 if TILE_ROWS >= 8 => tile.run::<S, 8, VECTORS>(simd, with),
                    7 if TILE_ROWS >= 7 => tile.run::<S, 7, VECTORS>(simd, with),
                    6 if TILE_ROWS >= 6 => tile.run::<S, 6, VECTORS>(simd, with),
                    5 if TILE_ROWS >= 5 => tile.run::<S, 5, VECTORS>(simd, with),
                    4 => tile.run::<S, 4, VECTORS>(simd, with),
                    3 => tile.run::<S, 3, VECTORS>(simd, with),
                    2 => tile.run::<S, 2, VECTORS>(simd, with),
                    _ => tile.run::<S, 1, VECTORS>(simd, with),
                }
            }
            if let Some(spilled) = &spilled {
                self.finish_block(simd, &spilled[..height * width], width, [top, left]);
            }
            top += height;
        }
    }
}

impl Tile<'_> {
    /// # Safety
    ///
    /// The operands and the output must have `ROWS` rows and `VECTORS` vectors of columns.
    // Loops over constant ranges unroll, which keeps the sums in registers.
    #[allow(clippy::needless_range_loop)]
    #[inline(always)]
    unsafe fn run<S: Simd, const ROWS: usize, const VECTORS: usize>(
        self,
        simd: S,
        with: impl MulAdd<S>,
    ) {
        let zero = simd.splat_f32s(0.0);
        let mut sums = [[zero; VECTORS]; ROWS];
        let (mut lhs, mut rhs) = (self.lhs, self.rhs);
        for _ in 0..self.depth {
            let mut right = [zero; VECTORS];
            for v in 0..VECTORS {
                // SAFETY: the caller guarantees these rows and columns.
                right[v] = unsafe { rhs.cast::<S::f32s>().add(v).read_unaligned() };
            }
            for r in 0..ROWS {
                // SAFETY: the caller guarantees these rows and columns.
                let left = simd.splat_f32s(unsafe { *lhs.offset(r as isize * self.lhs_steps[0]) });
                for v in 0..VECTORS {
                    sums[r][v] = with.mul_add(simd, left, right[v], sums[r][v]);
                }
            }
            lhs = lhs.wrapping_offset(self.lhs_steps[1]);
            rhs = rhs.wrapping_offset(self.rhs_step);
        }

        let out = |r: usize, v: usize| {
            let row = self.out.wrapping_offset(r as isize * self.out_step);
            row.cast::<S::f32s>().wrapping_add(v)
        };
        match self.finish {
            Finish::Store => {}
            Finish::Accumulate => {
                for r in 0..ROWS {
                    for v in 0..VECTORS {
                        // SAFETY: the caller guarantees these rows and columns.
                        let before = unsafe { out(r, v).read_unaligned() };
                        sums[r][v] = simd.add_f32s(before, sums[r][v]);
                    }
                }
            }
            Finish::Activate { bias, slope } => {
                let bias = &S::as_simd_f32s(bias).0[..VECTORS];
                for r in 0..ROWS {
                    for v in 0..VECTORS {
                        sums[r][v] = activate(simd, sums[r][v], bias[v], slope);
                    }
                }
            }
        }
        for r in 0..ROWS {
            for v in 0..VECTORS {
                // SAFETY: the caller guarantees these rows and columns.
                unsafe { out(r, v).write_unaligned(sums[r][v]) };
            }
        }
    }
}
