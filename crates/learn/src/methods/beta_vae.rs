//! β-VAE (Higgins et al., 2017): `R + β·KL`.

use burn::prelude::*;
use unbraid_core::schedule::{Progress, Schedule};
use unbraid_core::settings::Key;

use super::autoencoding::Autoencoding;
use super::info::{MethodInfo, SettingHint};
use super::vae::{self, Penalty};
use crate::engine::{Inputs, Loss, Step, module};
use crate::losses::Posterior;
use crate::method::Method;
use crate::model_config::ModelConfig;

const BETA: Key = Key::weight("beta", 8.0, "weight of the KL term");

pub(super) const INFO: MethodInfo = MethodInfo {
    loss_keys: &[BETA],
    setting_hint: SettingHint::weight(BETA),
    ..vae::info(
        "beta-vae",
        "a VAE with a heavier KL term (Higgins et al., 2017)",
        build,
    )
};

fn build(config: &ModelConfig) -> Box<dyn Method> {
    let beta = config.settings.schedule(BETA);
    Autoencoding::build(config, BetaVae { beta })
}

pub(super) struct BetaVae {
    pub beta: Schedule,
}

module!(BetaVae {});

impl Penalty for BetaVae {
    fn draw(&self, progress: Progress, _: [usize; 2], inputs: &mut Inputs) {
        inputs.weight(BETA.name, self.beta.at(progress));
    }

    fn penalty(&self, q: &Posterior, _: Tensor<2>, step: &Step) -> Loss {
        let kl = q.kl(step.runs);
        Loss {
            total: kl.clone() * step.weight(BETA.name),
            parts: vec![("kl", kl)],
        }
    }
}
