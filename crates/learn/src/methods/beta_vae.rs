//! β-VAE (Higgins et al., 2017): `R + β·KL`.

use burn::prelude::*;

use super::MethodInfo;
use super::vae::{Loss, Penalty, Vae};
use crate::losses::Posterior;
use crate::networks::{Autoencoder, NETWORK_KEYS};
use crate::settings::Key;

const BETA: Key = Key::number("beta", 4.0, [0.0, f64::INFINITY], "weight of the KL term");

pub(super) const INFO: MethodInfo = MethodInfo {
    name: "beta-vae",
    summary: "a VAE with a heavier KL term (Higgins et al., 2017)",
    network_keys: NETWORK_KEYS,
    loss_keys: &[BETA],
    min_batch: 1,
    size: Autoencoder::size,
    build: |blueprint| {
        let beta = blueprint.settings.number(BETA);
        Vae::build(blueprint, BetaVae { beta })
    },
};

pub(super) struct BetaVae {
    pub beta: f64,
}

impl Penalty for BetaVae {
    fn penalty(&self, q: &Posterior, _: Tensor<2>) -> Loss {
        let kl = q.kl();
        Loss {
            total: kl.clone() * self.beta,
            parts: vec![("kl", kl)],
        }
    }
}
