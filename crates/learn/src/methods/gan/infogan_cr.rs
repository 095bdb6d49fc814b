//! InfoGAN-CR (Lin et al., 2020): an InfoGAN whose generator must also make it plain which code two
//! of its images share.

use burn::prelude::*;
use burn::tensor::activation::log_sigmoid;
use ndarray::{Array2, Axis, concatenate, s};
use rand::RngExt;
use rand_chacha::ChaCha8Rng;
use unbraid_core::schedule::{Progress, Schedule};
use unbraid_core::settings::Key;
use unbraid_kernels::Linear;

use super::game::{Game, Pace, Update};
use super::generator::Generator;
use super::layers::{self, HIDDEN, OUTPUT_BIAS};
use super::spectral::Spectral;
use super::training::{Gan, gan_info};
use crate::engine::{Inputs, LazyScalar, Module, Name, Step, module, sum};
use crate::learner::StepInfo;
use crate::losses::{cross_entropy, one_hot};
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

/// The phase in which the contrastive regulariser is on.
const REGULARISED: usize = 1;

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

#[derive(Clone, Copy)]
pub(super) enum Turn {
    Pair,
    Discriminator,
    Generator(u64),
}

impl Turn {
    /// The name of the generator's inputs in this turn.
    fn inputs(self) -> Name {
        ("generator_inputs", self.index()).into()
    }

    /// The name of the codes that its pairs share.
    fn shared(self) -> Name {
        ("shared_codes", self.index()).into()
    }

    fn index(self) -> usize {
        match self {
            Self::Pair => 0,
            Self::Discriminator => 1,
            Self::Generator(turn) => 2 + turn as usize,
        }
    }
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

    /// `L_CR`. `shared` marks the code that each pair shares.
    fn contrastive(&self, images: [Tensor<2>; 2], shared: Tensor<2>, learns: bool) -> Tensor<1> {
        let by_pixel = images.map(|x| x.reshape([-1, self.channels as i32]));
        let stacked = Tensor::cat(by_pixel.into(), 1).reshape([shared.dims()[0] as i32, -1]);
        let features = self.pair_trunk.forward(stacked, learns);
        let logits = match learns {
            true => self.shared.forward(features),
            false => self.shared.forward_frozen(features),
        };
        cross_entropy(logits, shared.autodiff())
    }

    /// `L_info = ½‖Q(G(c)) − c‖²`
    fn information(&self, read: Tensor<2>, inputs: Tensor<2>) -> Tensor<1> {
        let [batch, latents] = read.dims();
        let codes = inputs.slice([0..batch, 0..latents]).autodiff();
        sum((read - codes).square()) / (2 * batch) as f64
    }

    fn train_pair(&self, turn: Turn, batch: usize, step: &Step) -> Update {
        let generated = self
            .generator
            .generate(&step.matrix(turn.inputs()), batch, &step.device());
        let images =
            [0, batch].map(|start| generated.pixels.clone().narrow(0, start, batch).autodiff());
        Update {
            terms: Vec::new(),
            gradients: vec![
                self.contrastive(images, step.matrix(turn.shared()), true)
                    .backward(),
            ],
            assignments: self.pair_trunk.iterated(),
        }
    }

    fn train_discriminator(
        &self,
        turn: Turn,
        real: &Tensor<2>,
        batch: usize,
        step: &Step,
    ) -> Update {
        let inputs = step.matrix(turn.inputs());
        let fake = self.generator.generate(&inputs, batch, &step.device());
        let both = Tensor::cat(vec![fake.pixels, real.clone()], 0).autodiff();
        let features = self.trunk.forward(both, true);
        let logits = self.discriminator.forward(features.clone());
        let [on_fake, on_real] = [0, batch].map(|start| logits.clone().narrow(0, start, batch));
        let adversarial = -(log_sigmoid(on_real) + log_sigmoid(-on_fake)).mean();
        let info = self.information(self.q.forward(features.narrow(0, 0, batch)), inputs);
        let loss = adversarial.clone() + info * step.weight(INFO_WEIGHT.name);
        Update {
            terms: vec![("discriminator", LazyScalar::of(&adversarial))],
            gradients: vec![loss.backward()],
            assignments: self.trunk.iterated(),
        }
    }

    fn train_generator(&self, turn: Turn, batch: usize, step: &Step) -> Update {
        let inputs = step.matrix(turn.inputs());
        let mut generated = (self.generator).generate(&inputs, batch, &step.device().autodiff());
        let features = self.trunk.forward(generated.leaf("adversarial", 0), false);
        let adversarial = -log_sigmoid(self.discriminator.forward_frozen(features.clone())).mean();
        let info = self.information(self.q.forward_frozen(features), inputs);
        let contrastive = match step.structure[0] {
            REGULARISED => {
                let images = [1, 2].map(|at| generated.leaf("pair", at));
                self.contrastive(images, step.matrix(turn.shared()), false)
            }
            _ => info.zeros_like(),
        };
        let loss = adversarial.clone()
            + info.clone() * step.weight(INFO_WEIGHT.name)
            + contrastive.clone() * step.weight(ALPHA.name);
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
            assignments: generated.running,
        }
    }
}

impl Game for InfoGanCr {
    type Turn = Turn;

    const BETAS: [f64; 2] = [0.5, 0.999];

    fn phase(&self, progress: Progress) -> usize {
        self.regularised_for(progress).map_or(0, |_| REGULARISED)
    }

    fn turns(&self, phase: usize) -> Vec<Turn> {
        let pair = (phase == REGULARISED).then_some(Turn::Pair);
        let generator = (0..GENERATOR_TURNS).map(Turn::Generator);
        pair.into_iter()
            .chain([Turn::Discriminator])
            .chain(generator)
            .collect()
    }

    fn draw_weights(&self, progress: Progress, inputs: &mut Inputs) {
        inputs.weight(INFO_WEIGHT.name, self.info_weight.at(progress));
        inputs.weight(ALPHA.name, self.alpha.at(progress));
    }

    fn draw(&self, turn: Turn, info: StepInfo, rng: &mut ChaCha8Rng, inputs: &mut Inputs) -> Pace {
        let (batch, progress) = (inputs.batch(), info.progress);
        let (regularised_for, lr) = (
            self.regularised_for(progress),
            self.lr.at(progress) * info.lr_decay,
        );
        let (singles, has_pairs, lr, updates) = match turn {
            Turn::Pair => (0, true, lr, regularised_for.unwrap_or(0)),
            Turn::Discriminator => (batch, false, lr, progress.step),
            Turn::Generator(turn) => (
                batch,
                regularised_for.is_some(),
                info.lr,
                GENERATOR_TURNS * progress.step + turn,
            ),
        };
        let mut drawn = uniform(singles, self.generator.inputs(), rng);
        if has_pairs {
            let (pairs, shared) = self.pairs(batch, rng);
            drawn = concatenate![Axis(0), drawn, pairs];
            inputs.matrix(turn.shared(), one_hot(&shared, self.generator.latents));
        }
        inputs.matrix(turn.inputs(), drawn);
        Pace { lr, updates }
    }

    fn play(&self, turn: Turn, real: &Tensor<2>, step: &Step) -> Update {
        let batch = real.dims()[0];
        match turn {
            Turn::Pair => self.train_pair(turn, batch, step),
            Turn::Discriminator => self.train_discriminator(turn, real, batch, step),
            Turn::Generator(_) => self.train_generator(turn, batch, step),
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
