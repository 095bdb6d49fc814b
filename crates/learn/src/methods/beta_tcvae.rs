//! β-TCVAE (Chen et al., 2018): of the three parts of the KL term, only the total correlation is
//! weighted.

use burn::prelude::*;
use unbraid_core::schedule::{Progress, Schedule};
use unbraid_core::settings::Key;
use unbraid_kernels::Isa;

use super::autoencoding::Autoencoding;
use super::info::{MethodInfo, SettingHint};
use super::vae::{self, Penalty};
use crate::engine::{Loss, module};
use crate::losses::{Decomposition, Estimator, Posterior};
use crate::method::Method;
use crate::model_config::{ModelConfig, ModelSize};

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
    loss_keys: &[BETA, KL_WEIGHT, ESTIMATOR],
    min_batch: 2,
    setting_hint: SettingHint::weight(BETA),
    size: |config| ModelSize {
        // The estimator holds each pair's weight in both `f64` and `f32`.
        per_pair: 3,
        ..vae::size(config)
    },
    ..vae::info(
        "beta-tcvae",
        "a VAE that penalises the code's total correlation (Chen et al., 2018)",
        build,
    )
};

fn build(config: &ModelConfig) -> Box<dyn Method> {
    let estimator = Estimator::named(config.settings.choice(ESTIMATOR));
    let penalty = BetaTcvae {
        beta: config.settings.schedule(BETA),
        kl_weight: config.settings.schedule(KL_WEIGHT),
        estimator: estimator.expect("a checked choice"),
        rows: config.rows,
        isa: config.isa,
    };
    Autoencoding::build(config, penalty)
}

pub(super) struct BetaTcvae {
    pub beta: Schedule,
    pub kl_weight: Schedule,
    pub estimator: Estimator,
    pub rows: usize,
    pub isa: Isa,
}

module!(BetaTcvae {});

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
