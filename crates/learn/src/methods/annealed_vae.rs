//! AnnealedVAE (Burgess et al., 2018): `R + γ·|KL − c|`, with a capacity `c` that grows from zero.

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

/// At our learning rate, the paper's γ of 1000 leaves no latent active, and 30 may leave only two.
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

const CAPACITY: &str = "capacity";

pub(super) const INFO: MethodInfo = MethodInfo {
    loss_keys: &[GAMMA, C_MAX, ANNEAL_STEPS],
    setting_hint: SettingHint::capacity(C_MAX),
    ..vae::info(
        "annealed-vae",
        "a VAE whose KL term is held at a growing capacity (Burgess et al., 2018)",
        build,
    )
};

fn build(config: &ModelConfig) -> Box<dyn Method> {
    let penalty = AnnealedVae {
        gamma: config.settings.schedule(GAMMA),
        c_max: config.settings.number(C_MAX),
        anneal_steps: config.settings.integer(ANNEAL_STEPS),
    };
    Autoencoding::build(config, penalty)
}

pub(super) struct AnnealedVae {
    pub gamma: Schedule,
    pub c_max: f64,
    pub anneal_steps: u64,
}

module!(AnnealedVae {});

impl Penalty for AnnealedVae {
    fn draw(&self, progress: Progress, _: [usize; 2], inputs: &mut Inputs) {
        let share = (progress.step as f64 / self.anneal_steps as f64).min(1.0);
        inputs.weight(CAPACITY, self.c_max * share);
        inputs.weight(GAMMA.name, self.gamma.at(progress));
    }

    fn penalty(&self, q: &Posterior, _: Tensor<2>, step: &Step) -> Loss {
        let kl = q.kl(step.runs);
        let c = step.weight(CAPACITY).like(&kl);
        Loss {
            total: (kl.clone() - c.clone()).abs() * step.weight(GAMMA.name),
            parts: vec![("kl", kl), (CAPACITY, c)],
        }
    }
}
