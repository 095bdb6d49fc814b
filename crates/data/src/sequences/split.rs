//! Which sequences training sees.

use rand::SeedableRng;
use rand::seq::SliceRandom;
use rand_chacha::ChaCha8Rng;

use super::source::Sequence;

/// Sequences in pools, each in a fixed random order. No pool for training is empty.
pub struct Split {
    /// The pools to train on.
    pub training: Vec<Vec<Sequence>>,
    /// The pools to test on.
    pub held_out: Vec<Vec<Sequence>>,
}

impl Split {
    /// Splits each pool. Equal pools are shuffled alike, so an image is held out for all warps or
    /// none.
    pub(super) fn new(pools: Vec<Vec<Sequence>>, share: f64) -> Self {
        let split = |mut pool: Vec<Sequence>| {
            pool.shuffle(&mut ChaCha8Rng::seed_from_u64(0));
            let held_out = (share * pool.len() as f64) as usize;
            let held_out = pool.split_off((pool.len() - held_out).max(1));
            (pool, held_out)
        };
        let (training, held_out) = pools.into_iter().map(split).unzip();
        Self { training, held_out }
    }
}
