//! What an adjustment needs of a model.

use ndarray::Array2;

use crate::networks::CodeLayers;

/// A model whose latents can be adjusted.
pub(crate) trait Latents {
    /// The means of some training samples' codes, `[samples, latents]`. The samples are the same
    /// at every call.
    fn means(&self) -> Array2<f32>;

    fn code_layers(&mut self) -> CodeLayers<'_>;
}
