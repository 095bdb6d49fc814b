//! Which values each transform reads or writes.

use crate::conv::shape::{ConvShape, TAPS};

/// The most interpolation points along one axis.
pub(super) const MAX_POINTS: usize = 5;

/// An offset beyond any slice, which stands for padding.
const OUTSIDE: u32 = 1 << 30;

/// The offsets, in vectors, of the rows or the columns of a window.
#[derive(Clone, Copy)]
pub(super) struct Span {
    pub offsets: [u32; MAX_POINTS],
    /// Whether an earlier window has its first pixel too.
    pub follows: bool,
    /// Whether a later window has its last pixel too.
    pub precedes: bool,
}

impl Span {
    pub(super) const NOWHERE: Self = Self {
        offsets: [OUTSIDE; MAX_POINTS],
        follows: false,
        precedes: false,
    };

    /// The given `pixels` of an axis of length `len`, each `step` vectors after the last.
    fn of(pixel: impl Fn(usize) -> usize, len: usize, step: usize) -> Self {
        let offset = |index| match pixel(index) {
            pixel if pixel < len => (pixel * step) as u32,
            _ => OUTSIDE,
        };
        Self {
            offsets: std::array::from_fn(offset),
            ..Self::NOWHERE
        }
    }
}

/// A view of some images as a matrix, in which each SIMD vector stands for a square window.
///
/// A row is a tile. Its columns are the channels of one window, or of one for each phase.
pub(super) struct Windows {
    /// Each window's rows and columns, tile after tile of one image.
    spans: Vec<[Span; 2]>,
    phases: usize,
    /// For each vector of a row, its phase and its place among the channels.
    pub columns: Vec<(usize, usize)>,
    /// The number of vectors in one image.
    period: usize,
}

/// The rows and columns that a tap's parity selects.
const PHASES: [[usize; 2]; 4] = [[0, 0], [0, 1], [1, 0], [1, 1]];

impl Windows {
    fn new(spans: Vec<[Span; 2]>, phases: usize, vectors: usize, period: usize) -> Self {
        let columns = (0..phases * vectors).map(|v| (v / vectors, v % vectors));
        Self {
            spans,
            phases,
            columns: columns.collect(),
            period,
        }
    }

    /// The large pixels under each tile of `side` × `side` small ones.
    pub(super) fn large(shape: ConvShape, side: usize, lanes: usize) -> Self {
        let vectors = shape.large_channels / lanes;
        let span = |tile: usize, phase: usize, len: usize, step| Span {
            follows: tile > 0,
            precedes: 2 * side * (tile + 1) < len,
            ..Span::of(
                |i| (2 * (side * tile + i) + phase).wrapping_sub(1),
                len,
                step,
            )
        };
        let spans = tiles(shape, side).flat_map(|(y, x)| {
            PHASES.map(|[down, across]: [usize; 2]| {
                [
                    span(y, down, shape.height, shape.width * vectors),
                    span(x, across, shape.width, vectors),
                ]
            })
        });
        Self::new(spans.collect(), 4, vectors, shape.large_image() / lanes)
    }

    /// The tiles of the small images.
    pub(super) fn small(shape: ConvShape, side: usize, lanes: usize) -> Self {
        let (vectors, width) = (shape.small_channels / lanes, shape.width / 2);
        let spans = tiles(shape, side).map(|(y, x)| {
            [
                Span::of(|i| side * y + i, shape.height / 2, width * vectors),
                Span::of(|i| side * x + i, width, vectors),
            ]
        });
        Self::new(spans.collect(), 1, vectors, shape.small_image() / lanes)
    }

    /// The weights, with a row for each phase and large channel.
    pub(super) fn weights(shape: ConvShape, lanes: usize) -> Self {
        let (vectors, channels) = (shape.small_channels / lanes, shape.large_channels);
        let spans = PHASES.into_iter().flat_map(|[down, across]| {
            (0..channels).map(move |channel| {
                let column = |i| (2 * i + across) * channels + channel;
                [
                    Span::of(|i| 2 * i + down, TAPS, TAPS * channels * vectors),
                    Span::of(column, TAPS * channels, vectors),
                ]
            })
        });
        Self::new(spans.collect(), 1, vectors, 0)
    }

    /// The transposed weights, with a row for each small channel.
    pub(super) fn transposed_weights(shape: ConvShape, lanes: usize) -> Self {
        let vectors = shape.large_channels / lanes;
        let spans = PHASES.map(|[down, across]| {
            [
                Span::of(|i| 2 * i + down, TAPS, TAPS * vectors),
                Span::of(|i| 2 * i + across, TAPS, vectors),
            ]
        });
        Self::new(spans.into(), 4, vectors, shape.patch() / lanes)
    }

    /// The number of matrix rows for one image.
    pub(super) fn tiles(&self) -> usize {
        self.spans.len() / self.phases
    }

    /// Where a row's image starts, and its window for each phase.
    #[inline(always)]
    pub(super) fn row(&self, row: usize) -> (usize, &[[Span; 2]]) {
        let (image, tile) = (row / self.tiles(), row % self.tiles());
        let spans = &self.spans[tile * self.phases..][..self.phases];
        (image * self.period, spans)
    }
}

fn tiles(shape: ConvShape, side: usize) -> impl Iterator<Item = (usize, usize)> {
    let count = |len: usize| (len / 2).div_ceil(side);
    ndarray::indices((count(shape.height), count(shape.width))).into_iter()
}
