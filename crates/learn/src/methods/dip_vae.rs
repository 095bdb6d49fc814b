//! DIP-VAE (Kumar et al., 2018): `R + KL`, and a penalty on the distance of the code's covariance
//! from the identity.

use burn::prelude::*;
use unbraid_core::schedule::{Progress, Schedule};
use unbraid_core::settings::Key;

use super::autoencoding::Autoencoding;
use super::info::MethodInfo;
use super::vae::{self, Penalty};
use crate::autoencoder::autoencoder_keys;
use crate::engine::{Inputs, Loss, Step, constant_like, module};
use crate::losses::Posterior;
use crate::method::Method;
use crate::model_config::ModelConfig;
use crate::networks::HE_INIT;

const KEYS_I: [Key; 2] = keys(10.0, 10.0);
const KEYS_II: [Key; 2] = keys(10.0, 1.0);

const fn keys(lambda_od: f64, lambda_d_factor: f64) -> [Key; 2] {
    [
        Key::weight(
            "lambda_od",
            lambda_od,
            "weight of the covariances between latents",
        ),
        Key::weight(
            "lambda_d_factor",
            lambda_d_factor,
            "weight of the variances' distance from 1, as a multiple of lambda_od",
        ),
    ]
}

pub(super) const INFO_I: MethodInfo = MethodInfo {
    loss_keys: &KEYS_I,
    min_batch: 2,
    ..vae::info(
        "dip-vae-i",
        "a VAE whose means are made uncorrelated (Kumar et al., 2018)",
        |config| build(config, KEYS_I, false),
    )
};

pub(super) const INFO_II: MethodInfo = MethodInfo {
    // A code that ignores its input satisfies this penalty, and training can settle there from Glorot's
    // small weights.
    model_keys: &autoencoder_keys(HE_INIT),
    loss_keys: &KEYS_II,
    min_batch: 2,
    ..vae::info(
        "dip-vae-ii",
        "a VAE whose samples are made uncorrelated (Kumar et al., 2018)",
        |config| build(config, KEYS_II, true),
    )
};

fn build(config: &ModelConfig, keys: [Key; 2], of_samples: bool) -> Box<dyn Method> {
    let [lambda_od, lambda_d_factor] = keys.map(|key| config.settings.schedule(key));
    let penalty = DipVae {
        lambda_od,
        lambda_d_factor,
        of_samples,
    };
    Autoencoding::build(config, penalty)
}

pub(super) struct DipVae {
    pub lambda_od: Schedule,
    pub lambda_d_factor: Schedule,
    /// Whether the posterior's own variance counts too.
    pub of_samples: bool,
}

module!(DipVae {});

impl Penalty for DipVae {
    fn draw(&self, progress: Progress, _: [usize; 2], inputs: &mut Inputs) {
        for (key, weight) in KEYS_I.iter().zip([&self.lambda_od, &self.lambda_d_factor]) {
            inputs.weight(key.name, weight.at(progress));
        }
    }

    fn penalty(&self, q: &Posterior, _: Tensor<2>, step: &Step) -> Loss {
        let (runs, latents) = (step.runs, q.mean.dims()[1]);
        let share = 1.0 / runs.rows(&q.mean) as f64;
        // burn's division and `mean_dim` round their gradient's factor to f32, even in f64.
        let mean = |x: Tensor<3>| x.sum_dim(1) * share;
        let means = runs.split(q.mean.clone());
        let centred = means.clone() - mean(means);
        let covariance = centred.clone().transpose().matmul(centred.clone()) * share;
        let others = constant_like(&q.mean, [latents; 2], |(i, j)| f64::from(i != j));
        let off_diagonal = runs.sum((covariance * others.unsqueeze()).square());

        let mut variances = mean(centred.square());
        if self.of_samples {
            variances = variances + mean(runs.split(q.log_variance.clone()).exp());
        }
        let diagonal = runs.sum(variances.sub_scalar(1).square());
        let [lambda_od, lambda_d_factor] = KEYS_I.map(|key| step.weight(key.name));
        let dip = off_diagonal.clone() + diagonal.clone() * lambda_d_factor;
        let kl = q.kl(step.runs);
        Loss {
            total: kl.clone() + dip * lambda_od,
            parts: vec![
                ("kl", kl),
                ("dip_off_diagonal", off_diagonal),
                ("dip_diagonal", diagonal),
            ],
        }
    }
}
