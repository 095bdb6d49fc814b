//! The inner products of a batch of images, and the gradient through them.
//!
//! A batch is a few rows of very many columns. The forward and backward passes both read it a strip
//! of columns at a time, so that the predicted pixels are made in cache and never stored.

use ndarray::{Array2, ArrayView2, Axis};
use pulp::Simd;
use rayon::prelude::*;

use crate::buffer::Buffer;
use crate::isa::{Isa, Kernel};
use crate::math::quick_sigmoid;
use crate::pixel_loss::Link;
use crate::product::{Finish, matrix, matrix_mut, multiply};

/// Columns in a strip.
const STRIP: usize = 768;
/// The distance between a strip's rows. It is an odd number of cache lines, so that the rows do not
/// compete for the same cache sets.
const STRIDE: usize = STRIP + 16;
/// The largest number of partial sums that the Gram matrix is split into.
const PARTS: usize = 16;
/// Rows and columns of the register tile of inner products.
const TILE: usize = 3;

/// `Y = link(values)`, with a sample in each row.
#[derive(Clone, Copy)]
pub struct Rows<'a> {
    /// The values, in row-major order.
    pub values: &'a [f32],
    /// The number of rows.
    pub count: usize,
    /// What is applied to each value.
    pub link: Link,
    /// The instruction set.
    pub isa: Isa,
}

impl Rows<'_> {
    /// `YYᵀ`. If `relative`, the first row is first subtracted from every row, which keeps the
    /// distances between nearly equal rows exact.
    pub fn gram(self, relative: bool) -> Array2<f64> {
        let (n, values) = (self.count, self.matrix());
        let part_width = values.ncols().div_ceil(PARTS).next_multiple_of(STRIP);
        let part = |part: ArrayView2<f32>| {
            let mut sums = Array2::zeros([n.next_multiple_of(TILE); 2]);
            for block in part.axis_chunks_iter(Axis(1), STRIP) {
                let mut strip = self.strip(block);
                if relative {
                    let (first, rest) = strip[..n * STRIDE].split_at_mut(STRIDE);
                    for row in rest.chunks_exact_mut(STRIDE) {
                        row[..STRIP]
                            .iter_mut()
                            .zip(&*first)
                            .for_each(|(y, first)| *y -= first);
                    }
                    first.fill(0.0);
                }
                self.isa.dispatch(LowerTriangle {
                    strip: &strip,
                    width: block.ncols().next_multiple_of(16),
                    sums: &mut sums,
                });
            }
            sums
        };
        let parts = values.axis_chunks_iter(Axis(1), part_width).into_par_iter();
        let parts: Vec<Array2<f64>> = parts.map(part).collect();
        let total = parts.into_iter().reduce(|total, part| total + part);
        let total = total.expect("at least one column");
        Array2::from_shape_fn((n, n), |(i, j)| total[(i.max(j), i.min(j))])
    }

    /// For a function whose gradient at `Y` is `mixing·Y`, adds its gradient at `values` to
    /// `gradient`. Returns the Euclidean norm of what was added.
    pub fn add_mixed(self, mixing: ArrayView2<f64>, gradient: &mut [f32]) -> f64 {
        let (n, values, isa) = (self.count, self.matrix(), self.isa.in_f32());
        assert_eq!((mixing.dim(), gradient.len()), ((n, n), values.len()));
        // The mixing matrix is scaled to about 1, so that neither the products nor their squares
        // become subnormal.
        let size = mixing.fold(0.0, |most, x| x.abs().max(most));
        if size == 0.0 {
            return 0.0;
        }
        let mixing: Vec<f32> = mixing.iter().map(|x| (x / size) as f32).collect();

        let mut gradient = matrix_mut(gradient, values.ncols());
        let gradients = gradient
            .axis_chunks_iter_mut(Axis(1), STRIP)
            .into_par_iter();
        let strips = gradients.zip(values.axis_chunks_iter(Axis(1), STRIP));
        let squares = strips.map(|(mut gradient, block)| {
            let (strip, mut mixed) = (self.strip(block), Buffer::scratch(n * STRIDE));
            let out = matrix_mut(&mut mixed, STRIDE);
            let (out, _) = out.split_at(Axis(1), block.ncols().next_multiple_of(isa.lanes()));
            let y = matrix(&strip[..n * STRIDE], STRIDE);
            multiply(isa, matrix(&mixing, n), y, Finish::Store, out);
            let mut squares = [0.0_f32; STRIP];
            let inputs = strip.chunks_exact(STRIDE).zip(mixed.chunks_exact(STRIDE));
            for (mut gradient, (y, mixed)) in gradient.outer_iter_mut().zip(inputs) {
                let outputs = gradient
                    .as_slice_mut()
                    .expect("a row")
                    .iter_mut()
                    .zip(&mut squares);
                isa.vectorize(
                    #[inline(always)]
                    move || {
                        for ((gradient, square), (&y, &mixed)) in outputs.zip(y.iter().zip(mixed)) {
                            let slope = match self.link {
                                // A saturated pixel's slope is negligible beside the others'.
                                Link::Sigmoid if y < 1e-12 => 0.0,
                                Link::Sigmoid => y * (1.0 - y),
                                Link::Identity => 1.0,
                            };
                            *gradient += size as f32 * (mixed * slope);
                            *square += (mixed * slope) * (mixed * slope);
                        }
                    },
                );
            }
            squares.iter().map(|&square| f64::from(square)).sum::<f64>()
        });
        size * squares.collect::<Vec<f64>>().iter().sum::<f64>().sqrt()
    }

    fn matrix(&self) -> ArrayView2<'_, f32> {
        assert!(!self.values.is_empty() && self.values.len().is_multiple_of(self.count));
        matrix(self.values, self.values.len() / self.count)
    }

    /// Some columns of `Y`, padded with zeros to whole tiles.
    fn strip(&self, block: ArrayView2<f32>) -> Buffer {
        let mut strip = Buffer::scratch(self.count.next_multiple_of(TILE) * STRIDE);
        strip[self.count * STRIDE..].fill(0.0);
        for (to, from) in strip.chunks_exact_mut(STRIDE).zip(block.outer_iter()) {
            let from = from.to_slice().expect("a row");
            let (to, rest) = to.split_at_mut(from.len());
            rest.fill(0.0);
            match self.link {
                Link::Identity => to.copy_from_slice(from),
                Link::Sigmoid => self.isa.dispatch(Sigmoids { from, to }),
            }
        }
        strip
    }
}

struct Sigmoids<'a> {
    from: &'a [f32],
    to: &'a mut [f32],
}

impl Kernel for Sigmoids<'_> {
    type Output = ();

    #[inline(always)]
    fn run<S: Simd, const TILE_ROWS: usize, const FMA: bool>(self, _: S) {
        for (y, &l) in self.to.iter_mut().zip(self.from) {
            *y = quick_sigmoid::<FMA>(l);
        }
    }
}

/// Adds the inner products of a strip's rows to the lower triangle of `sums`.
struct LowerTriangle<'a> {
    strip: &'a [f32],
    /// The number of columns in use, rounded up to whole vectors.
    width: usize,
    sums: &'a mut Array2<f64>,
}

impl Kernel for LowerTriangle<'_> {
    type Output = ();

    // Loops over constant ranges unroll, which keeps the sums in registers.
    #[allow(clippy::needless_range_loop)]
    #[inline(always)]
    fn run<S: Simd, const TILE_ROWS: usize, const FMA: bool>(self, simd: S) {
        let vectors = self.width / S::F32_LANES;
        let row = |index: usize| {
            &S::as_simd_f32s(&self.strip[index * STRIDE..][..self.width]).0[..vectors]
        };
        for i in (0..self.sums.nrows()).step_by(TILE) {
            for j in (0..=i).step_by(TILE) {
                let left = [row(i), row(i + 1), row(i + 2)];
                let right = [row(j), row(j + 1), row(j + 2)];
                let mut tile = [[simd.splat_f32s(0.0); TILE]; TILE];
                for k in 0..vectors {
                    for r in 0..TILE {
                        for c in 0..TILE {
                            let (x, y) = (left[r][k], right[c][k]);
                            tile[r][c] = if FMA {
                                simd.mul_add_f32s(x, y, tile[r][c])
                            } else {
                                simd.add_f32s(simd.mul_f32s(x, y), tile[r][c])
                            };
                        }
                    }
                }
                let mut totals = [[0.0; TILE]; TILE];
                for r in 0..TILE {
                    for c in 0..TILE {
                        totals[r][c] = simd.reduce_sum_f32s(tile[r][c]);
                    }
                }
                for (r, totals) in totals.iter().enumerate() {
                    for (c, &total) in totals.iter().enumerate() {
                        self.sums[(i + r, j + c)] += f64::from(total);
                    }
                }
            }
        }
    }
}
