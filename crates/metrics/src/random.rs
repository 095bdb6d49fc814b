//! Random numbers, split by purpose and index, so that no result depends on the order of work.

use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;

pub(crate) type Stream = ChaCha8Rng;

/// What a stream is for. The numbers are part of what a seed means: never change them.
#[derive(Clone, Copy)]
#[allow(missing_docs, reason = "each is named for its one user")]
pub enum Purpose {
    Split = 0,
    RowLimit = 1,
    Halves = 2,
    Extremes = 3,
    Chance = 4,
    Ideal = 5,
    BetaVae = 6,
    FactorVae = 7,
    Variance = 8,
    Unfairness = 9,
    Jitter = 10,
    Forest = 11,
    Luck = 12,
    Runs = 13,
    Rates = 14,
    AuditFactors = 15,
    AuditCodes = 16,
    Map = 17,
}

/// The source of every random choice in one scoring.
#[derive(Clone, Copy)]
pub struct Seed(pub u64);

impl Seed {
    /// The generator for one purpose. `index` tells its uses apart.
    pub fn stream(self, purpose: Purpose, index: usize) -> Stream {
        let mut key = [0; 32];
        key[..8].copy_from_slice(&self.0.to_le_bytes());
        key[8..16].copy_from_slice(&(purpose as u64).to_le_bytes());
        key[16..24].copy_from_slice(&(index as u64).to_le_bytes());
        Stream::from_seed(key)
    }

    /// A new seed from a generator.
    pub fn draw(rng: &mut Stream) -> Self {
        Self(rng.next_u64())
    }
}
