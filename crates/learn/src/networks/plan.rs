//! A trained autoencoder as plain arrays, for writers of other formats.

use unbraid_kernels::{Linear, Link};

use crate::parameter::Array;

/// All that encoding and decoding compute.
pub struct Plan {
    /// Its outputs are the means and then, unless there is a codebook, the log variances.
    pub encoder: Vec<PlannedLayer>,
    /// Its outputs are a sample's, with the margin.
    pub decoder: Vec<PlannedLayer>,
    /// The zeros above and below an image, and left and right of it.
    pub margin: [(usize, usize); 2],
    /// The slots of a row for which a flag, 1 at a gap, follows the encoder's other inputs.
    pub flagged: Vec<usize>,
    /// What turns an output into a pixel, which is then held within [0, 1].
    pub link: Link,
    /// `[latents, values]`, if each latent is rounded to the nearest value of its row.
    pub codebook: Option<Array>,
}

/// One layer. A ReLU follows all but the last.
pub struct PlannedLayer {
    /// Its shape, for a batch of one.
    pub linear: Linear,
    /// As [`Linear`] lays them out.
    pub weights: Array,
    /// One for each output channel.
    pub bias: Array,
}
