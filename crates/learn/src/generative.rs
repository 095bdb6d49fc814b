//! What a model with a generator offers beside its codes.

use ndarray::{Array2, Array3};

use crate::samples::Samples;

/// A generator of images from codes that are uniform in `[−1, 1]`.
pub trait Generative {
    /// Codes from the prior, and their images. Any noise input is drawn too.
    fn generate(&self, count: usize, seed: u64) -> (Array2<f32>, Samples);

    /// The Difference Encoder's vector for a step along each compared axis, from `count` codes of
    /// the prior: `[codes, axes, values]`. `None` if there is no such encoder.
    fn differences(&self, count: usize, seed: u64) -> Option<Array3<f32>>;
}
