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

use super::generator::Generator;
use super::layers::{self, HIDDEN, OUTPUT_BIAS};
use super::spectral::Spectral;
use super::{Game, Gan, Move, uniform};
use crate::Trainer;
use crate::losses::cross_entropy;
use crate::methods::{Family, MethodInfo, ModelConfig, ModelSize, Step};
use crate::networks::{self, PlannedLayer, Stack, chain};
use crate::ops::from_array;
use crate::parameter::Parameter;
use crate::random::{Purpose, stream};
use crate::reading::Reading;

const LATENTS: Key = Key::integer("latents", Some(5), [2, 1024], networks::LATENTS.help);
const NOISE: Key = Key::integer(
    "noise_inputs",
    Some(5),
    [0, 1024],
    "the generator's inputs beside the code",
);
const INFO_WEIGHT: Key = Key::weight("info_weight", 0.05, "weight of the code's squared error");
const ALPHA: Key = Key::weight("alpha", 2.0, "weight of the contrastive regulariser");
const ALPHA_FROM: Key = Key::number(
    "alpha_from",
    0.893,
    [0.0, 1.0],
    "share of the steps before that regulariser begins",
);
const LR: Key = Key::rate(
    "discriminator_lr",
    2e-3,
    "learning rate of all but the generator, which lr_decay also lowers",
);

const GENERATOR_TURNS: u64 = 2;

pub(in crate::methods) const INFO: MethodInfo = MethodInfo {
    name: "infogan-cr",
    summary: "a GAN whose codes must be readable from its images and their pairs (Lin et al., 2020)",
    family: Family::Adversarial {
        defaults: &[Key::number(
            "lr_decay",
            0.0,
            [0.0, 1.0],
            Trainer::LR_DECAY.help,
        )],
        check: |_| Ok(()),
    },
    network_keys: &[
        LATENTS,
        NOISE,
        networks::NETWORK,
        networks::WIDTH,
        HIDDEN,
        networks::INIT,
    ],
    loss_keys: &[INFO_WEIGHT, ALPHA, ALPHA_FROM, LR, OUTPUT_BIAS],
    min_batch: 2,
    size,
    build: |blueprint| Gan::build(blueprint, InfoGanCr::new(blueprint)),
};

/// After a trunk: the discriminator's logit, the code, and the index of the shared code.
fn heads(blueprint: &ModelConfig) -> [Vec<Linear>; 3] {
    let features = layers::outputs(&layers::trunk(blueprint, 1));
    let latents = blueprint.settings.count(LATENTS);
    [
        &[features, 1][..],
        &[features, features, latents],
        &[features, latents],
    ]
    .map(chain)
}

fn size(blueprint: &ModelConfig) -> ModelSize {
    let inputs = blueprint.settings.count(LATENTS) + blueprint.settings.count(NOISE);
    let (generator, trunk) = (
        layers::generator(blueprint, inputs),
        layers::trunk(blueprint, 1),
    );
    let [judge, q, shared] = heads(blueprint);
    let statistics =
        4 * layers::channels(&generator[..generator.len() - 1]) + layers::channels(&trunk);
    let others = [judge, layers::trunk(blueprint, 2), shared].concat();
    let mut size = layers::size(blueprint, &[generator, trunk, q].concat(), &others, 3);
    size.parameters += statistics;
    size
}

pub(super) struct InfoGanCr {
    generator: Generator,
    trunk: Spectral,
    judge: Stack,
    q: Stack,
    pair_trunk: Spectral,
    shared: Stack,
    channels: usize,
    info_weight: Schedule,
    alpha: Schedule,
    alpha_from: f64,
    lr: Schedule,
}

pub(super) enum Turn {
    Pair,
    Discriminator,
    Generator(u64),
}

impl InfoGanCr {
    pub fn new(blueprint: &ModelConfig) -> Self {
        let (settings, style) = (blueprint.settings, layers::style(blueprint));
        let rng = &mut stream(blueprint.seed, Purpose::Weights, 0);
        let [judge, q, shared] = heads(blueprint);
        Self {
            generator: Generator::new(blueprint, settings.count(NOISE), rng).normalised(),
            trunk: Spectral::new("trunk", &layers::trunk(blueprint, 1), style, rng),
            judge: Stack::new("judge", &judge, style, rng),
            q: Stack::new("q", &q, style, rng),
            pair_trunk: Spectral::new("pair.trunk", &layers::trunk(blueprint, 2), style, rng),
            shared: Stack::new("pair.head", &shared, style, rng),
            channels: blueprint.form.image().map_or(1, |image| image.channels),
            info_weight: settings.schedule(INFO_WEIGHT),
            alpha: settings.schedule(ALPHA),
            alpha_from: settings.number(ALPHA_FROM),
            lr: settings.schedule(LR),
        }
    }

    /// The steps that the regulariser has been on for. The original trains the pair network before
    /// then too, but starts it afresh.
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

    fn train_pair(&self, batch: usize, step: &Step, rng: &mut ChaCha8Rng) -> Move {
        let (inputs, shared) = self.pairs(batch, rng);
        let drawn = self.generator.draw(inputs.view(), batch, &step.device());
        let images =
            [0, batch].map(|start| drawn.pixels.clone().narrow(0, start, batch).autodiff());
        Move {
            terms: Vec::new(),
            gradients: vec![self.contrastive(images, &shared, true).backward()],
            lr: self.lr.at(step.progress) * step.lr_decay,
            updates: self.regularised_for(step.progress).unwrap_or(0),
            remembered: self.pair_trunk.iterated(),
        }
    }

    fn train_discriminator(
        &self,
        real: &Tensor<2>,
        batch: usize,
        step: &Step,
        rng: &mut ChaCha8Rng,
    ) -> Move {
        let inputs = uniform(batch, self.generator.inputs(), rng);
        let fake = self.generator.draw(inputs.view(), batch, &step.device());
        let both = Tensor::cat(vec![fake.pixels, real.clone()], 0).autodiff();
        let features = self.trunk.forward(both, true);
        let logits = self.judge.forward(features.clone());
        let [on_fake, on_real] = [0, batch].map(|start| logits.clone().narrow(0, start, batch));
        let judged = -(log_sigmoid(on_real) + log_sigmoid(-on_fake)).mean();
        let info = self.information(self.q.forward(features.narrow(0, 0, batch)), inputs.view());
        let loss = judged.clone() + info * self.info_weight.at(step.progress);
        Move {
            terms: vec![("discriminator", Reading::of(&judged))],
            gradients: vec![loss.backward()],
            lr: self.lr.at(step.progress) * step.lr_decay,
            updates: step.progress.step,
            remembered: self.trunk.iterated(),
        }
    }

    fn train_generator(&self, turn: u64, batch: usize, step: &Step, rng: &mut ChaCha8Rng) -> Move {
        let mut inputs = uniform(batch, self.generator.inputs(), rng);
        let pairs = (self.regularised_for(step.progress)).map(|_| self.pairs(batch, rng));
        if let Some((more, _)) = &pairs {
            inputs = concatenate![Axis(0), inputs, *more];
        }
        let mut drawn = self
            .generator
            .draw(inputs.view(), batch, &step.device().autodiff());
        let features = self.trunk.forward(drawn.tap("adversarial", 0), false);
        let adversarial = -log_sigmoid(self.judge.forward_frozen(features.clone())).mean();
        let info = self.information(self.q.forward_frozen(features), inputs.view());
        let contrastive = match pairs {
            Some((_, shared)) => {
                self.contrastive([1, 2].map(|at| drawn.tap("pair", at)), &shared, false)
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
        Move {
            terms: terms
                .map(|(name, value)| (name, Reading::of(&value)))
                .into(),
            gradients: drawn.backward(loss).0,
            lr: step.lr,
            updates: GENERATOR_TURNS * step.progress.step + turn,
            remembered: drawn.running,
        }
    }
}

impl Game for InfoGanCr {
    type Turn = Turn;

    const BETAS: [f64; 2] = [0.5, 0.999];
    const TRAINING_ONLY: &[&str] = &["judge", "pair"];

    fn turns(&self, progress: Progress) -> Vec<Turn> {
        let pair = self.regularised_for(progress).map(|_| Turn::Pair);
        let generator = (0..GENERATOR_TURNS).map(Turn::Generator);
        pair.into_iter()
            .chain([Turn::Discriminator])
            .chain(generator)
            .collect()
    }

    fn play(&self, turn: Turn, real: &Tensor<2>, step: &Step, rng: &mut ChaCha8Rng) -> Move {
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

    fn encoder_plan(&self) -> Vec<PlannedLayer> {
        self.trunk.plan().into_iter().chain(self.q.plan()).collect()
    }

    fn parameters(&self) -> impl Iterator<Item = &Parameter> {
        let trunks = [&self.trunk, &self.pair_trunk]
            .into_iter()
            .flat_map(Spectral::parameters);
        let heads = [&self.judge, &self.q, &self.shared]
            .into_iter()
            .flat_map(Stack::parameters);
        self.generator.parameters().chain(trunks).chain(heads)
    }

    fn parameters_mut(&mut self) -> impl Iterator<Item = &mut Parameter> {
        let trunks = [&mut self.trunk, &mut self.pair_trunk]
            .into_iter()
            .flat_map(Spectral::parameters_mut);
        let heads = [&mut self.judge, &mut self.q, &mut self.shared]
            .into_iter()
            .flat_map(Stack::parameters_mut);
        self.generator.parameters_mut().chain(trunks).chain(heads)
    }
}
