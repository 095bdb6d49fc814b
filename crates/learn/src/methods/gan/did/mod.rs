//! Disentanglement in Difference (Zhang et al., 2025): a WGAN-GP with a Sample Encoder `E`, and a
//! Difference Encoder `H` that sees an image beside the one that a step along an axis gives.

pub(crate) mod keys;
mod losses;
mod steps;

use burn::prelude::*;
use ndarray::{Array2, Array3};
use rand::RngExt;
use rand_chacha::ChaCha8Rng;
use unbraid_core::schedule::Progress;
use unbraid_core::settings::{Key, Settings};

use super::generator::{Drawn, Generator};
use super::{Game, Move, layers, uniform};
use crate::losses::{contrastive, unit_rows};
use crate::methods::{Bound, ModelConfig, Step};
use crate::networks::{PlannedLayer, Stack};
use crate::ops::{from_array, to_array};
use crate::parameter::Parameter;
use crate::random::{Purpose, stream};
use crate::reading::Reading;
use keys::{
    COMPARED, CRITIC_STEPS, LAMBDA_E, LAMBDA_GP, LAMBDA_H, LAMBDA_ORTH, MODE, NORM_LIMIT,
    TEMPERATURE,
};
use steps::Steps;

const NORM: &str = "difference_norm";
const GROWTH: &str = "norm_growth";

/// The norm grows with the steps whatever their total, so a long run cannot wait for its tenth.
const EARLY: u64 = 200;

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
    /// `H` and its loss, unless the mode is `none`.
    difference: Option<(Stack, Mode)>,
    steps: Steps,
    /// The mean `‖v‖` after a tenth of training or [`EARLY`] steps, and 0 until then.
    early_norm: Parameter,
    settings: Settings,
}

pub(super) enum Turn {
    Critic(usize),
    Generator,
}

/// `mean D(fake) − mean D(real)`, the gradient penalty, and a loss with the gradient of their
/// weighted sum. `shares` are those of the real image in each mixture.
pub(super) fn critic_loss(
    critic: &Stack,
    [fake, real]: [Tensor<2>; 2],
    shares: &[f32],
    lambda: f64,
) -> (Reading, Reading, Tensor<1>) {
    let batch = shares.len();
    let shares = Tensor::<1>::from_data(shares, &real.device()).reshape([batch, 1]);
    let mixed = real.clone() * shares.clone() + fake.clone() * (1.0 - shares);
    let (penalty, pull) = critic.gradient_penalty(mixed, lambda);
    let scores = critic.forward(Tensor::cat(vec![fake, real], 0).autodiff());
    let [on_fake, on_real] = [0, batch].map(|start| scores.clone().narrow(0, start, batch).mean());
    let gap = on_fake - on_real;
    (Reading::of(&gap), penalty, gap + pull)
}

impl Did {
    pub fn new(blueprint: &ModelConfig) -> Self {
        let (settings, style) = (blueprint.settings, layers::style(blueprint));
        let rng = &mut stream(blueprint.seed, Purpose::Weights, 0);
        let mode = match settings.choice(MODE) {
            "published" => Mode::Published,
            "contrastive" => Mode::Contrastive,
            _ => Mode::Repaired,
        };
        Self {
            generator: Generator::new(blueprint, 0, rng),
            critic: Stack::new("critic", &layers::reader(blueprint, 1), style, rng),
            encoder: Stack::new("encoder", &keys::encoder(blueprint), style, rng),
            difference: keys::difference(blueprint)
                .map(|layers| (Stack::new("difference", &layers, style, rng), mode)),
            steps: Steps::new(settings),
            early_norm: Parameter::filled("early_norm".into(), 1, 0.0),
            settings: settings.clone(),
        }
    }

    fn weight(&self, key: Key, step: &Step) -> f64 {
        self.settings.schedule(key).at(step.progress)
    }

    fn train_critic(
        &self,
        turn: usize,
        real: &Tensor<2>,
        batch: usize,
        step: &Step,
        rng: &mut ChaCha8Rng,
    ) -> Move {
        let codes = uniform(batch, self.generator.latents, rng);
        let fake = (self.generator.draw(codes.view(), batch, &step.device())).pixels;
        let shares = Vec::from_iter((0..batch).map(|_| rng.random()));
        let real = real.clone().narrow(0, turn * batch, batch);
        let (gap, penalty, loss) = critic_loss(
            &self.critic,
            [fake, real],
            &shares,
            self.weight(LAMBDA_GP, step),
        );
        Move {
            terms: vec![("wasserstein", gap * -1.0), ("gradient_penalty", penalty)],
            gradients: vec![loss.backward()],
            lr: step.lr,
            updates: step.progress.step * self.settings.integer(CRITIC_STEPS) + turn as u64,
            remembered: Vec::new(),
        }
    }

    /// `−D(G(c)) + λ_E ‖c − E(G(c))‖²`, and the losses on differences.
    fn train_generator(&self, batch: usize, step: &Step, rng: &mut ChaCha8Rng) -> Move {
        let device = step.device().autodiff();
        let codes = uniform(batch, self.generator.latents, rng);
        let c = from_array(codes.view(), &device);
        let compared = self
            .difference
            .as_ref()
            .map_or(0, |_| self.settings.count(COMPARED));
        let axes = self.steps.choose(batch, compared, rng);
        let mut drawn =
            self.generator
                .draw(self.steps.take(codes, &axes, rng).view(), batch, &device);

        let adversarial = -self
            .critic
            .forward_frozen(drawn.tap("adversarial_pull", 0))
            .mean();
        let encoding = (self.encoder.forward(drawn.tap("encoding_pull", 0)) - c)
            .square()
            .sum()
            / batch as f64;
        let mut parts = vec![
            ("adversarial", 1.0, adversarial),
            ("encoding", self.weight(LAMBDA_E, step), encoding),
        ];
        let (mut measured, mut remembered) = (Vec::new(), Vec::new());
        if let Some((h, mode)) = &self.difference {
            let images = taps(&mut drawn, "difference_pull", compared);
            let v = differences(h, &images);
            let distance = losses::distance(&v.clone().chunk(compared, 0));
            let norm = losses::norms(v.clone()).mean().without_autodiff();
            let early = self.early_norm.tensor(false);
            let early = (early.clone()).mask_where(early.equal_elem(0), norm.clone());
            if step.progress.step >= EARLY.min(step.progress.steps / 10) {
                remembered.push((self.early_norm.name.clone(), early.clone()));
            }
            measured = vec![
                (NORM, Reading::of(&norm)),
                (GROWTH, Reading::of(&(norm / early))),
                ("difference_distance", Reading::of(&distance)),
            ];

            let (tau, same_axis) = (self.settings.number(TEMPERATURE), |i: usize, j: usize| {
                axes[i] == axes[j]
            });
            let loss = match mode {
                Mode::Published => -distance,
                _ => contrastive(unit_rows(v), tau, same_axis, |_, _| true),
            };
            parts.push(("difference", self.weight(LAMBDA_H, step), loss));
            if *mode == Mode::Repaired {
                let images = taps(&mut drawn, "orthogonality_pull", compared);
                let changes = Vec::from_iter(
                    images[1..]
                        .iter()
                        .map(|moved| moved.clone() - images[0].clone()),
                );
                parts.push((
                    "orthogonality",
                    self.weight(LAMBDA_ORTH, step),
                    losses::orthogonality(&changes),
                ));
            }
        }

        let weighted = parts.iter().map(|(_, weight, part)| part.clone() * *weight);
        let loss = Tensor::cat(weighted.collect(), 0).sum();
        let total = vec![("loss", Reading::of(&loss))];
        let parts = parts
            .into_iter()
            .map(|(name, _, part)| (name, Reading::of(&part)))
            .collect();
        let (gradients, pulls) = drawn.backward(loss);
        Move {
            terms: [parts, measured, pulls, total].concat(),
            gradients,
            lr: step.lr,
            updates: step.progress.step,
            remembered,
        }
    }
}

/// The images of the codes, and then of each block of moved codes.
fn taps(drawn: &mut Drawn, pull: &'static str, compared: usize) -> Vec<Tensor<2>> {
    (0..=compared).map(|block| drawn.tap(pull, block)).collect()
}

/// `v_a = H(G(c), G(c + δ e_a))`, in a block for each of the `images` after the first.
fn differences(h: &Stack, images: &[Tensor<2>]) -> Tensor<2> {
    let pair = |moved: &Tensor<2>| Tensor::cat(vec![images[0].clone(), moved.clone()], 1);
    h.forward(Tensor::cat(images[1..].iter().map(pair).collect(), 0))
}

impl Game for Did {
    type Turn = Turn;

    const BETAS: [f64; 2] = [0.5, 0.9];
    const TRAINING_ONLY: &[&str] = &["critic", "early_norm"];

    fn turns(&self, _: Progress) -> Vec<Turn> {
        let critic = (0..self.settings.count(CRITIC_STEPS)).map(Turn::Critic);
        critic.chain([Turn::Generator]).collect()
    }

    fn play(&self, turn: Turn, real: &Tensor<2>, step: &Step, rng: &mut ChaCha8Rng) -> Move {
        let batch = step.samples.dims()[0] / self.settings.count(CRITIC_STEPS);
        match turn {
            Turn::Critic(turn) => self.train_critic(turn, real, batch, step, rng),
            Turn::Generator => self.train_generator(batch, step, rng),
        }
    }

    fn generator(&self) -> &Generator {
        &self.generator
    }

    fn encode(&self, images: Tensor<2>) -> Tensor<2> {
        self.encoder.forward(images)
    }

    fn encoder_plan(&self) -> Vec<PlannedLayer> {
        self.encoder.plan()
    }

    fn differences(&self, codes: Array2<f32>, rng: &mut ChaCha8Rng) -> Option<Array3<f32>> {
        let ((h, mode), count) = (self.difference.as_ref()?, codes.nrows());
        let along = |axis| {
            let both = self.steps.take(codes.clone(), &vec![axis; count], rng);
            let v = differences(h, &self.generator.images(both.view()).chunk(2, 0));
            to_array(if *mode == Mode::Published {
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
        let Some((_, Mode::Published)) = self.difference else {
            return vec![Bound {
                term: "encoding",
                most: 1e4 * self.generator.latents as f64,
                is_fatal: true,
                advice:
                    "Codes lie within ±1, so the encoder has blown up. Start again with a lower lr"
                        .into(),
            }];
        };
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

    fn parameters(&self) -> impl Iterator<Item = &Parameter> {
        let stacks = [&self.critic, &self.encoder]
            .into_iter()
            .chain(self.difference.iter().map(|(h, _)| h));
        (self.generator.parameters())
            .chain(stacks.flat_map(Stack::parameters))
            .chain([&self.early_norm])
    }

    fn parameters_mut(&mut self) -> impl Iterator<Item = &mut Parameter> {
        let stacks = [&mut self.critic, &mut self.encoder]
            .into_iter()
            .chain(self.difference.iter_mut().map(|(h, _)| h));
        (self.generator.parameters_mut())
            .chain(stacks.flat_map(Stack::parameters_mut))
            .chain([&mut self.early_norm])
    }
}
