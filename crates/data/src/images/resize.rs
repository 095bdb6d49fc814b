//! Cropping and resizing, in integer arithmetic so that other programs can give the same levels.

use std::f64::consts::PI;

use crate::{AspectFit, Filter, ImageShape};

/// Bits after the point in Pillow's coefficients.
const PRECISION: u32 = 22;
/// Lobes of the Lanczos kernel on each side.
const LOBES: f64 = 3.0;

/// The overlap of one old pixel with one new pixel, along one axis.
#[derive(Clone, Copy)]
pub(crate) struct Overlap {
    pub old: usize,
    pub new: usize,
    /// The share of the new pixel that the old one covers.
    pub weight: f32,
    /// That share times the old length, which is a whole number.
    shared: u32,
}

/// Every overlap between two divisions of one axis into pixels.
pub(crate) struct AreaWeights {
    overlaps: Vec<Overlap>,
    /// Where each old pixel's overlaps start, and where the last one's end.
    starts: Vec<usize>,
}

impl AreaWeights {
    pub fn new(old_len: usize, new_len: usize) -> Self {
        let (mut overlaps, mut starts) = (Vec::new(), vec![0]);
        // On an axis `old_len * new_len` units long, every edge is a whole number.
        for old in 0..old_len {
            let (start, end) = (old * new_len, (old + 1) * new_len);
            overlaps.extend((start / old_len..end.div_ceil(old_len)).map(|new| {
                let shared = end.min((new + 1) * old_len) - start.max(new * old_len);
                let weight = shared as f32 / old_len as f32;
                Overlap {
                    old,
                    new,
                    weight,
                    shared: shared as u32,
                }
            }));
            starts.push(overlaps.len());
        }
        Self { overlaps, starts }
    }

    /// The overlaps of one old pixel.
    pub fn of(&self, old: usize) -> &[Overlap] {
        &self.overlaps[self.starts[old]..self.starts[old + 1]]
    }
}

/// The weights of the old pixels that make up one new pixel, along one axis.
struct Taps {
    first: usize,
    weights: Vec<i32>,
}

impl Taps {
    fn along(filter: Filter, old_len: usize, new_len: usize) -> Vec<Self> {
        match filter {
            Filter::Area => {
                let overlaps = AreaWeights::new(old_len, new_len).overlaps;
                let taps = overlaps
                    .chunk_by(|a, b| a.new == b.new)
                    .map(|sources| Self {
                        first: sources[0].old,
                        weights: sources.iter().map(|source| source.shared as i32).collect(),
                    });
                taps.collect()
            }
            Filter::Lanczos => {
                let scale = old_len as f64 / new_len as f64;
                (0..new_len)
                    .map(|new| Self::lanczos(new, scale, old_len))
                    .collect()
            }
        }
    }

    /// The Lanczos weights, computed in Pillow's order of operations so that they round alike.
    fn lanczos(new: usize, scale: f64, old_len: usize) -> Self {
        let sinc = |x: f64| {
            if x == 0.0 {
                1.0
            } else {
                (x * PI).sin() / (x * PI)
            }
        };
        let kernel = |x: f64| match (-LOBES..LOBES).contains(&x) {
            true => sinc(x) * sinc(x / LOBES),
            false => 0.0,
        };
        let (centre, width) = ((new as f64 + 0.5) * scale, scale.max(1.0));
        let first = (centre - LOBES * width + 0.5) as usize;
        let end = ((centre + LOBES * width + 0.5) as usize).min(old_len);
        let weights = (first..end).map(|old| kernel((old as f64 - centre + 0.5) * (1.0 / width)));
        let total: f64 = weights.clone().sum();
        let fixed = |weight: f64| weight / total * f64::from(1 << PRECISION);
        let rounded = |weight: f64| (weight + 0.5f64.copysign(weight)) as i32;
        Self {
            first,
            weights: weights.map(fixed).map(rounded).collect(),
        }
    }

    /// The weighted sum of one channel in a row of pixels.
    fn across<T: Copy + Into<i64>>(&self, row: &[T], channel: usize, channels: usize) -> i64 {
        let values = row[self.first * channels + channel..]
            .iter()
            .step_by(channels);
        let terms = self.weights.iter().zip(values);
        terms
            .map(|(&weight, &value)| i64::from(weight) * value.into())
            .sum()
    }

    /// Overwrites `sums` with the weighted sum of rows that start `stride` apart.
    fn down(&self, image: &[u8], stride: usize, sums: &mut [i32]) {
        sums.fill(0);
        for (row, &weight) in (self.first..).zip(&self.weights) {
            for (sum, &level) in sums.iter_mut().zip(&image[row * stride..]) {
                *sum += weight * i32::from(level);
            }
        }
    }
}

/// The height and width of the part of an image that is kept.
pub(super) fn kept_box(from: ImageShape, to: ImageShape, fit: AspectFit) -> (usize, usize) {
    let (h, w) = (from.height, from.width);
    let nearest = |length: usize, per: usize| ((2 * length + per) / (2 * per)).max(1);
    match fit {
        AspectFit::Stretch => (h, w),
        AspectFit::Crop if h * to.width > w * to.height => (nearest(w * to.height, to.width), w),
        AspectFit::Crop => (h, nearest(h * to.width, to.height)),
    }
}

/// Resizes channels-last images of one shape.
pub(super) struct Resizer {
    filter: Filter,
    channels: usize,
    /// The number of values from one row of the old image to the next.
    stride: usize,
    /// Where the kept box starts, in values.
    start: usize,
    kept: (usize, usize),
    rows: Vec<Taps>,
    columns: Vec<Taps>,
}

impl Resizer {
    /// The images to resize must already have the channels of `to`.
    pub fn new(from: ImageShape, to: ImageShape, fit: AspectFit, filter: Filter) -> Self {
        let (height, width) = kept_box(from, to, fit);
        let (top, left) = ((from.height - height) / 2, (from.width - width) / 2);
        Self {
            filter,
            channels: to.channels,
            stride: from.width * to.channels,
            start: (top * from.width + left) * to.channels,
            kept: (height, width),
            rows: Taps::along(filter, height, to.height),
            columns: Taps::along(filter, width, to.width),
        }
    }

    pub fn resize(&self, levels: &[u8]) -> Vec<u8> {
        let mut image = Vec::with_capacity(self.rows.len() * self.columns.len() * self.channels);
        match self.filter {
            Filter::Area => self.by_area(&levels[self.start..], &mut image),
            Filter::Lanczos => self.by_lanczos(&levels[self.start..], &mut image),
        }
        image
    }

    fn by_area(&self, levels: &[u8], image: &mut Vec<u8>) {
        let area = (self.kept.0 * self.kept.1) as i64;
        let mut sums = vec![0; self.kept.1 * self.channels];
        for row in &self.rows {
            row.down(levels, self.stride, &mut sums);
            self.each_across(&sums, |sum| {
                image.push(((2 * sum + area) / (2 * area)) as u8)
            });
        }
    }

    fn by_lanczos(&self, levels: &[u8], image: &mut Vec<u8>) {
        let level = |sum: i64| ((sum + (1 << (PRECISION - 1))) >> PRECISION).clamp(0, 255) as u8;
        let mut sums = vec![0; self.columns.len() * self.channels];
        let mut narrow = Vec::with_capacity(self.kept.0 * sums.len());
        for row in levels.chunks(self.stride).take(self.kept.0) {
            self.each_across(row, |sum| narrow.push(level(sum)));
        }
        for row in &self.rows {
            row.down(&narrow, sums.len(), &mut sums);
            image.extend(sums.iter().map(|&sum| level(sum.into())));
        }
    }

    fn each_across<T: Copy + Into<i64>>(&self, row: &[T], mut take: impl FnMut(i64)) {
        for column in &self.columns {
            (0..self.channels).for_each(|channel| take(column.across(row, channel, self.channels)));
        }
    }
}
