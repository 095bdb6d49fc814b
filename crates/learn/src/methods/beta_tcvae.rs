//! β-TCVAE (Chen et al., 2018): of the three parts of the KL term, only the total correlation is
//! weighted.

use burn::prelude::*;
use unbraid_core::schedule::{Progress, Schedule};
use unbraid_core::settings::Key;
use unbraid_kernels::Isa;

use super::bottleneck::Optimised;
use super::vae::{self, Penalty};
use super::{Family, MethodInfo, ModelSize};
use crate::losses::{Decomposition, Estimator, Loss, Posterior};
use crate::networks::NETWORK_KEYS;

const BETA: Key = Key::weight("beta", 6.0, "weight of the total correlation");
const KL_WEIGHT: Key = Key::weight(
    "kl_weight",
    1.0,
    "weight of the KL term, to which (beta − 1)·TC is added",
);
const ESTIMATOR: Key = Key::choice(
    "estimator",
    Estimator::NAMES,
    "how a batch estimates the total correlation",
);

pub(super) const INFO: MethodInfo = MethodInfo {
    name: "beta-tcvae",
    summary: "a VAE that penalises the code's total correlation (Chen et al., 2018)",
    family: Family::Autoencoder,
    network_keys: NETWORK_KEYS,
    loss_keys: &[BETA, KL_WEIGHT, ESTIMATOR],
    min_batch: 2,
    size: |blueprint| ModelSize {
        // Each pair's weight, in both precisions.
        per_pair: 3,
        ..vae::size(blueprint)
    },
    build: |blueprint| {
        let estimator = Estimator::named(blueprint.settings.choice(ESTIMATOR));
        let penalty = BetaTcvae {
            beta: blueprint.settings.schedule(BETA),
            kl_weight: blueprint.settings.schedule(KL_WEIGHT),
            estimator: estimator.expect("a checked choice"),
            rows: blueprint.rows,
            isa: blueprint.isa,
        };
        vae::build(blueprint, penalty)
    },
};

pub(super) struct BetaTcvae {
    pub beta: Schedule,
    pub kl_weight: Schedule,
    pub estimator: Estimator,
    pub rows: usize,
    pub isa: Isa,
}

impl Optimised for BetaTcvae {}

impl Penalty for BetaTcvae {
    fn penalty(&self, q: &Posterior, z: Tensor<2>, progress: Progress) -> Loss {
        let (kl, beta) = (q.kl(), self.beta.at(progress));
        let alpha = self.kl_weight.at(progress);
        let Decomposition { mi, tc, dwkl } =
            Decomposition::new(q, z, self.estimator, self.rows, self.isa);
        match self.estimator {
            Estimator::Plain => Loss {
                total: kl.clone() * alpha + tc.clone() * (beta - 1.0),
                parts: vec![("kl", kl), ("tc", tc)],
            },
            _ => Loss {
                total: mi.clone() * alpha
                    + tc.clone() * (alpha - 1.0 + beta)
                    + dwkl.clone() * alpha,
                parts: vec![("kl", kl), ("mi", mi), ("tc", tc), ("dwkl", dwkl)],
            },
        }
    }
}
