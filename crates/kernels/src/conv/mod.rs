//! Convolution with a 4×4 kernel, stride 2 and padding 1.
//!
//! A layer joins a *large* image to a *small* one of half the height and width: small pixel `o`
//! meets large pixel `2o − 1 + t` through tap `t` of each axis. Three kernels cover both layer
//! types, since each type's input gradient is the other's forward pass.

mod gather;
mod thin;
mod weights;

use crate::activation::Epilogue;
use crate::buffer::Buffer;
use crate::dense::matrix;
use crate::isa::Isa;
use gather::{Axis, Gather};

/// Taps along one axis of the kernel.
const TAPS: usize = 4;

/// Up to this many channels, a large image cannot fill a tile's vectors or rows by itself.
const THIN: usize = 4;

/// The shape of a convolution or of its transpose.
///
/// The large images are `[batch, height, width, large_channels]`, the small ones
/// `[batch, height/2, width/2, small_channels]`, the weights
/// `[4, 4, large_channels, small_channels]`.
#[derive(Clone, Copy, Debug)]
pub struct ConvShape {
    /// Images.
    pub batch: usize,
    /// Rows of a large image; even.
    pub height: usize,
    /// Columns of a large image; even.
    pub width: usize,
    /// Channels of a large image.
    pub large_channels: usize,
    /// Channels of a small image.
    pub small_channels: usize,
}

impl ConvShape {
    fn large_image(self) -> usize {
        self.height * self.width * self.large_channels
    }

    fn small_image(self) -> usize {
        (self.height / 2) * (self.width / 2) * self.small_channels
    }

    pub(crate) fn large(self) -> usize {
        self.batch * self.large_image()
    }

    pub(crate) fn small(self) -> usize {
        self.batch * self.small_image()
    }

    pub(crate) fn weights(self) -> usize {
        TAPS * TAPS * self.large_channels * self.small_channels
    }

    /// The convolution of `large`.
    pub(crate) fn down(self, isa: Isa, large: &[f32], w: &[f32], epilogue: Epilogue) -> Buffer {
        let gather = Gather {
            vertical: Axis::down(self.height),
            horizontal: Axis::down(self.width),
            in_channels: self.large_channels,
            out_channels: self.small_channels,
        };
        gather.apply(isa, large, &[matrix(w, self.small_channels)], epilogue)
    }

    /// The transposed convolution of `small`.
    pub(crate) fn up(self, isa: Isa, small: &[f32], w: &[f32], epilogue: Epilogue) -> Buffer {
        if self.large_channels <= THIN {
            return thin::up(self, isa, small, w, epilogue);
        }
        let gather = Gather {
            vertical: Axis::up(self.height),
            horizontal: Axis::up(self.width),
            in_channels: self.small_channels,
            out_channels: self.large_channels,
        };
        let size = self.large_channels * self.small_channels;
        let tap = |y, x| matrix(&w[(y * TAPS + x) * size..][..size], self.small_channels);
        let slots = Axis::UP_TAPS.map(|y| Axis::UP_TAPS.map(|x| tap(y, x).reversed_axes()));
        gather.apply(isa, small, slots.as_flattened(), epilogue)
    }

    /// `Σ large ⊗ small` over the pairs of pixels that each tap joins.
    pub(crate) fn weight_gradient(self, isa: Isa, large: &[f32], small: &[f32]) -> Buffer {
        weights::gradient(self, isa, large, small)
    }
}
