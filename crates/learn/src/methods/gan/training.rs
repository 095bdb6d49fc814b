//! The training step that all GANs share, and their use as a [`Method`].

use burn::prelude::*;
use ndarray::{Array2, Array3, ArrayView2, s};
use unbraid_core::schedule::Progress;
use unbraid_kernels::Isa;

use super::game::{Game, Pace};
use crate::engine::{AdamConfig, Inputs, Losses, Step, Terms, cpu, module, read, to_array};
use crate::generative::Generative;
use crate::learner::{Bound, StepInfo};
use crate::method::Method;
use crate::methods::info::{DataKind, Family, MethodInfo};
use crate::model_config::{ModelConfig, ModelSize};
use crate::networks::{Padding, export_layers};
use crate::onnx::Value;
use crate::random::{Purpose, stream, uniform};
use crate::samples::{Codes, Samples};

/// The name of each turn's update among a step's inputs.
const ADAM: &str = "adam";

/// The entry of a GAN. A method overrides what differs.
pub(super) const fn gan_info(
    name: &'static str,
    summary: &'static str,
    size: fn(&ModelConfig) -> ModelSize,
    build: fn(&ModelConfig) -> Box<dyn Method>,
) -> MethodInfo {
    MethodInfo {
        family: Family::Adversarial,
        data: DataKind::Images,
        min_batch: 2,
        takes_regularisers: false,
        loss_ranks_models: false,
        ..MethodInfo::new(name, summary, size, build)
    }
}

pub(super) struct Gan<G> {
    game: G,
    padding: Padding,
    seed: u64,
    isa: Isa,
}

module!(Gan<G> where G: Game { game });

impl<G: Game> Gan<G> {
    pub fn build(config: &ModelConfig, game: G) -> Box<dyn Method> {
        Box::new(Self {
            padding: game.generator().padding,
            game,
            seed: config.seed,
            isa: config.isa,
        })
    }

    fn real(&self, step: &Step) -> Tensor<2> {
        self.padding.pad(step.samples())
    }

    fn images(&self, inputs: ArrayView2<f32>) -> Array2<f32> {
        to_array(self.padding.crop(self.game.generator().images(inputs)))
    }
}

/// Adds the `new` terms. If several turns give a term of one name, the first value is kept.
fn merge_terms(terms: &mut Losses, new: Losses) {
    for term in new {
        if terms.iter().all(|known| known.0 != term.0) {
            terms.push(term);
        }
    }
}

impl<G: Game> Method for Gan<G> {
    fn draw(&self, info: StepInfo, inputs: &mut Inputs) {
        let rng = &mut stream(self.seed, Purpose::Prior, info.progress.step);
        let phase = self.game.phase(info.progress);
        inputs.structure = vec![phase];
        self.game.draw_weights(info.progress, inputs);
        for (index, turn) in self.game.turns(phase).into_iter().enumerate() {
            let Pace { lr, updates } = self.game.draw(turn, info, rng, inputs);
            let progress = Progress {
                step: updates,
                ..info.progress
            };
            AdamConfig::with_betas(G::BETAS).draw((ADAM, index), lr, progress, inputs);
        }
    }

    fn step(&mut self, step: &Step) -> Losses {
        let adam = AdamConfig::with_betas(G::BETAS);
        let (real, mut terms) = (self.real(step), Losses::new());
        for (index, turn) in self.game.turns(step.structure[0]).into_iter().enumerate() {
            let mut played = self.game.play(turn, &real, step);
            let gradients = &mut played.gradients;
            adam.update((ADAM, index), self.isa, &mut self.game, gradients, step);
            for (name, values) in played.assignments {
                let parameter = self
                    .game
                    .parameters_mut()
                    .into_iter()
                    .find(|each| each.name == name);
                parameter.expect("its own array").assign(values);
            }
            merge_terms(&mut terms, played.terms);
        }
        terms
    }

    fn loss(&self, step: &Step) -> Terms {
        let (real, mut terms) = (self.real(step), Losses::new());
        for turn in self.game.turns(step.structure[0]) {
            merge_terms(&mut terms, self.game.play(turn, &real, step).terms);
        }
        read(terms)
    }

    fn bounds(&self) -> Vec<Bound> {
        self.game.bounds()
    }

    fn encode(&self, samples: &Samples) -> Codes {
        Codes {
            mean: to_array(self.game.encode(self.padding.pad(samples.tensor(&cpu())))),
            log_variance: None,
        }
    }

    fn decode(&self, codes: ArrayView2<f32>) -> Array2<f32> {
        let mut inputs = Array2::zeros((codes.nrows(), self.game.generator().inputs()));
        (inputs.slice_mut(s![.., ..codes.ncols()])).assign(&codes.clamp(-1.0, 1.0));
        self.images(inputs.view())
    }

    fn reconstruction(&self, samples: &Samples) -> Vec<f64> {
        let errors = self.decode(self.encode(samples).mean.view()) - samples.view();
        errors.outer_iter().map(|e| e.dot(&e).into()).collect()
    }

    fn generative(&self) -> Option<&dyn Generative> {
        Some(self)
    }

    fn export_encoder<'g>(&self, samples: Value<'g>) -> (Value<'g>, Option<Value<'g>>) {
        let images = self.padding.export_pad(samples);
        (export_layers(&self.game.encoder_layers(), images), None)
    }

    fn export_decoder<'g>(&self, codes: Value<'g>) -> Value<'g> {
        let logits = self.game.generator().export(codes.clamp(-1.0, 1.0));
        self.padding.export_crop(logits).op("Sigmoid", &[])
    }
}

impl<G: Game> Generative for Gan<G> {
    fn generate(&self, count: usize, seed: u64) -> (Array2<f32>, Samples) {
        let generator = self.game.generator();
        let inputs = uniform(
            count,
            generator.inputs(),
            &mut stream(seed, Purpose::Generated, 0),
        );
        let images = Samples::from_rows(self.images(inputs.view()).view());
        (inputs.slice_move(s![.., ..generator.latents]), images)
    }

    fn differences(&self, count: usize, seed: u64) -> Option<Array3<f32>> {
        let rng = &mut stream(seed, Purpose::Generated, 1);
        let codes = uniform(count, self.game.generator().latents, rng);
        self.game.differences(codes, rng)
    }
}
