//! Convolution with a 4×4 kernel, stride 2 and padding 1.
//!
//! A layer joins a *large* image to a *small* one of half the height and width: small pixel `o`
//! meets large pixel `2o − 1 + t` through tap `t` of each axis. One [`Scheme`] serves both layer
//! types, since each type's input gradient is the other's forward pass.

mod patches;
mod scheme;
mod shape;
mod winograd;

use crate::isa::Isa;
use patches::Patches;
pub(crate) use scheme::{Direction, Pass, Scheme, Sum};
pub use shape::ConvShape;
use winograd::Winograd;

impl ConvShape {
    /// The algorithm for this layer, with `weights` laid out for going in `direction`. The choice
    /// ignores the batch, so that an image's result does not depend on the rest of its batch.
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
