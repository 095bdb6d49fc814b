//! The gradient of a convolution's weights.
//!
//! The batch is cut into groups of images whose partial gradients are added in order. The number
//! of groups follows from the shape alone; more threads get more tasks by sharing out the taps.

use std::ops::Range;

use rayon::prelude::*;

use super::{ConvShape, TAPS, THIN};
use crate::buffer::Buffer;
use crate::dense::columns_mut;
use crate::isa::Isa;
use crate::panel::column_ranges;
use crate::tile::{Finish, Product, Row, Run};
use crate::{CHUNK, task_count};

/// Values in all partial gradients together: more would cost more to add than they save.
const PARTIAL_VALUES: usize = 256 * 1024;

const MAX_GROUPS: usize = 32;

/// Pixels summed in one product, so that its operands stay in the first-level cache.
const BLOCK_PIXELS: usize = 128;

pub(super) fn gradient(shape: ConvShape, isa: Isa, large: &[f32], small: &[f32]) -> Buffer {
    // The tile reads whole vectors, which may run past the last pixel's channels.
    let extended;
    let small = if shape.small_channels.is_multiple_of(isa.lanes()) {
        small
    } else {
        extended = [small, &vec![0.0; isa.lanes()]].concat();
        &extended
    };

    let size = shape.weights();
    let images = shape
        .batch
        .div_ceil((PARTIAL_VALUES / size).clamp(1, MAX_GROUPS));
    let groups = shape.batch.div_ceil(images);
    let mut partials = Buffer::scratch(groups * size);
    let sum = Sum {
        shape,
        isa,
        large,
        small,
        columns: column_ranges(isa, shape.small_channels),
    };
    partials
        .par_chunks_mut(size)
        .enumerate()
        .with_max_len(1)
        .for_each(|(group, partial)| {
            let images = group * images..shape.batch.min((group + 1) * images);
            if shape.large_channels <= THIN {
                return sum.all_taps(images, partial);
            }
            let taps = (TAPS * TAPS).div_ceil(task_count().div_ceil(groups));
            partial
                .par_chunks_mut(taps * size / (TAPS * TAPS))
                .enumerate()
                .for_each(|(task, out)| sum.tap_by_tap(images.clone(), task * taps, out));
        });

    let mut total = Buffer::scratch(size);
    total
        .par_chunks_mut(CHUNK / 2)
        .enumerate()
        .for_each(|(chunk, total)| {
            total.fill(0.0);
            for partial in partials.chunks_exact(size) {
                let partial = &partial[chunk * CHUNK / 2..];
                total.iter_mut().zip(partial).for_each(|(t, p)| *t += p);
            }
        });
    total
}

struct Sum<'a> {
    shape: ConvShape,
    isa: Isa,
    large: &'a [f32],
    small: &'a [f32],
    columns: Vec<Range<usize>>,
}

impl Sum<'_> {
    /// Fills `out` with the taps from `first_tap` on, each summed over the pixels that it reaches.
    fn tap_by_tap(&self, images: Range<usize>, first_tap: usize, out: &mut [f32]) {
        let shape = self.shape;
        let (height, width) = (shape.height / 2, shape.width / 2);
        let rows: Vec<Row> = (0..shape.large_channels)
            .map(|out| Row { lhs: out, out })
            .collect();
        let reach = |tap, size: usize| usize::from(tap == 0)..size - usize::from(tap == TAPS - 1);
        let mut runs = Vec::new();
        out.fill(0.0);
        // Small rows are numbered through the batch, so that a block may span several images.
        for block in blocks(images.start * height..images.end * height, width) {
            let taps = out.chunks_exact_mut(shape.large_channels * shape.small_channels);
            for (tap, out) in (first_tap..).zip(taps) {
                let (tap_y, tap_x) = (tap / TAPS, tap % TAPS);
                let (ys, xs) = (reach(tap_y, height), reach(tap_x, width));
                let reached = block.clone().filter(|y| ys.contains(&(y % height)));
                runs.clear();
                runs.extend(reached.map(|y| Run {
                    lhs: ((2 * y + tap_y - 1) * shape.width + 2 * xs.start + tap_x - 1)
                        * shape.large_channels,
                    rhs: (y * width + xs.start) * shape.small_channels,
                    len: xs.len(),
                }));
                self.accumulate(self.large, &rows, &runs, out);
            }
        }
    }

    /// Fills `out` with all taps at once. A thin image is cheap to pad, and then every tap reaches
    /// every pixel, which gives the tile enough rows.
    fn all_taps(&self, images: Range<usize>, out: &mut [f32]) {
        let shape = self.shape;
        let channels = shape.large_channels;
        let (height, width) = (shape.height / 2, shape.width / 2);
        let line = (shape.width + 2) * channels;
        let rows: Vec<Row> = (0..TAPS * TAPS * channels)
            .map(|out| Row {
                lhs: out / (TAPS * channels) * line + out % (TAPS * channels),
                out,
            })
            .collect();
        let mut padded = Buffer::zeros((shape.height + 2) * line);
        let mut runs = Vec::new();
        out.fill(0.0);
        for image in images {
            let pixels = &self.large[image * shape.large_image()..][..shape.large_image()];
            for (y, pixels) in pixels.chunks_exact(shape.width * channels).enumerate() {
                padded[(y + 1) * line + channels..][..pixels.len()].copy_from_slice(pixels);
            }
            for block in blocks(0..height, width) {
                runs.clear();
                runs.extend(block.map(|y| Run {
                    lhs: 2 * y * line,
                    rhs: (image * height + y) * width * shape.small_channels,
                    len: width,
                }));
                self.accumulate(&padded, &rows, &runs, out);
            }
        }
    }

    fn accumulate(&self, large: &[f32], rows: &[Row], runs: &[Run], out: &mut [f32]) {
        for columns in &self.columns {
            let product = Product {
                lhs: large,
                lhs_step: 2 * self.shape.large_channels,
                rhs: &self.small[columns.start..],
                rhs_step: self.shape.small_channels,
                rows,
                runs,
                bias: &[],
                finish: Finish::Accumulate,
            };
            product.write(
                self.isa,
                columns_mut(out, self.shape.small_channels, columns.clone()),
            );
        }
    }
}

/// Cuts image rows of `width` pixels into blocks of about [`BLOCK_PIXELS`].
fn blocks(rows: Range<usize>, width: usize) -> impl Iterator<Item = Range<usize>> {
    let (step, end) = ((BLOCK_PIXELS / width).max(1), rows.end);
    rows.step_by(step).map(move |at| at..end.min(at + step))
}
