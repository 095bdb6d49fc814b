//! β-VAE (Higgins et al., 2017): `R + β·KL`.

use burn::prelude::*;
use unbraid_core::schedule::{Progress, Schedule};
use unbraid_core::settings::Key;

use super::bottleneck::Optimised;
use super::vae::{self, Penalty};
use super::{Family, MethodInfo};
use crate::losses::{Loss, Posterior};
use crate::networks::NETWORK_KEYS;

const BETA: Key = Key::weight("beta", 8.0, "weight of the KL term");

pub(super) const INFO: MethodInfo = MethodInfo {
    name: "beta-vae",
    summary: "a VAE with a heavier KL term (Higgins et al., 2017)",
    family: Family::Autoencoder,
    network_keys: NETWORK_KEYS,
    loss_keys: &[BETA],
    min_batch: 1,
    size: vae::size,
    build: |blueprint| {
        let beta = blueprint.settings.schedule(BETA);
        vae::build(blueprint, BetaVae { beta })
    },
};

pub(super) struct BetaVae {
    pub beta: Schedule,
}

impl Optimised for BetaVae {}

impl Penalty for BetaVae {
    fn penalty(&self, q: &Posterior, _: Tensor<2>, progress: Progress) -> Loss {
        let kl = q.kl();
        Loss {
            total: kl.clone() * self.beta.at(progress),
            parts: vec![("kl", kl)],
        }
    }
}
