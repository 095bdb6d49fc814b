//! Disentanglement in Difference (Zhang et al., 2025): a WGAN-GP with a Sample Encoder `E`, and a
//! Difference Encoder `H` that sees an image beside the one that a step along an axis gives.

mod keys;
mod losses;
mod steps;

use std::iter::repeat_with;

use burn::prelude::*;
use ndarray::{Array2, Array3};
use rand::RngExt;
use rand_chacha::ChaCha8Rng;
use unbraid_core::schedule::Progress;
use unbraid_core::settings::{Key, Settings};

use super::game::{Game, Pace, Update};
use super::generator::{Generated, Generator};
use super::layers::{self, OUTPUT_BIAS};
use super::training::{Gan, gan_info};
use crate::engine::{Inputs, LazyScalar, Module, Parameter, Step, Weight, module, sum, to_array};
use crate::learner::{Bound, StepInfo};
use crate::losses::{contrastive, contrastive_sets, draw_contrastive, unit_rows};
use crate::methods::info::MethodInfo;
use crate::model_config::ModelConfig;
use crate::networks::{self, ExportedLayer, Stack};
use crate::random::{Purpose, stream, uniform};
use crate::trainer::Trainer;
use keys::{
    AMONG, COMPARED, CRITIC_STEPS, DELTA, DIFFERENCE_HIDDEN, DIFFERENCE_SIZE, LAMBDA_E, LAMBDA_GP,
    LAMBDA_H, LAMBDA_ORTH, MODE, NORM_LIMIT, SIGN, TEMPERATURE,
};
use steps::Steps;

pub(in crate::methods) const INFO: MethodInfo = MethodInfo {
    model_keys: &[
        keys::LATENTS,
        layers::BROADCAST_NETWORK,
        networks::WIDTH,
        layers::HIDDEN,
        networks::INIT,
        MODE,
        DELTA,
        SIGN,
        AMONG,
        DIFFERENCE_HIDDEN,
        DIFFERENCE_SIZE,
    ],
    loss_keys: &[
        COMPARED,
        LAMBDA_H,
        TEMPERATURE,
        LAMBDA_ORTH,
        LAMBDA_E,
        LAMBDA_GP,
        CRITIC_STEPS,
        NORM_LIMIT,
        OUTPUT_BIAS,
    ],
    trainer_defaults: &[Key::number(
        "lr_decay",
        0.5,
        [0.0, 1.0],
        Trainer::LR_DECAY.help,
    )],
    variant_key: Some(MODE),
    check: keys::check,
    // Each update of the critic has real samples of its own.
    batches: |settings, spec| spec.size *= settings.count(CRITIC_STEPS),
    ..gan_info(
        "did",
        "a GAN whose axes must change an image in different ways (Zhang et al., 2025)",
        keys::size,
        |config| Gan::build(config, Did::new(config)),
    )
};

const NORM: &str = "difference_norm";
const GROWTH: &str = "norm_growth";

/// The latest step at which the reference norm is recorded. The norm grows at the same speed in a
/// run of any length, so in a long run a tenth of the steps would be too late.
const EARLY: u64 = 200;

/// The phase from that step on.
const LATE: usize = 1;

/// Names among a step's inputs: the codes of the generator's turn with their moved copies, and the
/// codes and the shares of each of the critic's turns.
const CODES: &str = "codes";
const CRITIC_CODES: &str = "critic_codes";
const SHARES: &str = "shares";

#[derive(Clone, Copy, PartialEq)]
enum Mode {
    Published,
    Contrastive,
    Repaired,
}

pub(super) struct Did {
    generator: Generator,
    critic: Stack,
    encoder: Stack,
    /// The Difference Encoder `H`, unless the mode is `none`.
    difference: Option<Stack>,
    mode: Mode,
    steps: Steps,
    /// The mean `‖v‖` after a tenth of training or [`EARLY`] steps, and 0 until then.
    early_norm: Parameter,
    settings: Settings,
}

module!(Did {
    generator,
    critic,
    encoder,
    difference,
    early_norm
});

#[derive(Clone, Copy)]
pub(super) enum Turn {
    Critic(usize),
    Generator,
}

/// `mean D(fake) − mean D(real)`, the gradient penalty, and a surrogate loss with the gradient of
/// their weighted sum. `shares` gives the real image's weight in each interpolated image.
pub(super) fn critic_loss(
    critic: &Stack,
    [fake, real]: [Tensor<2>; 2],
    shares: Tensor<2>,
    lambda: &Weight,
) -> (LazyScalar, LazyScalar, Tensor<1>) {
    let batch = shares.dims()[0];
    let mixed = real.clone() * shares.clone() + fake.clone() * (1.0 - shares);
    let (penalty, surrogate) = critic.gradient_penalty(mixed, lambda);
    let scores = critic.forward(Tensor::cat(vec![fake, real], 0).autodiff());
    let [on_fake, on_real] = [0, batch].map(|start| scores.clone().narrow(0, start, batch).mean());
    let difference = on_fake - on_real;
    (LazyScalar::of(&difference), penalty, difference + surrogate)
}

impl Did {
    pub fn new(config: &ModelConfig) -> Self {
        let (settings, style) = (config.settings, layers::style(config));
        let rng = &mut stream(config.seed, Purpose::Weights, 0);
        let mode = match settings.choice(MODE) {
            "published" => Mode::Published,
            "contrastive" => Mode::Contrastive,
            _ => Mode::Repaired,
        };
        Self {
            generator: Generator::new(config, 0, rng),
            critic: Stack::new("critic", &layers::trunk_and_head(config, 1), style, rng)
                .training_only(),
            encoder: Stack::new("encoder", &keys::encoder(config), style, rng),
            difference: keys::difference(config)
                .map(|layers| Stack::new("difference", &layers, style, rng)),
            mode,
            steps: Steps::new(settings),
            early_norm: Parameter::filled("early_norm".into(), vec![1], 0.0).training_only(),
            settings: settings.clone(),
        }
    }

    /// The number of axes that each code steps along.
    fn compared(&self) -> usize {
        (self.difference.as_ref()).map_or(0, |_| self.settings.count(COMPARED))
    }

    fn train_critic(&self, turn: usize, real: &Tensor<2>, batch: usize, step: &Step) -> Update {
        let fake =
            (self.generator).generate(&step.matrix((CRITIC_CODES, turn)), batch, &step.device());
        let real = real.clone().narrow(0, turn * batch, batch);
        let (shares, lambda) = (step.matrix((SHARES, turn)), step.weight(LAMBDA_GP.name));
        let (difference, penalty, loss) =
            critic_loss(&self.critic, [fake.pixels, real], shares, lambda);
        Update {
            terms: vec![
                ("wasserstein", difference * -1.0),
                ("gradient_penalty", penalty),
            ],
            gradients: vec![loss.backward()],
            assignments: Vec::new(),
        }
    }

    /// `−D(G(c)) + λ_E ‖c − E(G(c))‖²`, and the losses on differences.
    fn train_generator(&self, batch: usize, step: &Step) -> Update {
        let (codes, compared) = (step.matrix(CODES), self.compared());
        let mut generated = (self.generator).generate(&codes, batch, &step.device().autodiff());
        let c = codes.narrow(0, 0, batch).autodiff();

        let adversarial = -self
            .critic
            .forward_frozen(generated.leaf("adversarial_pull", 0))
            .mean();
        let encoding = sum((self.encoder.forward(generated.leaf("encoding_pull", 0)) - c).square())
            / batch as f64;
        let one = Weight::known(1.0);
        let mut parts = vec![
            ("adversarial", &one, adversarial),
            ("encoding", step.weight(LAMBDA_E.name), encoding),
        ];
        let (mut measured, mut assignments) = (Vec::new(), Vec::new());
        if let Some(h) = &self.difference {
            let images = leaves(&mut generated, "difference_pull", compared);
            let v = differences(h, &images);
            let distance = losses::distance(&v.clone().chunk(compared, 0));
            let norm = losses::norms(v.clone()).mean().without_autodiff();
            let early = self.early_norm.tensor(false);
            let early = (early.clone()).mask_where(early.equal_elem(0), norm.clone());
            if step.structure[0] == LATE {
                assignments.push((self.early_norm.name.clone(), early.clone()));
            }
            measured = vec![
                (NORM, LazyScalar::of(&norm)),
                (GROWTH, LazyScalar::of(&(norm / early))),
                ("difference_distance", LazyScalar::of(&distance)),
            ];

            let loss = match self.mode {
                Mode::Published => -distance,
                _ => contrastive(unit_rows(v), self.settings.number(TEMPERATURE), step),
            };
            parts.push(("difference", step.weight(LAMBDA_H.name), loss));
            if self.mode == Mode::Repaired {
                let images = leaves(&mut generated, "orthogonality_pull", compared);
                let changes = Vec::from_iter(
                    images[1..]
                        .iter()
                        .map(|moved| moved.clone() - images[0].clone()),
                );
                parts.push((
                    "orthogonality",
                    step.weight(LAMBDA_ORTH.name),
                    losses::orthogonality(&changes),
                ));
            }
        }

        let weighted = parts.iter().map(|(_, weight, part)| part.clone() * *weight);
        let loss = sum(Tensor::cat(weighted.collect(), 0));
        let total = vec![("loss", LazyScalar::of(&loss))];
        let parts = parts
            .into_iter()
            .map(|(name, _, part)| (name, LazyScalar::of(&part)))
            .collect();
        let (gradients, gradient_norms) = generated.backward(loss);
        Update {
            terms: [parts, measured, gradient_norms, total].concat(),
            gradients,
            assignments,
        }
    }
}

/// The images of the codes, and then of each block of moved codes.
fn leaves(generated: &mut Generated, name: &'static str, compared: usize) -> Vec<Tensor<2>> {
    (0..=compared)
        .map(|block| generated.leaf(name, block))
        .collect()
}

/// `v_a = H(G(c), G(c + δ e_a))`, in a block for each of the `images` after the first.
fn differences(h: &Stack, images: &[Tensor<2>]) -> Tensor<2> {
    let pair = |moved: &Tensor<2>| Tensor::cat(vec![images[0].clone(), moved.clone()], 1);
    h.forward(Tensor::cat(images[1..].iter().map(pair).collect(), 0))
}

impl Game for Did {
    type Turn = Turn;

    const BETAS: [f64; 2] = [0.5, 0.9];

    fn phase(&self, progress: Progress) -> usize {
        if progress.step >= EARLY.min(progress.steps / 10) {
            LATE
        } else {
            0
        }
    }

    fn turns(&self, _: usize) -> Vec<Turn> {
        let critic = (0..self.settings.count(CRITIC_STEPS)).map(Turn::Critic);
        critic.chain([Turn::Generator]).collect()
    }

    fn draw_weights(&self, progress: Progress, inputs: &mut Inputs) {
        for key in [LAMBDA_GP, LAMBDA_E, LAMBDA_H, LAMBDA_ORTH] {
            inputs.weight(key.name, self.settings.schedule(key).at(progress));
        }
    }

    fn draw(&self, turn: Turn, info: StepInfo, rng: &mut ChaCha8Rng, inputs: &mut Inputs) -> Pace {
        let critic_steps = self.settings.count(CRITIC_STEPS);
        let (batch, lr) = (inputs.batch() / critic_steps, info.lr);
        let codes = uniform(batch, self.generator.latents, rng);
        if let Turn::Critic(turn) = turn {
            inputs.matrix((CRITIC_CODES, turn), codes);
            inputs.values((SHARES, turn), [batch, 1], repeat_with(|| rng.random()));
            return Pace {
                lr,
                updates: info.progress.step * critic_steps as u64 + turn as u64,
            };
        }
        let axes = self.steps.choose(batch, self.compared(), rng);
        inputs.matrix(CODES, self.steps.take(codes, &axes, rng));
        if self.difference.is_some() && self.mode != Mode::Published {
            draw_contrastive(
                contrastive_sets(axes.len(), |i, j| axes[i] == axes[j], |_, _| true),
                inputs,
            );
        }
        Pace {
            lr,
            updates: info.progress.step,
        }
    }

    fn play(&self, turn: Turn, real: &Tensor<2>, step: &Step) -> Update {
        let batch = real.dims()[0] / self.settings.count(CRITIC_STEPS);
        match turn {
            Turn::Critic(turn) => self.train_critic(turn, real, batch, step),
            Turn::Generator => self.train_generator(batch, step),
        }
    }

    fn generator(&self) -> &Generator {
        &self.generator
    }

    fn encode(&self, images: Tensor<2>) -> Tensor<2> {
        self.encoder.forward(images)
    }

    fn encoder_layers(&self) -> Vec<ExportedLayer> {
        self.encoder.exported()
    }

    fn differences(&self, codes: Array2<f32>, rng: &mut ChaCha8Rng) -> Option<Array3<f32>> {
        let (h, count) = (self.difference.as_ref()?, codes.nrows());
        let along = |axis| {
            let both = self.steps.take(codes.clone(), &vec![axis; count], rng);
            let v = differences(h, &self.generator.images(both.view()).chunk(2, 0));
            to_array(if self.mode == Mode::Published {
                v
            } else {
                unit_rows(v)
            })
        };
        let v = Vec::from_iter((0..self.steps.axes).map(along));
        ndarray::stack(
            ndarray::Axis(1),
            &Vec::from_iter(v.iter().map(|v| v.view())),
        )
        .ok()
    }

    fn bounds(&self) -> Vec<Bound> {
        // The other modes normalise `v`, so its growth does them no harm.
        if self.mode != Mode::Published {
            return vec![Bound {
                term: "encoding",
                most: 1e4 * self.generator.latents as f64,
                is_fatal: true,
                advice:
                    "Codes lie within ±1, so the encoder has blown up. Start again with a lower lr"
                        .into(),
            }];
        }
        let cause = "The published loss has no floor, and the Difference Encoder lowers it by scaling its output";
        let mut bounds = vec![Bound {
            term: GROWTH,
            most: 10.0,
            is_fatal: false,
            advice: format!("{cause}; it may come to drown the other losses. Try mode=repaired"),
        }];
        let limit = self.settings.number(NORM_LIMIT) / self.settings.schedule(LAMBDA_H).peak();
        bounds.extend((limit > 0.0).then(|| Bound {
            term: NORM,
            most: limit,
            is_fatal: true,
            advice: format!("{cause}. Try mode=repaired; or to train on regardless, put norm_limit=0 in its config.toml and resume"),
        }));
        bounds
    }
}
