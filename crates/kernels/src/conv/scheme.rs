//! The interface that both algorithms for a convolution implement.

use crate::buffer::Buffer;
use crate::product::Finish;

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Direction {
    /// From large images to small.
    Down,
    /// From small images to large.
    Up,
}

/// Work on a few whole images: their convolution, the weights' gradient, or both. The two share the
/// transformed source.
pub(crate) struct Pass<'a> {
    pub source: &'a [f32],
    /// Where the source's convolution is written. This needs a scheme that was given weights.
    pub target: Option<(&'a mut [f32], Finish<'a>)>,
    /// Images of the target's size, whose products with the source make the weights' gradient.
    pub partner: Option<(&'a [f32], &'a mut Sum)>,
    /// Whether the weights' gradient should be split further, because threads would be idle.
    pub has_spare_threads: bool,
}

/// A running sum of the weights' gradient, in a layout that the scheme chooses.
#[derive(Default)]
pub(crate) struct Sum(Option<Buffer>);

impl Sum {
    /// The sum's `len` values, and whether a product should overwrite them or add to them.
    pub(super) fn open(&mut self, len: usize) -> (&mut [f32], Finish<'static>) {
        let finish = match self.0 {
            None => Finish::Store,
            Some(_) => Finish::Accumulate,
        };
        (self.0.get_or_insert_with(|| Buffer::scratch(len)), finish)
    }

    pub(super) fn values(&self) -> &[f32] {
        self.0.as_ref().expect("at least one image")
    }
}

/// A convolution that is ready to run.
pub(crate) trait Scheme: Send + Sync {
    /// How many images a pass needs to amortise reading the weights.
    fn images(&self) -> usize;

    fn apply(&self, pass: Pass);

    /// Writes the gradient with a row for each small channel, which is the weights' transpose.
    fn finish(&self, sum: &Sum, out: &mut [f32]);
}
