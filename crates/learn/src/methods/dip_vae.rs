//! DIP-VAE (Kumar et al., 2018): `R + KL`, and a pull of the code's covariance to the identity.

use burn::prelude::*;
use unbraid_core::schedule::{Progress, Schedule};
use unbraid_core::settings::Key;

use super::bottleneck::Optimised;
use super::vae::{self, Penalty};
use super::{Family, Method, MethodInfo, ModelConfig};
use crate::losses::{Loss, Posterior};
use crate::networks::{INIT, NETWORK_KEYS, network_keys};

const KEYS_I: [Key; 2] = keys(10.0, 10.0);
const KEYS_II: [Key; 2] = keys(10.0, 1.0);

/// A code that ignores its input meets the second penalty, and Glorot's weak start can settle there.
const HE_INIT: Key = Key::choice(INIT.name, &["he", "glorot"], INIT.help);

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
            "weight of the variances, over lambda_od",
        ),
    ]
}

pub(super) const INFO_I: MethodInfo = MethodInfo {
    name: "dip-vae-i",
    summary: "a VAE whose means are made uncorrelated (Kumar et al., 2018)",
    family: Family::Autoencoder,
    network_keys: NETWORK_KEYS,
    loss_keys: &KEYS_I,
    min_batch: 2,
    size: vae::size,
    build: |blueprint| build(blueprint, KEYS_I, false),
};

pub(super) const INFO_II: MethodInfo = MethodInfo {
    name: "dip-vae-ii",
    summary: "a VAE whose samples are made uncorrelated (Kumar et al., 2018)",
    family: Family::Autoencoder,
    network_keys: &network_keys(HE_INIT),
    loss_keys: &KEYS_II,
    build: |blueprint| build(blueprint, KEYS_II, true),
    ..INFO_I
};

fn build(blueprint: &ModelConfig, keys: [Key; 2], of_samples: bool) -> Box<dyn Method> {
    let [lambda_od, lambda_d_factor] = keys.map(|key| blueprint.settings.schedule(key));
    let penalty = DipVae {
        lambda_od,
        lambda_d_factor,
        of_samples,
    };
    vae::build(blueprint, penalty)
}

pub(super) struct DipVae {
    pub lambda_od: Schedule,
    pub lambda_d_factor: Schedule,
    /// Whether the posterior's own variance counts too.
    pub of_samples: bool,
}

impl Optimised for DipVae {}

impl Penalty for DipVae {
    fn penalty(&self, q: &Posterior, _: Tensor<2>, progress: Progress) -> Loss {
        let share = 1.0 / q.mean.dims()[0] as f64;
        // burn's division and `mean_dim` round their gradient's factor to f32, even in f64.
        let mean = |x: Tensor<2>| x.sum_dim(0) * share;
        let centred = q.mean.clone() - mean(q.mean.clone());
        let covariance = centred.clone().transpose().matmul(centred.clone()) * share;
        let identity =
            Tensor::<2>::eye(covariance.dims()[0], &covariance.device()).cast(covariance.dtype());
        let off_diagonal = (covariance.clone() - covariance * identity).square().sum();

        let mut variances = mean(centred.square());
        if self.of_samples {
            variances = variances + mean(q.log_variance.clone().exp());
        }
        let diagonal = variances.sub_scalar(1).square().sum();
        let dip = off_diagonal.clone() + diagonal.clone() * self.lambda_d_factor.at(progress);
        let kl = q.kl();
        Loss {
            total: kl.clone() + dip * self.lambda_od.at(progress),
            parts: vec![
                ("kl", kl),
                ("dip_off_diagonal", off_diagonal),
                ("dip_diagonal", diagonal),
            ],
        }
    }
}
