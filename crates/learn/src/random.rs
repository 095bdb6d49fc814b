//! Random numbers, split by purpose and step.
//!
//! No generator outlives its step, so a checkpoint holds no random state and a resumed run draws
//! what the unbroken run would have drawn.

use ndarray::Array2;
use rand::{Rng, RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use rand_distr::StandardNormal;

use crate::engine::Inputs;

/// What a stream is for. Stored runs depend on these numbers, so never change them.
#[derive(Clone, Copy)]
pub enum Purpose {
    /// Initial weights.
    Weights = 0,
    /// The rows of a training batch.
    Batch = 1,
    /// Samples from the posterior.
    Noise = 2,
    /// The rows that a trained model is evaluated on.
    Evaluation = 3,
    /// The order of each latent's column, for a discriminator.
    Shuffle = 4,
    /// The pairs of latents whose support is checked.
    LatentPairs = 5,
    /// The rows whose labels a run may use.
    LabelledRows = 6,
    /// The labelled rows that a step draws.
    LabelledBatch = 7,
    /// The rows that are kept back from training.
    Validation = 8,
    /// The colours and noise of data that varies at every sampling.
    Variation = 9,
    /// The flows that unlabelled sequences take.
    Assignment = 10,
    /// The weights and batches of a network that reads factors from images.
    FactorRegressor = 11,
    /// The sequences and codes that flows are evaluated on.
    Flows = 12,
    /// The codes, steps and mixtures of a generator's training.
    Prior = 13,
    /// The codes that a trained generator is evaluated on.
    Generated = 14,
    /// The seeds of the initial weights that a run tries.
    Starts = 15,
    /// The samples that a model is measured on between steps.
    Probe = 16,
    /// The noise that blurs codes while a rotation is chosen.
    Rotation = 17,
    /// The new weights of revived latents.
    Revival = 18,
    /// The rows, folds and first axes of a table's linear model.
    Linear = 19,
    /// The rows that one start of ICA sees.
    IcaRows = 20,
    /// The rotation that one start of ICA begins with.
    IcaStart = 21,
    /// The rounding of edited counts.
    Editing = 22,
}

/// The generator for one purpose at one step.
pub fn stream(seed: u64, purpose: Purpose, step: u64) -> ChaCha8Rng {
    let mut key = [0; 32];
    key[..8].copy_from_slice(&seed.to_le_bytes());
    key[8..16].copy_from_slice(&(purpose as u64).to_le_bytes());
    key[16..24].copy_from_slice(&step.to_le_bytes());
    ChaCha8Rng::from_seed(key)
}

/// Draws from `N(0, 1)` for one purpose at one step.
pub fn normals(seed: u64, purpose: Purpose, step: u64) -> impl Iterator<Item = f32> {
    stream(seed, purpose, step).sample_iter(StandardNormal)
}

/// The name of the noise among a step's inputs.
pub(crate) const NOISE: &str = "noise";

/// Adds the noise that samples a step's posteriors to its inputs.
pub(crate) fn draw_noise(seed: u64, step: u64, shape: [usize; 2], inputs: &mut Inputs) {
    inputs.values(NOISE, shape, normals(seed, Purpose::Noise, step));
}

/// A matrix of draws that are uniform from −1 to 1.
pub(crate) fn uniform(rows: usize, columns: usize, rng: &mut impl Rng) -> Array2<f32> {
    Array2::from_shape_simple_fn((rows, columns), || rng.random_range(-1.0..1.0))
}

/// A uniform index below `count`. It is drawn as a `u64`, so that all platforms draw the same.
pub(crate) fn below(count: usize, rng: &mut impl Rng) -> usize {
    rng.random_range(0..count as u64) as usize
}
