//! Ada-GVAE (Locatello et al., 2020): a β-VAE on pairs that share most factors. It guesses which
//! latents a pair shares, and gives both views their average there.

use burn::prelude::*;
use unbraid_core::schedule::Progress;
use unbraid_core::settings::Key;

use super::autoencoding::Autoencoding;
use super::beta_vae::BetaVae;
use super::info::{MethodInfo, SettingHint};
use super::vae::{self, Penalty};
use crate::engine::{Inputs, Loss, Runs, Step, module};
use crate::loader::PairSpec;
use crate::losses::Posterior;
use crate::method::Method;
use crate::model_config::{ModelConfig, ModelSize};

const NAME: &str = "ada-gvae";
const BETA: Key = Key::weight("beta", 0.5, "weight of the KL term");
const CHANGED_FACTORS: Key = Key::integer(
    "changed_factors",
    Some(1),
    [0, 1024],
    "factors in which a pair differs; 0 for any number short of all",
);
const DIVERGENCE: Key = Key::choice(
    "divergence",
    &["kl", "symmetric"],
    "the measure of distance between a pair's posteriors",
);

pub(super) const INFO: MethodInfo = MethodInfo {
    loss_keys: &[BETA, CHANGED_FACTORS, DIVERGENCE],
    setting_hint: SettingHint::weight(BETA),
    batches: |settings, spec| {
        spec.pairs = Some(PairSpec {
            requester: NAME,
            changed_factors: Some(settings.count(CHANGED_FACTORS)).filter(|&count| count > 0),
        });
    },
    size: |config| ModelSize {
        views: 2,
        ..vae::size(config)
    },
    ..vae::info(
        NAME,
        "a VAE on pairs of images that share factors, so it needs them (Locatello et al., 2020)",
        build,
    )
};

fn build(config: &ModelConfig) -> Box<dyn Method> {
    let beta = config.settings.schedule(BETA);
    let penalty = AdaGvae {
        vae: BetaVae { beta },
        symmetric: config.settings.choice(DIVERGENCE) == "symmetric",
    };
    Autoencoding::build(config, penalty)
}

pub(super) struct AdaGvae {
    pub vae: BetaVae,
    pub symmetric: bool,
}

module!(AdaGvae {});

impl Penalty for AdaGvae {
    fn draw(&self, progress: Progress, shape: [usize; 2], inputs: &mut Inputs) {
        Penalty::draw(&self.vae, progress, shape, inputs);
    }

    fn penalty(&self, q: &Posterior, z: Tensor<2>, step: &Step) -> Loss {
        self.vae.penalty(q, z, step)
    }

    /// The first half of each run's batch holds the first views.
    fn posterior(&self, q: Posterior, runs: Runs) -> Posterior {
        let pairs = runs.rows(&q.mean) / 2;
        let [q1, q2] = [0, pairs].map(|start| Posterior {
            mean: runs.narrow(q.mean.clone(), start, pairs),
            log_variance: runs.narrow(q.log_variance.clone(), start, pairs),
        });
        let delta = match self.symmetric {
            true => (q1.kl_from(&q2) + q2.kl_from(&q1)) / 2,
            false => q1.kl_from(&q2),
        };
        let delta = delta.detach();
        let threshold = (delta.clone().min_dim(1) + delta.clone().max_dim(1)) / 2;
        let twice = |x: Tensor<2>| runs.cat([x.clone(), x]);
        let shared = twice(delta - threshold).lower_elem(0);

        let mean: Tensor<2> = (q1.mean + q2.mean) / 2;
        let variance: Tensor<2> = (q1.log_variance.exp() + q2.log_variance.exp()) / 2;
        Posterior {
            mean: q.mean.mask_where(shared.clone(), twice(mean)),
            log_variance: q.log_variance.mask_where(shared, twice(variance.log())),
        }
    }
}
