//! FactorVAE (Kim and Mnih, 2018): `R + KL + γ·TC`, where a discriminator estimates the total
//! correlation by telling codes from codes whose latents were shuffled apart.

use burn::prelude::*;
use burn::tensor::activation::log_softmax;
use ndarray::Array2;
use rand::Rng;
use rand::seq::SliceRandom;
use unbraid_core::schedule::{Progress, Schedule};
use unbraid_core::settings::Key;
use unbraid_kernels::{Activation, Linear};

use super::autoencoding::{Autoencoding, Optimisers};
use super::info::{MethodInfo, SettingHint};
use super::vae::{self, Penalty};
use crate::engine::{AdamConfig, Inputs, Loss, Module, Runs, Step, module};
use crate::losses::Posterior;
use crate::method::Method;
use crate::model_config::{ModelConfig, ModelSize};
use crate::networks::{LATENTS, LayerStyle, Stack, dense_layers};
use crate::random::{Purpose, stream};

const GAMMA: Key = Key::weight("gamma", 20.0, "weight of the total correlation");
const LAYERS: Key = Key::integer(
    "discriminator_layers",
    Some(6),
    [1, 32],
    "the discriminator's hidden layers",
);
const HIDDEN: Key = Key::integer(
    "discriminator_hidden",
    Some(1000),
    [1, 16_384],
    "units in each of the discriminator's hidden layers",
);
const LR: Key = Key::rate(
    "discriminator_lr",
    1e-4,
    "the discriminator's learning rate, which lr_decay also lowers",
)
.adjustable_on_resume();

const ORDERS: &str = "orders";

pub(super) const INFO: MethodInfo = MethodInfo {
    loss_keys: &[GAMMA, LAYERS, HIDDEN, LR],
    min_batch: 2,
    setting_hint: SettingHint::weight(GAMMA),
    size,
    ..vae::info(
        "factor-vae",
        "a VAE whose total correlation a discriminator estimates (Kim and Mnih, 2018)",
        build,
    )
};

fn size(config: &ModelConfig) -> ModelSize {
    let (mut size, layers) = (vae::size(config), layers(config));
    size.training_parameters = ModelSize::of_layers(0, &layers).parameters;
    size.per_sample += 6 * layers.iter().map(|layer| layer.lengths()[3]).sum::<usize>();
    size
}

fn build(config: &ModelConfig) -> Box<dyn Method> {
    let rng = &mut stream(config.seed, Purpose::Weights, 1);
    let style = LayerStyle::glorot(Activation::LeakyRelu(0.2), config.isa);
    let penalty = FactorVae {
        gamma: config.settings.schedule(GAMMA),
        discriminator: Stack::new("discriminator", &layers(config), style, rng).training_only(),
        seed: config.seed,
    };
    let optimisers = Optimisers {
        bottleneck: AdamConfig::with_betas([0.5, 0.9]),
        bottleneck_lr: Some(config.settings.schedule(LR)),
        ..Optimisers::DEFAULT
    };
    Box::new(Autoencoding::new(config, penalty, optimisers))
}

fn layers(ModelConfig { settings, .. }: &ModelConfig) -> Vec<Linear> {
    let hidden = vec![settings.count(HIDDEN); settings.count(LAYERS)];
    dense_layers(&[&[settings.count(LATENTS)], &hidden[..], &[2]].concat())
}

struct FactorVae {
    gamma: Schedule,
    discriminator: Stack,
    seed: u64,
}

module!(FactorVae { discriminator });

impl Penalty for FactorVae {
    fn draw(&self, progress: Progress, shape: [usize; 2], inputs: &mut Inputs) {
        inputs.weight(GAMMA.name, self.gamma.at(progress));
        inputs.matrix(
            ORDERS,
            orders(
                shape,
                &mut stream(self.seed, Purpose::Shuffle, progress.step),
            ),
        );
    }

    fn penalty(&self, q: &Posterior, z: Tensor<2>, step: &Step) -> Loss {
        let (kl, tc) = (
            q.kl(step.runs),
            total_correlation(self.discriminator.forward_frozen(z), step.runs),
        );
        Loss {
            total: kl.clone() + tc.clone() * step.weight(GAMMA.name),
            parts: vec![("kl", kl), ("tc", tc)],
        }
    }

    fn adversary(&self, z: Tensor<2>, step: &Step) -> Option<(&'static str, Tensor<1>)> {
        let (runs, batch) = (step.runs, step.runs.rows(&z));
        let shuffled = shuffle_columns(z.clone(), step.matrix_like(ORDERS, &z), runs);
        let logits = self.discriminator.forward(runs.cat([z, shuffled]));
        let [real, shuffled] = [0, batch].map(|start| runs.narrow(logits.clone(), start, batch));
        Some(("discriminator", discriminator_loss(real, shuffled, runs)))
    }
}

/// `mean(l₀ − l₁)`, the log of the density ratio. It can be negative.
pub(super) fn total_correlation(logits: Tensor<2>, runs: Runs) -> Tensor<1> {
    runs.mean(logits.clone().narrow(1, 0, 1) - logits.narrow(1, 1, 1))
}

/// `½CE(real, class 0) + ½CE(shuffled, class 1)`
pub(super) fn discriminator_loss(real: Tensor<2>, shuffled: Tensor<2>, runs: Runs) -> Tensor<1> {
    let log_likelihood = |logits, class| runs.mean(log_softmax(logits, 1).narrow(1, class, 1));
    (log_likelihood(real, 0) + log_likelihood(shuffled, 1)) / -2
}

/// An order of the rows for each latent, in its column.
fn orders([batch, latents]: [usize; 2], rng: &mut impl Rng) -> Array2<f32> {
    let mut orders = Array2::from_shape_fn((latents, batch), |(_, row)| row as f32);
    for mut order in orders.rows_mut() {
        order.as_slice_mut().expect("a row").shuffle(rng);
    }
    orders.reversed_axes()
}

/// Shuffles each latent across the batch, which gives a sample of the product of the marginals.
fn shuffle_columns(z: Tensor<2>, orders: Tensor<2>, runs: Runs) -> Tensor<2> {
    (runs.split(z).gather(1, runs.split(orders).int())).flatten(0, 1)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::engine::{cpu, from_array, to_array};

    #[test]
    fn each_latent_is_shuffled_on_its_own() {
        let z = Array2::from_shape_fn((20, 2), |(row, _)| row as f32);
        let rng = &mut stream(0, Purpose::Shuffle, 0);
        let shuffled = to_array(shuffle_columns(
            from_array(z.view(), &cpu()),
            from_array(orders([20, 2], rng).view(), &cpu()),
            Runs::ONE,
        ));
        assert_ne!(shuffled.column(0), shuffled.column(1));
        for column in shuffled.columns() {
            let mut values = column.to_vec();
            values.sort_by(f32::total_cmp);
            assert_eq!(values, z.column(0).to_vec());
        }
    }
}
