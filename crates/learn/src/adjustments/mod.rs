//! Changes to an autoencoder's latents between steps, which gradient descent could not make.

mod latents;
mod revival;
mod rotation;

use unbraid_core::schedule::{Progress, Times};
use unbraid_core::settings::Settings;

pub(crate) use latents::Latents;
pub(crate) use revival::REVIVE_AT;
pub(crate) use rotation::ROTATE_AT;

use crate::random::{Purpose, stream};

/// When a run adjusts its latents.
pub(crate) struct Adjustments {
    rotations: Times,
    revivals: Times,
}

impl Adjustments {
    pub fn new(settings: &Settings) -> Self {
        Self {
            rotations: settings.times(ROTATE_AT),
            revivals: settings.times(REVIVE_AT),
        }
    }

    /// Whether any adjustment is due after `progress.step` steps.
    pub fn is_due(&self, progress: Progress) -> bool {
        self.rotations.is_due(progress) || self.revivals.is_due(progress)
    }

    /// Makes the adjustments that are due after `progress.step` steps. The first `named` latents
    /// are tied to labels, and stay as they are.
    pub fn apply(&self, model: &mut impl Latents, named: usize, seed: u64, progress: Progress) {
        let rng = |purpose| stream(seed, purpose, progress.step);
        if self.rotations.is_due(progress) {
            rotation::rotate(model, named, &mut rng(Purpose::Rotation));
        }
        if self.revivals.is_due(progress) {
            revival::revive(model, named, &mut rng(Purpose::Revival));
        }
    }
}

#[cfg(test)]
mod tests;
