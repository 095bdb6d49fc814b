//! Images and weights seen as matrices, without being copied.

use cubecl::prelude::*;
use unbraid_kernels::ConvShape;

/// What [`locate`] gives for an entry that lies outside the array, and counts as zero.
pub(super) const OUTSIDE: usize = u32::MAX as usize;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum Layout {
    Rows,
    Patches,
    Neighbours,
    Corners,
    CornerWeights,
}

/// One run's array, seen as a matrix. The columns run through the channels first.
///
/// A convolution is `patches·weights`. Its transpose is `neighbours·corner_weightsᵀ`: each corner
/// between small pixels reads the four small pixels around it, and writes the four large ones.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct View {
    layout: Layout,
    pub rows: usize,
    pub columns: usize,
    /// The number of values in the array.
    pub len: usize,
    /// The number of columns that lie next to each other in the array.
    pub channels: usize,
    /// The size of a small image.
    height: usize,
    width: usize,
}

impl View {
    /// A row-major matrix.
    pub fn rows(rows: usize, columns: usize) -> Self {
        Self {
            layout: Layout::Rows,
            rows,
            columns,
            len: rows * columns,
            channels: columns,
            height: 1,
            width: 1,
        }
    }

    /// The large images, with a row for each small pixel that holds its 4×4 large ones.
    pub fn patches(c: ConvShape) -> Self {
        let (height, width) = (c.height / 2, c.width / 2);
        Self {
            layout: Layout::Patches,
            rows: c.batch * height * width,
            columns: 16 * c.large_channels,
            len: c.batch * c.height * c.width * c.large_channels,
            channels: c.large_channels,
            height,
            width,
        }
    }

    /// The large images, with a row for each corner that holds the 2×2 large pixels around it.
    pub fn corners(c: ConvShape) -> Self {
        let patches = Self::patches(c);
        Self {
            layout: Layout::Corners,
            rows: c.batch * (patches.height + 1) * (patches.width + 1),
            columns: 4 * c.large_channels,
            ..patches
        }
    }

    /// The small images, with a row for each corner that holds the 2×2 small pixels around it.
    pub fn neighbours(c: ConvShape) -> Self {
        Self {
            layout: Layout::Neighbours,
            columns: 4 * c.small_channels,
            len: Self::patches(c).rows * c.small_channels,
            channels: c.small_channels,
            ..Self::corners(c)
        }
    }

    /// The weights, with a row for each column of [`Self::corners`] and a column for each column of
    /// [`Self::neighbours`].
    pub fn corner_weights(c: ConvShape) -> Self {
        Self {
            layout: Layout::CornerWeights,
            channels: c.small_channels,
            ..Self::rows(4 * c.large_channels, 4 * c.small_channels)
        }
    }

    /// The number of values that can be loaded or stored at once.
    pub fn vector_size(self) -> usize {
        if self.channels.is_multiple_of(4) {
            4
        } else {
            1
        }
    }
}

/// The index in the array of an entry of the matrix, or [`OUTSIDE`].
#[cube]
pub(super) fn locate(row: usize, column: usize, #[comptime] view: View) -> usize {
    let is_entry = row < view.rows && column < view.columns;
    let tap = column / view.channels;
    let channel = column % view.channels;
    let at = if comptime!(view.layout == Layout::Rows) {
        row * view.columns + column
    } else if comptime!(view.layout == Layout::CornerWeights) {
        let large = comptime!(view.rows / 4);
        let pixel = row / large;
        let kernel_tap = (pixel / 2 + tap / 2 * 2) * 4 + pixel % 2 + tap % 2 * 2;
        (kernel_tap * large + row % large) * view.channels + channel
    } else {
        let is_patch = comptime!(view.layout == Layout::Patches);
        let across = comptime!(view.width + usize::from(!is_patch));
        let down = comptime!(view.height + usize::from(!is_patch));
        let image = row / comptime!(across * down);
        let y = row / across % down;
        let x = row % across;
        if comptime!(view.layout == Layout::Neighbours) {
            bordered(
                image,
                y + 1 - tap / 2,
                x + 1 - tap % 2,
                channel,
                view.height,
                view.width,
                view.channels,
            )
        } else {
            let side = comptime!(if is_patch { 4usize } else { 2usize });
            bordered(
                image,
                2 * y + tap / side,
                2 * x + tap % side,
                channel,
                2 * view.height,
                2 * view.width,
                view.channels,
            )
        }
    };
    select(is_entry, at, OUTSIDE)
}

/// The index of a value, where `y` and `x` count from a border of one pixel.
#[cube]
fn bordered(
    image: usize,
    y: usize,
    x: usize,
    channel: usize,
    #[comptime] height: usize,
    #[comptime] width: usize,
    #[comptime] channels: usize,
) -> usize {
    let is_inside = y >= 1 && y <= height && x >= 1 && x <= width;
    select(
        is_inside,
        ((image * height + y - 1) * width + x - 1) * channels + channel,
        OUTSIDE,
    )
}
