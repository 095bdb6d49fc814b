//! Convolution with a 4×4 kernel, stride 2 and padding 1.
//!
//! A layer joins a *large* image to a *small* one of half the height and width: small pixel `o`
//! meets large pixel `2o − 1 + t` through tap `t` of each axis. One [`Scheme`] serves both layer
//! types, since each type's input gradient is the other's forward pass.

mod patches;
mod winograd;

use crate::buffer::Buffer;
use crate::isa::Isa;
use crate::product::Finish;
use patches::Patches;
use winograd::Winograd;

/// Taps along one axis of the kernel.
const TAPS: usize = 4;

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
    pub(crate) fn large_image(self) -> usize {
        self.height * self.width * self.large_channels
    }

    pub(crate) fn small_image(self) -> usize {
        (self.height / 2) * (self.width / 2) * self.small_channels
    }

    /// The values of a large image that one small pixel meets.
    pub(crate) fn patch(self) -> usize {
        TAPS * TAPS * self.large_channels
    }

    /// The way to compute this layer, with `weights` laid out for going in `direction`. The choice
    /// ignores the batch, so that an image's result does not depend on its company.
    pub(crate) fn scheme<'a>(
        self,
        isa: Isa,
        direction: Direction,
        weights: Option<&'a [f32]>,
    ) -> Box<dyn Scheme + 'a> {
        let isa = isa.for_weights(self.patch(), self.small_channels);
        let fills_vectors = |channels: usize| channels.is_multiple_of(isa.lanes().max(8));
        if fills_vectors(self.large_channels) && fills_vectors(self.small_channels) {
            Box::new(Winograd::new(self, isa, direction, weights))
        } else {
            Box::new(Patches::new(self, isa, direction, weights))
        }
    }
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Direction {
    /// From large images to small.
    Down,
    /// From small images to large.
    Up,
}

/// Work on a few whole images. Its two halves share what they make of the source.
pub(crate) struct Pass<'a> {
    pub source: &'a [f32],
    /// Takes the source's convolution. It needs a scheme that was given weights.
    pub target: Option<(&'a mut [f32], Finish<'a>)>,
    /// Images of the target's size, whose products with the source make the weights' gradient.
    pub partner: Option<(&'a [f32], &'a mut Sum)>,
}

/// A gradient of the weights, in a scheme's own form.
#[derive(Default)]
pub(crate) struct Sum(Option<Buffer>);

impl Sum {
    /// Its `len` values, and how to add to them.
    fn open(&mut self, len: usize) -> (&mut [f32], Finish<'static>) {
        let finish = match self.0 {
            None => Finish::Store,
            Some(_) => Finish::Accumulate,
        };
        (self.0.get_or_insert_with(|| Buffer::scratch(len)), finish)
    }

    fn values(&self) -> &[f32] {
        self.0.as_ref().expect("at least one image")
    }
}

/// A convolution that is ready to run, on one thread for each pass.
pub(crate) trait Scheme: Send + Sync {
    /// How many images a pass needs to repay reading the weights.
    fn images(&self) -> usize;

    fn apply(&self, pass: Pass);

    /// Writes the gradient with a row for each small channel, which is the weights' transpose.
    fn finish(&self, sum: &Sum, out: &mut [f32]);
}
