//! Direct convolution, for channels that do not fill vectors, as in a network's outer layers.
//!
//! Each small pixel's 4×4 *patch* of the large image is a row of a matrix. A convolution copies the
//! patches out (im2col). A transposed convolution computes them, and adds them where they overlap.
//! Both happen a few image rows at a time, in the first-level cache.

use std::ops::Range;

use super::scheme::{Direction, Pass, Scheme, Sum};
use super::shape::{ConvShape, TAPS};
use crate::buffer::Buffer;
use crate::isa::Isa;
use crate::product::{Finish, Operand, matrix, matrix_mut, multiply};

/// The number of small-image pixels in one matrix product.
const STRIP: usize = 128;

pub(super) struct Patches<'a> {
    shape: ConvShape,
    isa: Isa,
    direction: Direction,
    weights: Option<Operand<'a>>,
}

/// Calls a method with the usual numbers of channels as constants, so that its short loops unroll.
macro_rules! specialised {
    ($self:ident.$method:ident($($argument:expr),*)) => {
        $self.isa.vectorize(
            #[inline(always)]
            || match $self.shape.large_channels {
                1 => $self.$method(1, $($argument),*),
                2 => $self.$method(2, $($argument),*),
                3 => $self.$method(3, $($argument),*),
                4 => $self.$method(4, $($argument),*),
                channels => $self.$method(channels, $($argument),*),
            },
        )
    };
}

impl<'a> Patches<'a> {
    pub(super) fn new(
        shape: ConvShape,
        isa: Isa,
        direction: Direction,
        weights: Option<&'a [f32]>,
    ) -> Self {
        let weights = weights.map(|weights| {
            let weights = matrix(weights, shape.small_channels);
            match direction {
                Direction::Down => Operand::right(isa, weights),
                Direction::Up => Operand::right(isa, weights.reversed_axes()),
            }
        });
        Self {
            shape,
            isa,
            direction,
            weights,
        }
    }

    /// Copies out the patches of some small `rows`, which are numbered through the images.
    /// `line` has room for a large row and its padding, which is zero.
    #[inline(always)]
    fn gather(
        &self,
        c: usize,
        large: &[f32],
        rows: Range<usize>,
        line: &mut [f32],
        to: &mut [f32],
    ) {
        let (height, width) = (self.shape.height, self.shape.width);
        for (row, patches) in rows.zip(to.chunks_exact_mut(width / 2 * TAPS * TAPS * c)) {
            let y = 2 * row % height;
            for tap in 0..TAPS {
                let inside = &mut line[c..][..width * c];
                if (1..=height).contains(&(y + tap)) {
                    inside.copy_from_slice(&large[(2 * row + tap - 1) * width * c..][..width * c]);
                } else {
                    inside.fill(0.0);
                }
                for (x, patch) in patches.chunks_exact_mut(TAPS * TAPS * c).enumerate() {
                    patch[tap * TAPS * c..][..TAPS * c]
                        .copy_from_slice(&line[2 * x * c..][..TAPS * c]);
                }
            }
        }
    }

    /// Sums one large row into `line`, from pixel −1 on. Each pair of pixels lies under four
    /// patches: row `tap` of two in the small row below, and row `tap + 2` of two above.
    #[inline(always)]
    fn overlap(&self, c: usize, above: &[f32], below: &[f32], tap: usize, line: &mut [f32]) {
        assert!(tap < 2);
        let (patch, pair) = (TAPS * TAPS * c, 2 * c);
        let (upper, lower) = ((tap + 2) * TAPS * c, tap * TAPS * c);
        let (first, rest) = line.split_at_mut(pair);
        let (middle, last) = rest.split_at_mut(rest.len() - pair);
        let end = above.len() - patch + pair;
        for at in 0..pair {
            first[at] = above[upper + at] + below[lower + at];
            last[at] = above[end + upper + at] + below[end + lower + at];
        }
        let neighbours = |row| <[f32]>::windows(row, 2 * patch).step_by(patch);
        let patches = neighbours(above).zip(neighbours(below));
        for (sums, (above, below)) in middle.chunks_exact_mut(pair).zip(patches) {
            let (above, below) = (&above[..2 * patch], &below[..2 * patch]);
            for (at, sum) in sums[..pair].iter_mut().enumerate() {
                let left = above[upper + pair + at] + below[lower + pair + at];
                *sum = left + (above[patch + upper + at] + below[patch + lower + at]);
            }
        }
    }

    /// The small rows of `images` images, in strips.
    fn strips(&self, images: usize) -> impl Iterator<Item = Range<usize>> + use<> {
        let (step, rows) = (self.strip_rows(), images * self.shape.height / 2);
        (0..rows)
            .step_by(step)
            .map(move |at| at..rows.min(at + step))
    }

    fn strip_rows(&self) -> usize {
        STRIP.div_ceil(self.shape.width / 2)
    }

    fn line(&self) -> Buffer {
        Buffer::zeros((self.shape.width + 2) * self.shape.large_channels)
    }

    fn weights(&self) -> ndarray::ArrayView2<'_, f32> {
        self.weights.as_ref().expect("given").view()
    }

    /// Copies out the patches of `large`, and computes from them the convolution and, with `small`,
    /// the weights' gradient.
    fn read(
        &self,
        large: &[f32],
        mut target: Option<(&mut [f32], Finish)>,
        mut partner: Option<(&[f32], &mut Sum)>,
    ) {
        let (shape, isa) = (self.shape, self.isa);
        let (across, channels) = (shape.width / 2, shape.small_channels);
        let mut patches = Buffer::scratch(self.strip_rows() * across * shape.patch());
        let mut line = self.line();
        for rows in self.strips(large.len() / shape.large_image()) {
            let patches = &mut patches[..rows.len() * across * shape.patch()];
            let values = rows.start * across * channels..rows.end * across * channels;
            specialised!(self.gather(large, rows, &mut line, patches));
            let patches = matrix(patches, shape.patch());
            if let Some((small, finish)) = &mut target {
                let out = matrix_mut(&mut small[values.clone()], channels);
                let lhs = Operand::left(isa, patches);
                multiply(isa, lhs.view(), self.weights(), *finish, out);
            }
            if let Some((small, sum)) = &mut partner {
                let lhs = Operand::left(isa, matrix(&small[values], channels).reversed_axes());
                let (sum, finish) = sum.open(channels * shape.patch());
                let (rhs, out) = (Operand::right(isa, patches), matrix_mut(sum, shape.patch()));
                multiply(isa, lhs.view(), rhs.view(), finish, out);
            }
        }
    }

    fn up(&self, small: &[f32], large: &mut [f32], finish: Finish) {
        let (shape, isa) = (self.shape, self.isa);
        let (height, across) = (shape.height / 2, shape.width / 2);
        let (row_len, line_len) = (across * shape.patch(), shape.width * shape.large_channels);
        let (bias, slope) = match finish {
            Finish::Activate { bias, slope } => (bias.repeat(shape.width), slope),
            _ => (vec![0.0; line_len], 1.0),
        };
        // A strip's first row repeats the last row of the previous strip.
        let mut patches = Buffer::scratch((1 + self.strip_rows()) * row_len);
        let (padding, mut line) = (Buffer::zeros(row_len), self.line());
        let mut outs = large.chunks_exact_mut(line_len);
        let mut emit = |above: &[f32], below: &[f32], tap| {
            specialised!(self.overlap(above, below, tap, &mut line));
            let out = outs.next().expect("two for each small row").iter_mut();
            let values = out.zip(&line[shape.large_channels..]).zip(&bias);
            isa.vectorize(
                #[inline(always)]
                || {
                    for ((out, sum), bias) in values {
                        let value = sum + bias;
                        *out = if value > 0.0 { value } else { slope * value };
                    }
                },
            );
        };
        for rows in self.strips(small.len() / shape.small_image()) {
            let channels = shape.small_channels;
            let pixels = &small[rows.start * across * channels..rows.end * across * channels];
            let lhs = Operand::left(isa, matrix(pixels, channels));
            let out = matrix_mut(
                &mut patches[row_len..][..rows.len() * row_len],
                shape.patch(),
            );
            multiply(isa, lhs.view(), self.weights(), Finish::Store, out);
            // Large rows 2y − 1 and 2y lie between small rows y − 1 and y.
            for (index, row) in rows.clone().enumerate() {
                let (above, below) = patches[index * row_len..][..2 * row_len].split_at(row_len);
                if row % height == 0 {
                    emit(&padding, below, 1);
                } else {
                    emit(above, below, 0);
                    emit(above, below, 1);
                }
                if row % height == height - 1 {
                    emit(below, &padding, 0);
                }
            }
            patches.copy_within(rows.len() * row_len..(rows.len() + 1) * row_len, 0);
        }
    }
}

impl Scheme for Patches<'_> {
    fn images(&self) -> usize {
        self.strip_rows().div_ceil(self.shape.height / 2)
    }

    fn apply(&self, pass: Pass) {
        if self.direction == Direction::Down {
            return self.read(pass.source, pass.target, pass.partner);
        }
        if let Some((large, finish)) = pass.target {
            self.up(pass.source, large, finish);
        }
        if let Some((large, sum)) = pass.partner {
            self.read(large, None, Some((pass.source, sum)));
        }
    }

    fn finish(&self, sum: &Sum, out: &mut [f32]) {
        out.copy_from_slice(sum.values());
    }
}
