//! AnnealedVAE (Burgess et al., 2018): `R + γ·|KL − c|`, with a capacity `c` that grows from zero.

use burn::prelude::*;
use unbraid_core::schedule::{Progress, Schedule};
use unbraid_core::settings::Key;

use super::bottleneck::Optimised;
use super::vae::{self, Penalty};
use super::{Family, MethodInfo};
use crate::losses::{Loss, Posterior};
use crate::networks::NETWORK_KEYS;

/// The paper's 1000 leaves no latent active at our learning rate, and 30 may leave only two.
const GAMMA: Key = Key::weight(
    "gamma",
    10.0,
    "weight of the KL term's distance from the capacity",
);
const C_MAX: Key = Key::number(
    "c_max",
    12.0,
    [0.0, f64::INFINITY],
    "the final capacity, in nats",
);
const ANNEAL_STEPS: Key = Key::integer(
    "anneal_steps",
    Some(10_000),
    [1, i64::MAX as u64],
    "steps over which the capacity grows",
);

pub(super) const INFO: MethodInfo = MethodInfo {
    name: "annealed-vae",
    summary: "a VAE whose KL term is held at a growing capacity (Burgess et al., 2018)",
    family: Family::Autoencoder,
    network_keys: NETWORK_KEYS,
    loss_keys: &[GAMMA, C_MAX, ANNEAL_STEPS],
    min_batch: 1,
    size: vae::size,
    build: |blueprint| {
        let penalty = AnnealedVae {
            gamma: blueprint.settings.schedule(GAMMA),
            c_max: blueprint.settings.number(C_MAX),
            anneal_steps: blueprint.settings.integer(ANNEAL_STEPS),
        };
        vae::build(blueprint, penalty)
    },
};

pub(super) struct AnnealedVae {
    pub gamma: Schedule,
    pub c_max: f64,
    pub anneal_steps: u64,
}

impl Optimised for AnnealedVae {}

impl Penalty for AnnealedVae {
    fn penalty(&self, q: &Posterior, _: Tensor<2>, progress: Progress) -> Loss {
        let kl = q.kl();
        let c = self.c_max * (progress.step as f64 / self.anneal_steps as f64).min(1.0);
        Loss {
            total: (kl.clone() - c).abs() * self.gamma.at(progress),
            parts: vec![("kl", kl.clone()), ("capacity", kl.full_like(c))],
        }
    }
}
