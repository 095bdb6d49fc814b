//! The register tile that does the multiplications of every layer.
#![allow(unsafe_code)]

use ndarray::ArrayViewMut2;
use pulp::Simd;

use crate::isa::{Isa, Kernel};

/// Vectors across a tile.
const TILE_VECTORS: usize = 2;

/// Columns of the widest tile of any instruction set.
const MAX_COLUMNS: usize = TILE_VECTORS * 16;

/// The most columns that one [`Product`] can have.
pub(crate) fn tile_columns(isa: Isa) -> usize {
    TILE_VECTORS * isa.lanes()
}

/// One row of a product: where its left operand starts, and which row of the output it fills.
#[derive(Clone, Copy)]
pub(crate) struct Row {
    pub lhs: usize,
    pub out: usize,
}

/// A stretch of `len` evenly spaced terms of the sum, with where it starts in each operand.
#[derive(Clone, Copy)]
pub(crate) struct Run {
    pub lhs: usize,
    pub rhs: usize,
    pub len: usize,
}

/// What becomes of a finished sum `s`.
#[derive(Clone, Copy)]
pub(crate) enum Finish {
    /// `out = max(s, slope·s)`
    Activate { slope: f32 },
    /// `out += s`
    Accumulate,
}

/// For each row and each column `c` of the output,
///
/// `s = bias[c] + Σ_run Σ_k lhs[row.lhs + run.lhs + k·lhs_step] · rhs[run.rhs + k·rhs_step + c]`.
///
/// `rhs` is read in whole vectors, so it must extend to the end of its last one.
#[derive(Clone, Copy)]
pub(crate) struct Product<'a> {
    pub lhs: &'a [f32],
    pub lhs_step: usize,
    pub rhs: &'a [f32],
    pub rhs_step: usize,
    pub rows: &'a [Row],
    pub runs: &'a [Run],
    /// Empty for no bias.
    pub bias: &'a [f32],
    pub finish: Finish,
}

impl Product<'_> {
    /// Computes the product into `out`, which is at most [`tile_columns`] wide.
    pub(crate) fn write(self, isa: Isa, mut out: ArrayViewMut2<f32>) {
        if self.rows.is_empty() {
            return;
        }
        let columns = out.ncols();
        assert!((1..=tile_columns(isa)).contains(&columns));
        assert!(columns == 1 || out.strides()[1] == 1);
        self.check_bounds(out.nrows(), columns.next_multiple_of(isa.lanes()));

        let mut bias = [0.0; MAX_COLUMNS];
        bias[..self.bias.len()].copy_from_slice(self.bias);
        isa.dispatch(Checked {
            product: self,
            bias,
            columns,
            out_step: out.strides()[0],
            out: out.as_mut_ptr(),
        });
    }

    fn check_bounds(&self, out_rows: usize, columns_read: usize) {
        let (mut last_lhs, mut last_out) = (0, 0);
        for row in self.rows {
            last_lhs = last_lhs.max(row.lhs);
            last_out = last_out.max(row.out);
        }
        assert!(last_out < out_rows, "row beyond the output");
        for run in self.runs.iter().filter(|run| run.len > 0) {
            let last = |start: usize, step: usize, extra: usize| {
                let span = (run.len - 1).saturating_mul(step);
                start.saturating_add(span).saturating_add(extra)
            };
            assert!(last(run.lhs, self.lhs_step, last_lhs) < self.lhs.len());
            assert!(last(run.rhs, self.rhs_step, columns_read) <= self.rhs.len());
        }
    }
}

/// A product whose every offset is in bounds. Only [`Product::write`] makes one.
struct Checked<'a> {
    product: Product<'a>,
    bias: [f32; MAX_COLUMNS],
    columns: usize,
    out: *mut f32,
    out_step: isize,
}

impl Kernel for Checked<'_> {
    type Output = ();

    #[inline(always)]
    fn run<S: Simd, const TILE_ROWS: usize, const FMA: bool>(self, simd: S) {
        if self.columns > S::F32_LANES {
            self.sweep::<S, TILE_ROWS, TILE_VECTORS, FMA>(simd);
        } else {
            self.sweep::<S, TILE_ROWS, 1, FMA>(simd);
        }
    }
}

impl Checked<'_> {
    #[inline(always)]
    fn sweep<S: Simd, const TILE_ROWS: usize, const VECTORS: usize, const FMA: bool>(
        &self,
        simd: S,
    ) {
        let mut rows = self.product.rows;
        while !rows.is_empty() {
            // The last tiles share their rows evenly: a short tile has too few independent sums
            // to hide the latency of a multiply-add.
            let height = match rows.len() {
                left if left >= 2 * TILE_ROWS => TILE_ROWS,
                left if left > TILE_ROWS => left / 2,
                left => left,
            };
            let (tile, rest) = rows.split_at(height);
            match height {
                8 if TILE_ROWS >= 8 => self.tile::<S, 8, VECTORS, FMA>(simd, tile),
                7 if TILE_ROWS >= 7 => self.tile::<S, 7, VECTORS, FMA>(simd, tile),
                6 if TILE_ROWS >= 6 => self.tile::<S, 6, VECTORS, FMA>(simd, tile),
                5 if TILE_ROWS >= 5 => self.tile::<S, 5, VECTORS, FMA>(simd, tile),
                4 => self.tile::<S, 4, VECTORS, FMA>(simd, tile),
                3 => self.tile::<S, 3, VECTORS, FMA>(simd, tile),
                2 => self.tile::<S, 2, VECTORS, FMA>(simd, tile),
                _ => self.tile::<S, 1, VECTORS, FMA>(simd, tile),
            }
            rows = rest;
        }
    }

    // Loops over constant ranges unroll, which keeps the sums in registers.
    #[allow(clippy::needless_range_loop)]
    #[inline(always)]
    fn tile<S: Simd, const ROWS: usize, const VECTORS: usize, const FMA: bool>(
        &self,
        simd: S,
        rows: &[Row],
    ) {
        let product = &self.product;
        let rows = &rows[..ROWS];
        let bias = bytemuck::cast_slice::<f32, u8>(&self.bias[..VECTORS * S::F32_LANES]);
        let mut sums = [[simd.splat_f32s(0.0); VECTORS]; ROWS];
        let mut lhs = [product.lhs.as_ptr(); ROWS];
        for r in 0..ROWS {
            lhs[r] = lhs[r].wrapping_add(rows[r].lhs);
            for v in 0..VECTORS {
                let size = size_of::<S::f32s>();
                sums[r][v] = bytemuck::pod_read_unaligned(&bias[v * size..][..size]);
            }
        }

        for run in product.runs {
            let mut offset = run.lhs;
            let mut rhs = product.rhs.as_ptr().wrapping_add(run.rhs);
            for _ in 0..run.len {
                let mut right = [simd.splat_f32s(0.0); VECTORS];
                for v in 0..VECTORS {
                    // SAFETY: `check_bounds` covered the last whole vector of each run.
                    right[v] = unsafe { rhs.cast::<S::f32s>().add(v).read_unaligned() };
                }
                for r in 0..ROWS {
                    // SAFETY: `check_bounds` covered the last term of each run in the last row.
                    let left = simd.splat_f32s(unsafe { *lhs[r].add(offset) });
                    for v in 0..VECTORS {
                        sums[r][v] = if FMA {
                            simd.mul_add_f32s(left, right[v], sums[r][v])
                        } else {
                            simd.add_f32s(simd.mul_f32s(left, right[v]), sums[r][v])
                        };
                    }
                }
                offset = offset.wrapping_add(product.lhs_step);
                rhs = rhs.wrapping_add(product.rhs_step);
            }
        }

        if self.columns < VECTORS * S::F32_LANES {
            let mut spilled = [[simd.splat_f32s(0.0); VECTORS]; ROWS];
            for r in 0..ROWS {
                for v in 0..VECTORS {
                    spilled[r][v] = sums[r][v];
                }
            }
            let values = bytemuck::cast_slice(spilled.as_flattened());
            return self.finish_partial(rows, values, VECTORS * S::F32_LANES);
        }
        let mut out = [self.out.cast::<S::f32s>(); ROWS];
        for r in 0..ROWS {
            out[r] = self.out_row(rows[r]).cast();
        }
        match product.finish {
            Finish::Activate { slope } => {
                let slope = simd.splat_f32s(slope);
                for r in 0..ROWS {
                    for v in 0..VECTORS {
                        let value = simd.max_f32s(sums[r][v], simd.mul_f32s(slope, sums[r][v]));
                        // SAFETY: the row lies in the borrowed output and is `VECTORS` wide.
                        unsafe { out[r].add(v).write_unaligned(value) };
                    }
                }
            }
            Finish::Accumulate => {
                for r in 0..ROWS {
                    for v in 0..VECTORS {
                        // SAFETY: the row lies in the borrowed output and is `VECTORS` wide.
                        unsafe {
                            let at = out[r].add(v);
                            at.write_unaligned(simd.add_f32s(at.read_unaligned(), sums[r][v]));
                        }
                    }
                }
            }
        }
    }

    /// Finishes a tile whose last vector is only partly used.
    #[inline(never)]
    fn finish_partial(&self, rows: &[Row], sums: &[f32], width: usize) {
        for (&row, sums) in rows.iter().zip(sums.chunks_exact(width)) {
            // SAFETY: the row lies in the borrowed output, which has `columns` adjacent columns.
            let out = unsafe { std::slice::from_raw_parts_mut(self.out_row(row), self.columns) };
            for (out, &sum) in out.iter_mut().zip(sums) {
                *out = match self.product.finish {
                    Finish::Activate { slope } => sum.max(slope * sum),
                    Finish::Accumulate => *out + sum,
                };
            }
        }
    }

    #[inline(always)]
    fn out_row(&self, row: Row) -> *mut f32 {
        self.out.wrapping_offset(row.out as isize * self.out_step)
    }
}
