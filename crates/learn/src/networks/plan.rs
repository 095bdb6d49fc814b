//! A trained autoencoder as plain arrays, for writers of other formats.

use unbraid_kernels::{Linear, Link};

use crate::parameter::Array;

/// All that encoding and decoding compute.
pub struct Plan {
    /// Its outputs are the means and then, unless there is a codebook or a bound, the log variances.
    pub encoder: Vec<PlannedLayer>,
    /// Its outputs are a sample's, with the margin.
    pub decoder: Vec<PlannedLayer>,
    /// What is first subtracted from an image, `[height, width, channels]`.
    pub centre: Option<Array>,
    /// The zeros above and below an image, and left and right of it.
    pub margin: [(usize, usize); 2],
    /// The slots of a row for which a flag, 1 at a gap, follows the encoder's other inputs.
    pub flagged: Vec<usize>,
    /// What turns an output into a pixel, which is then held within [0, 1].
    pub link: Link,
    /// `[latents, values]`, if each latent is rounded to the nearest value of its row.
    pub codebook: Option<Array>,
    /// Whether a code is held within [−1, 1] before it is decoded.
    pub is_bounded: bool,
}

/// One layer.
pub struct PlannedLayer {
    /// Its shape, for a batch of one.
    pub linear: Linear,
    /// As [`Linear`] lays them out.
    pub weights: Array,
    /// One for each output channel.
    pub bias: Array,
    /// That of its activation below zero: 0 for a ReLU, and 1 for none.
    pub slope: f32,
    /// A factor and an addend for each channel, after the activation.
    pub affine: Option<[Array; 2]>,
}
