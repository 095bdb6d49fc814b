//! Either direction of the convolution, as each output pixel gathering from its inputs.
//!
//! Pixels that use the same taps (the interior, each edge, each corner, and going up each parity)
//! form one product. Taps that fall outside the image are left out, not multiplied by zero, which
//! saves a quarter of the work on a 4×4 image.

use std::ops::Range;

use ndarray::ArrayView2;
use rayon::prelude::*;

use super::TAPS;
use crate::activation::Epilogue;
use crate::buffer::Buffer;
use crate::dense::columns_mut;
use crate::isa::Isa;
use crate::panel::{Operand, Panel, column_ranges};
use crate::task_count;
use crate::tile::{Row, Run};

/// Input and output values of one task, so that both stay in the second-level cache.
const TASK_VALUES: usize = 48 * 1024;

/// How outputs read inputs along one axis.
pub(super) struct Axis {
    inputs: usize,
    outputs: usize,
    groups: Vec<Group>,
}

/// Outputs that apply the same consecutive weight slots to consecutive inputs.
struct Group {
    slots: Range<usize>,
    /// Each output with its first input.
    members: Vec<(usize, usize)>,
}

impl Axis {
    /// The tap in each slot going up: even outputs use the first two, odd outputs the others.
    pub(super) const UP_TAPS: [usize; TAPS] = [3, 1, 2, 0];

    /// From `large` pixels to half as many; slots are taps.
    pub(super) fn down(large: usize) -> Self {
        Self::new(large, large / 2, |out| (2 * out, 0..TAPS))
    }

    /// To `large` pixels from half as many.
    pub(super) fn up(large: usize) -> Self {
        Self::new(large / 2, large, |out| {
            (out.div_ceil(2), 2 * (out % 2)..2 * (out % 2) + 2)
        })
    }

    /// `window` gives an output's slots and its first input, counting the padding as input 0.
    fn new(inputs: usize, outputs: usize, window: impl Fn(usize) -> (usize, Range<usize>)) -> Self {
        let mut groups: Vec<Group> = Vec::new();
        for out in 0..outputs {
            let (start, slots) = window(out);
            let before = usize::from(start == 0);
            let after = (start + slots.len()).saturating_sub(inputs + 1);
            let slots = slots.start + before..slots.end - after;
            let member = (out, start + before - 1);
            match groups.iter_mut().find(|group| group.slots == slots) {
                Some(group) => group.members.push(member),
                None => groups.push(Group {
                    slots,
                    members: vec![member],
                }),
            }
        }
        Self {
            inputs,
            outputs,
            groups,
        }
    }
}

/// A convolution in either direction.
pub(super) struct Gather {
    pub vertical: Axis,
    pub horizontal: Axis,
    pub in_channels: usize,
    pub out_channels: usize,
}

/// The pixels of a task's images that share their taps.
struct Region {
    /// Image by image, so that a task with fewer images takes a prefix.
    rows: Vec<Row>,
    /// The terms of the sum, for each panel.
    runs: Vec<Vec<Run>>,
}

impl Gather {
    /// `weights` stack to a matrix `[vertical slot, horizontal slot, in channel] × out channel`.
    pub(super) fn apply(
        &self,
        isa: Isa,
        input: &[f32],
        weights: &[ArrayView2<f32>],
        epilogue: Epilogue,
    ) -> Buffer {
        let in_image = self.vertical.inputs * self.horizontal.inputs * self.in_channels;
        let out_image = self.vertical.outputs * self.horizontal.outputs * self.out_channels;
        let batch = input.len() / in_image;
        let images = (TASK_VALUES / (in_image + out_image)).clamp(1, batch.div_ceil(task_count()));

        let panels: Vec<Panel> = column_ranges(isa, self.out_channels)
            .into_par_iter()
            .map(|columns| Panel::pack(isa, weights, columns))
            .collect();
        let regions = self.regions(images, &panels);

        let mut output = Buffer::scratch(batch * out_image);
        output
            .par_chunks_mut(images * out_image)
            .zip(input.par_chunks(images * in_image))
            .with_max_len(1)
            .for_each(|(output, input)| {
                let present = input.len() / in_image;
                for (index, panel) in panels.iter().enumerate() {
                    for region in &regions {
                        let lhs = Operand {
                            values: input,
                            step: 1,
                            rows: &region.rows[..region.rows.len() / images * present],
                            runs: &region.runs[index],
                        };
                        let out = columns_mut(output, self.out_channels, panel.columns());
                        panel.multiply(lhs, epilogue, out);
                    }
                }
            });
        output
    }

    fn regions(&self, images: usize, panels: &[Panel]) -> Vec<Region> {
        let (vertical, horizontal, channels) = (&self.vertical, &self.horizontal, self.in_channels);
        let region = |ys: &Group, xs: &Group| {
            let mut rows = Vec::with_capacity(images * ys.members.len() * xs.members.len());
            for image in 0..images {
                for &(out_y, in_y) in &ys.members {
                    let in_row = (image * vertical.inputs + in_y) * horizontal.inputs;
                    let out_row = (image * vertical.outputs + out_y) * horizontal.outputs;
                    rows.extend(xs.members.iter().map(|&(out_x, in_x)| Row {
                        lhs: (in_row + in_x) * channels,
                        out: out_row + out_x,
                    }));
                }
            }
            // Along a row of the image, the pixels under the kernel are adjacent: one run.
            let runs = |panel: &Panel| {
                let run = |(down, slot)| {
                    let first = (slot * TAPS + xs.slots.start) * channels;
                    let lhs = down * horizontal.inputs * channels;
                    panel.run(lhs, first, xs.slots.len() * channels)
                };
                ys.slots.clone().enumerate().map(run).collect()
            };
            let runs = panels.iter().map(runs).collect();
            Region { rows, runs }
        };
        let groups = vertical.groups.iter();
        groups
            .flat_map(|ys| horizontal.groups.iter().map(move |xs| region(ys, xs)))
            .collect()
    }
}
