//! β-TCVAE (Chen et al., 2018): of the three parts of the KL term, only the total correlation is
//! weighted.

use burn::prelude::*;
use unbraid_core::schedule::{Progress, Schedule};
use unbraid_core::settings::Key;
use unbraid_kernels::Isa;

use super::autoencoding::Autoencoding;
use super::info::{MethodInfo, SettingHint};
use super::vae::{self, Penalty};
use crate::engine::{Inputs, Loss, Step, module};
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

/// The name among a step's inputs of the factor on the total correlation.
const TC_WEIGHT: &str = "tc_weight";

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
    fn draw(&self, progress: Progress, _: [usize; 2], inputs: &mut Inputs) {
        let (alpha, beta) = (self.kl_weight.at(progress), self.beta.at(progress));
        inputs.weight(KL_WEIGHT.name, alpha);
        inputs.weight(
            TC_WEIGHT,
            match self.estimator {
                Estimator::Plain => beta - 1.0,
                _ => alpha - 1.0 + beta,
            },
        );
    }

    fn penalty(&self, q: &Posterior, z: Tensor<2>, step: &Step) -> Loss {
        let (kl, alpha, of_tc) = (
            q.kl(step.runs),
            step.weight(KL_WEIGHT.name),
            step.weight(TC_WEIGHT),
        );
        let Decomposition { mi, tc, dwkl } =
            Decomposition::new(q, z, self.estimator, self.rows, step.runs, self.isa);
        match self.estimator {
            Estimator::Plain => Loss {
                total: kl.clone() * alpha + tc.clone() * of_tc,
                parts: vec![("kl", kl), ("tc", tc)],
            },
            _ => Loss {
                total: mi.clone() * alpha + tc.clone() * of_tc + dwkl.clone() * alpha,
                parts: vec![("kl", kl), ("mi", mi), ("tc", tc), ("dwkl", dwkl)],
            },
        }
    }
}
