//! The sizes of a convolution.

/// Taps along one axis of the kernel.
pub(super) const TAPS: usize = 4;

/// The shape of a convolution or of its transpose.
///
/// The large images are `[batch, height, width, large_channels]`, the small ones
/// `[batch, height/2, width/2, small_channels]`, the weights
/// `[4, 4, large_channels, small_channels]`.
#[derive(Clone, Copy, Debug)]
pub struct ConvShape {
    /// The number of images.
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
    pub(crate) fn large_image(self) -> usize {
        self.height * self.width * self.large_channels
    }

    pub(crate) fn small_image(self) -> usize {
        (self.height / 2) * (self.width / 2) * self.small_channels
    }

    /// The number of large-image values that contribute to one small pixel.
    pub(crate) fn patch(self) -> usize {
        TAPS * TAPS * self.large_channels
    }
}
