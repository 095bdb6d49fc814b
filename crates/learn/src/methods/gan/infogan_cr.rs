//! InfoGAN-CR (Lin et al., 2020): an InfoGAN whose generator must also make it plain which code two
//! of its images share.

use burn::prelude::*;
use burn::tensor::activation::log_sigmoid;
use ndarray::{Array2, ArrayView2, Axis, concatenate, s};
use rand::RngExt;
use rand_chacha::ChaCha8Rng;
use unbraid_core::schedule::{Progress, Schedule};
use unbraid_core::settings::Key;
use unbraid_kernels::Linear;

use super::game::{Game, Update};
use super::generator::Generator;
use super::layers::{self, HIDDEN, OUTPUT_BIAS};
use super::spectral::Spectral;
use super::training::{Gan, gan_info};
use crate::engine::{LazyScalar, Module, from_array, module};
use crate::losses::cross_entropy;
use crate::method::Step;
use crate::methods::info::MethodInfo;
use crate::model_config::{ModelConfig, ModelSize};
use crate::networks::{self, ExportedLayer, Stack, dense_layers};
use crate::random::{Purpose, stream, uniform};
use crate::trainer::Trainer;

const LATENTS: Key = Key::integer("latents", Some(5), [2, 1024], networks::LATENTS.help);
const NOISE: Key = Key::integer(
    "noise_inputs",
    Some(5),
    [0, 1024],
    "noise inputs that the generator takes beside the code",
);
const INFO_WEIGHT: Key = Key::weight("info_weight", 0.05, "weight of the code's squared error");
const ALPHA: Key = Key::weight("alpha", 2.0, "weight of the contrastive regulariser");
const ALPHA_FROM: Key = Key::number(
    "alpha_from",
    0.893,
    [0.0, 1.0],
    "share of the steps before the contrastive regulariser begins",
);
const LR: Key = Key::rate(
    "discriminator_lr",
    2e-3,
    "learning rate of every network but the generator, which lr_decay also lowers",
)
.adjustable_on_resume();

const GENERATOR_TURNS: u64 = 2;

pub(in crate::methods) const INFO: MethodInfo = MethodInfo {
    model_keys: &[
        LATENTS,
        NOISE,
        layers::NETWORK,
        networks::WIDTH,
        HIDDEN,
        networks::INIT,
    ],
    loss_keys: &[INFO_WEIGHT, ALPHA, ALPHA_FROM, LR, OUTPUT_BIAS],
    trainer_defaults: &[Key::number(
        "lr_decay",
        0.0,
        [0.0, 1.0],
        Trainer::LR_DECAY.help,
    )],
    new_total_note: Some(
        "the start of the contrastive regulariser moves with the new end, so it may pause",
    ),
    ..gan_info(
        "infogan-cr",
        "a GAN whose codes must be readable from its images and their pairs (Lin et al., 2020)",
        size,
        |config| Gan::build(config, InfoGanCr::new(config)),
    )
};

/// The three heads that follow a trunk. They give the discriminator's logit, the code, and the
/// index of the shared code.
fn heads(config: &ModelConfig) -> [Vec<Linear>; 3] {
    let features = layers::outputs(&layers::trunk(config, 1));
    let latents = config.settings.count(LATENTS);
    [
        &[features, 1][..],
        &[features, features, latents],
        &[features, latents],
    ]
    .map(dense_layers)
}

fn size(config: &ModelConfig) -> ModelSize {
    let inputs = config.settings.count(LATENTS) + config.settings.count(NOISE);
    let (generator, trunk) = (layers::generator(config, inputs), layers::trunk(config, 1));
    let [discriminator, q, shared] = heads(config);
    let statistics =
        4 * layers::channels(&generator[..generator.len() - 1]) + layers::channels(&trunk);
    let others = [discriminator, layers::trunk(config, 2), shared].concat();
    let mut size = layers::size(config, &[generator, trunk, q].concat(), &others, 3);
    size.parameters += statistics;
    size
}

pub(super) struct InfoGanCr {
    generator: Generator,
    trunk: Spectral,
    discriminator: Stack,
    q: Stack,
    pair_trunk: Spectral,
    shared: Stack,
    channels: usize,
    info_weight: Schedule,
    alpha: Schedule,
    alpha_from: f64,
    lr: Schedule,
}

module!(InfoGanCr {
    generator,
    trunk,
    discriminator,
    q,
    pair_trunk,
    shared
});

pub(super) enum Turn {
    Pair,
    Discriminator,
    Generator(u64),
}

impl InfoGanCr {
    pub fn new(config: &ModelConfig) -> Self {
        let (settings, style) = (config.settings, layers::style(config));
        let rng = &mut stream(config.seed, Purpose::Weights, 0);
        let [discriminator, q, shared] = heads(config);
        Self {
            generator: Generator::new(config, settings.count(NOISE), rng).normalised(),
            trunk: Spectral::new("trunk", &layers::trunk(config, 1), style, rng),
            discriminator: Stack::new("judge", &discriminator, style, rng).training_only(),
            q: Stack::new("q", &q, style, rng),
            pair_trunk: Spectral::new("pair.trunk", &layers::trunk(config, 2), style, rng)
                .training_only(),
            shared: Stack::new("pair.head", &shared, style, rng).training_only(),
            channels: config.image().channels,
            info_weight: settings.schedule(INFO_WEIGHT),
            alpha: settings.schedule(ALPHA),
            alpha_from: settings.number(ALPHA_FROM),
            lr: settings.schedule(LR),
        }
    }

    /// The number of steps since the contrastive regulariser began, if it has. The authors' code
    /// also trains the pair network before then, but resets it at that point.
    fn regularised_for(&self, progress: Progress) -> Option<u64> {
        (progress.step).checked_sub((self.alpha_from * progress.steps as f64).round() as u64)
    }

    /// Two blocks of inputs that share their noise and one code, and that code's index.
    pub fn pairs(&self, batch: usize, rng: &mut ChaCha8Rng) -> (Array2<f32>, Vec<usize>) {
        let latents = self.generator.latents;
        let first = uniform(batch, self.generator.inputs(), rng);
        let mut second = first.clone();
        (second.slice_mut(s![.., ..latents])).assign(&uniform(batch, latents, rng));
        let shared =
            Vec::from_iter((0..batch).map(|_| rng.random_range(0..latents as u32) as usize));
        for (row, &index) in shared.iter().enumerate() {
            second[[row, index]] = first[[row, index]];
        }
        (concatenate![Axis(0), first, second], shared)
    }

    /// `L_CR`
    fn contrastive(&self, images: [Tensor<2>; 2], shared: &[usize], learns: bool) -> Tensor<1> {
        let by_pixel = images.map(|x| x.reshape([-1, self.channels as i32]));
        let stacked = Tensor::cat(by_pixel.into(), 1).reshape([shared.len() as i32, -1]);
        let features = self.pair_trunk.forward(stacked, learns);
        let logits = match learns {
            true => self.shared.forward(features),
            false => self.shared.forward_frozen(features),
        };
        cross_entropy(logits, shared)
    }

    /// `L_info = ½‖Q(G(c)) − c‖²`
    fn information(&self, read: Tensor<2>, inputs: ArrayView2<f32>) -> Tensor<1> {
        let batch = read.dims()[0];
        let codes = from_array(
            inputs.slice(s![..batch, ..self.generator.latents]),
            &read.device(),
        );
        (read - codes).square().sum() / (2 * batch) as f64
    }

    fn train_pair(&self, batch: usize, step: &Step, rng: &mut ChaCha8Rng) -> Update {
        let (inputs, shared) = self.pairs(batch, rng);
        let generated = self.generator.draw(inputs.view(), batch, &step.device());
        let images =
            [0, batch].map(|start| generated.pixels.clone().narrow(0, start, batch).autodiff());
        Update {
            terms: Vec::new(),
            gradients: vec![self.contrastive(images, &shared, true).backward()],
            lr: self.lr.at(step.progress) * step.lr_decay,
            updates: self.regularised_for(step.progress).unwrap_or(0),
            assignments: self.pair_trunk.iterated(),
        }
    }

    fn train_discriminator(
        &self,
        real: &Tensor<2>,
        batch: usize,
        step: &Step,
        rng: &mut ChaCha8Rng,
    ) -> Update {
        let inputs = uniform(batch, self.generator.inputs(), rng);
        let fake = self.generator.draw(inputs.view(), batch, &step.device());
        let both = Tensor::cat(vec![fake.pixels, real.clone()], 0).autodiff();
        let features = self.trunk.forward(both, true);
        let logits = self.discriminator.forward(features.clone());
        let [on_fake, on_real] = [0, batch].map(|start| logits.clone().narrow(0, start, batch));
        let adversarial = -(log_sigmoid(on_real) + log_sigmoid(-on_fake)).mean();
        let info = self.information(self.q.forward(features.narrow(0, 0, batch)), inputs.view());
        let loss = adversarial.clone() + info * self.info_weight.at(step.progress);
        Update {
            terms: vec![("discriminator", LazyScalar::of(&adversarial))],
            gradients: vec![loss.backward()],
            lr: self.lr.at(step.progress) * step.lr_decay,
            updates: step.progress.step,
            assignments: self.trunk.iterated(),
        }
    }

    fn train_generator(
        &self,
        turn: u64,
        batch: usize,
        step: &Step,
        rng: &mut ChaCha8Rng,
    ) -> Update {
        let mut inputs = uniform(batch, self.generator.inputs(), rng);
        let pairs = (self.regularised_for(step.progress)).map(|_| self.pairs(batch, rng));
        if let Some((more, _)) = &pairs {
            inputs = concatenate![Axis(0), inputs, *more];
        }
        let mut generated = self
            .generator
            .draw(inputs.view(), batch, &step.device().autodiff());
        let features = self.trunk.forward(generated.leaf("adversarial", 0), false);
        let adversarial = -log_sigmoid(self.discriminator.forward_frozen(features.clone())).mean();
        let info = self.information(self.q.forward_frozen(features), inputs.view());
        let contrastive = match pairs {
            Some((_, shared)) => {
                self.contrastive([1, 2].map(|at| generated.leaf("pair", at)), &shared, false)
            }
            None => info.zeros_like(),
        };
        let loss = adversarial.clone()
            + info.clone() * self.info_weight.at(step.progress)
            + contrastive.clone() * self.alpha.at(step.progress);
        let terms = [
            ("adversarial", adversarial),
            ("info", info),
            ("contrastive", contrastive),
            ("loss", loss.clone()),
        ];
        Update {
            terms: terms
                .map(|(name, value)| (name, LazyScalar::of(&value)))
                .into(),
            gradients: generated.backward(loss).0,
            lr: step.lr,
            updates: GENERATOR_TURNS * step.progress.step + turn,
            assignments: generated.running,
        }
    }
}

impl Game for InfoGanCr {
    type Turn = Turn;

    const BETAS: [f64; 2] = [0.5, 0.999];

    fn turns(&self, progress: Progress) -> Vec<Turn> {
        let pair = self.regularised_for(progress).map(|_| Turn::Pair);
        let generator = (0..GENERATOR_TURNS).map(Turn::Generator);
        pair.into_iter()
            .chain([Turn::Discriminator])
            .chain(generator)
            .collect()
    }

    fn play(&self, turn: Turn, real: &Tensor<2>, step: &Step, rng: &mut ChaCha8Rng) -> Update {
        let batch = step.samples.dims()[0];
        match turn {
            Turn::Pair => self.train_pair(batch, step, rng),
            Turn::Discriminator => self.train_discriminator(real, batch, step, rng),
            Turn::Generator(turn) => self.train_generator(turn, batch, step, rng),
        }
    }

    fn generator(&self) -> &Generator {
        &self.generator
    }

    fn encode(&self, images: Tensor<2>) -> Tensor<2> {
        self.q.forward(self.trunk.forward(images, false))
    }

    fn encoder_layers(&self) -> Vec<ExportedLayer> {
        self.trunk
            .exported()
            .into_iter()
            .chain(self.q.exported())
            .collect()
    }
}
