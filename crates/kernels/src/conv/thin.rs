//! The transposed convolution into few channels, as in a decoder's last layer.
//!
//! One or three output channels would leave most lanes empty. Here the lanes hold a small pixel's
//! whole 4×4 *patch* instead, and the overlapping patches are then added.

use rayon::prelude::*;

use super::{ConvShape, TAPS, THIN};
use crate::activation::Epilogue;
use crate::buffer::Buffer;
use crate::dense::{columns_mut, matrix};
use crate::isa::Isa;
use crate::panel::{Operand, Panel, column_ranges};
use crate::tile::Row;

pub(super) fn up(
    shape: ConvShape,
    isa: Isa,
    small: &[f32],
    weights: &[f32],
    epilogue: Epilogue,
) -> Buffer {
    let (channels, depth) = (shape.large_channels, shape.small_channels);
    let (patch, across) = (TAPS * TAPS * channels, shape.width / 2);
    let weights = [matrix(weights, depth).reversed_axes()];
    let panels: Vec<Panel> = column_ranges(isa, patch)
        .into_iter()
        .map(|columns| Panel::pack(isa, &weights, columns))
        .collect();
    // A strip holds one row of patches, between two zero patches that stand for the padding.
    let strip = (across + 2) * patch;
    let rows: Vec<Row> = (0..across)
        .map(|x| Row {
            lhs: x * depth,
            out: x + 1,
        })
        .collect();
    let add_overlaps: [Overlap; THIN] = [overlap::<2>, overlap::<4>, overlap::<6>, overlap::<8>];
    let add_overlaps = add_overlaps[channels - 1];
    let line = shape.width * channels;
    let bias: Vec<f32> = (0..line)
        .map(|at| epilogue.bias.map_or(0.0, |bias| bias[at % channels]))
        .collect();
    let slope = epilogue.activation.slope();

    let mut large = Buffer::scratch(shape.large());
    large
        .par_chunks_mut(shape.large_image())
        .zip(small.par_chunks(shape.small_image()))
        .with_max_len(2)
        .for_each_init(
            || [strip, strip, line + 2 * channels].map(Buffer::zeros),
            |[above, below, sums], (large, small)| {
                above.fill(0.0);
                // Output rows 2i − 1 and 2i lie between small rows i − 1 and i.
                for i in 0..=shape.height / 2 {
                    if i == shape.height / 2 {
                        below.fill(0.0);
                    } else {
                        for panel in &panels {
                            let lhs = Operand {
                                values: &small[i * across * depth..],
                                step: 1,
                                rows: &rows,
                                runs: &[panel.run(0, 0, depth)],
                            };
                            let out = columns_mut(below, patch, panel.columns());
                            panel.multiply(lhs, Epilogue::NONE, out);
                        }
                    }
                    for y in (2 * i).saturating_sub(1)..shape.height.min(2 * i + 1) {
                        add_overlaps(above, below, y + 1 - 2 * i, sums);
                        let out = large[y * line..][..line].iter_mut();
                        for ((out, sum), bias) in out.zip(&sums[channels..]).zip(&bias) {
                            let value = sum + bias;
                            *out = if value > 0.0 { value } else { slope * value };
                        }
                    }
                    std::mem::swap(above, below);
                }
            },
        );
    large
}

type Overlap = fn(&[f32], &[f32], usize, &mut [f32]);

/// Sums one output row, from pixel −1 on. Each pair of pixels (`PAIR` values) lies under four
/// patches: row `tap` of two in the strip below, and row `tap + 2` of two in the strip above.
fn overlap<const PAIR: usize>(above: &[f32], below: &[f32], tap: usize, sums: &mut [f32]) {
    fn patches<const PAIR: usize>(strip: &[f32]) -> &[[[f32; PAIR]; 2 * TAPS]] {
        strip.as_chunks::<PAIR>().0.as_chunks().0
    }
    assert!(tap < 2);
    let (upper, lower) = (2 * (tap + 2), 2 * tap);
    let neighbours = patches::<PAIR>(above)
        .windows(2)
        .zip(patches::<PAIR>(below).windows(2));
    for (sum, (above, below)) in sums.as_chunks_mut::<PAIR>().0.iter_mut().zip(neighbours) {
        let [a, b] = [above[0][upper + 1], above[1][upper]];
        let [c, d] = [below[0][lower + 1], below[1][lower]];
        for at in 0..PAIR {
            sum[at] = (a[at] + b[at]) + (c[at] + d[at]);
        }
    }
}
