//! Generative adversarial networks. Each is a [`Game`]: networks that take turns to be updated.

pub(crate) mod did;
mod generator;
pub(super) mod infogan_cr;
mod layers;
mod spectral;

use burn::prelude::*;
use burn::tensor::Gradients;
use ndarray::{Array2, Array3, ArrayView2, s};
use rand::{Rng, RngExt};
use rand_chacha::ChaCha8Rng;
use unbraid_core::schedule::Progress;
use unbraid_kernels::Link;

use super::{Bound, Codes, Method, ModelConfig, Step, Terms};
use crate::adam::{Adam, Recipe};
use crate::generative::Generative;
use crate::networks::{Margin, Plan, PlannedLayer};
use crate::ops::{cpu, to_array};
use crate::parameter::{Arrays, MismatchedArray, Parameter, snapshot};
use crate::random::{Purpose, stream};
use crate::reading::{Readings, read};
use crate::samples::Samples;
use generator::Generator;

/// The networks see an image with its black margin.
trait Game: Send + Sync + 'static {
    /// Says whose move it is.
    type Turn;

    /// Adam's, for all the networks.
    const BETAS: [f64; 2];

    /// How the names of the arrays that only training needs begin.
    const TRAINING_ONLY: &[&str];

    /// The turns of one step, of which the last logs `loss`.
    fn turns(&self, progress: Progress) -> Vec<Self::Turn>;

    fn play(&self, turn: Self::Turn, real: &Tensor<2>, step: &Step, rng: &mut ChaCha8Rng) -> Move;

    fn generator(&self) -> &Generator;

    fn encode(&self, images: Tensor<2>) -> Tensor<2>;

    fn encoder_plan(&self) -> Vec<PlannedLayer>;

    /// See [`Generative::differences`].
    fn differences(&self, _codes: Array2<f32>, _rng: &mut ChaCha8Rng) -> Option<Array3<f32>> {
        None
    }

    fn bounds(&self) -> Vec<Bound> {
        Vec::new()
    }

    fn parameters(&self) -> impl Iterator<Item = &Parameter>;

    fn parameters_mut(&mut self) -> impl Iterator<Item = &mut Parameter>;
}

/// What one turn changes.
struct Move {
    terms: Readings,
    /// Every parameter that has a gradient here is updated.
    gradients: Vec<Gradients>,
    lr: f64,
    /// How often those parameters were updated before.
    updates: u64,
    /// New values of arrays that no gradient moves.
    remembered: Remembered,
}

/// Values by the name of their array.
type Remembered = Vec<(String, Tensor<1>)>;

struct Gan<G> {
    game: G,
    adam: Adam,
    margin: Margin,
    seed: u64,
}

impl<G: Game> Gan<G> {
    fn build(blueprint: &ModelConfig, game: G) -> Box<dyn Method> {
        let recipe = Recipe {
            betas: G::BETAS,
            ..Recipe::ADAM
        };
        Box::new(Self {
            adam: Adam::new(blueprint.isa, recipe, game.parameters()),
            margin: game.generator().margin,
            game,
            seed: blueprint.seed,
        })
    }

    fn real(&self, step: &Step) -> Tensor<2> {
        self.margin.pad(step.samples.clone())
    }

    fn images(&self, inputs: ArrayView2<f32>) -> Array2<f32> {
        to_array(self.margin.crop(self.game.generator().images(inputs)))
    }

    fn in_model(parameter: &Parameter) -> bool {
        !(G::TRAINING_ONLY.iter()).any(|start| parameter.name.starts_with(start))
    }

    fn stored(&self, in_model: bool) -> Arrays {
        snapshot((self.game.parameters()).filter(|each| Self::in_model(each) == in_model))
    }

    fn load(&mut self, arrays: &Arrays, in_model: bool) -> Result<(), MismatchedArray> {
        let mut wanted =
            (self.game.parameters_mut()).filter(|each| Self::in_model(each) == in_model);
        wanted.try_for_each(|parameter| parameter.load(arrays))
    }
}

/// A term that several turns give is logged as the first gave it.
fn note(terms: &mut Readings, new: Readings) {
    for term in new {
        if terms.iter().all(|known| known.0 != term.0) {
            terms.push(term);
        }
    }
}

fn uniform(rows: usize, columns: usize, rng: &mut impl Rng) -> Array2<f32> {
    Array2::from_shape_simple_fn((rows, columns), || rng.random_range(-1.0..1.0))
}

impl<G: Game> Method for Gan<G> {
    fn place(&mut self, device: &Device) {
        (self.game.parameters_mut()).for_each(|parameter| parameter.place(device));
    }

    fn step(&mut self, step: &Step) -> Readings {
        let rng = &mut stream(self.seed, Purpose::Prior, step.progress.step);
        let (real, mut terms) = (self.real(step), Readings::new());
        for turn in self.game.turns(step.progress) {
            let played = self.game.play(turn, &real, step, rng);
            let progress = Progress {
                step: played.updates,
                ..step.progress
            };
            for mut gradients in played.gradients {
                (self.adam).update(
                    self.game.parameters_mut(),
                    &mut gradients,
                    played.lr,
                    progress,
                );
            }
            for (name, values) in played.remembered {
                let parameter = self.game.parameters_mut().find(|each| each.name == name);
                parameter.expect("its own array").assign(values);
            }
            note(&mut terms, played.terms);
        }
        terms
    }

    fn loss(&self, step: &Step) -> Terms {
        let rng = &mut stream(self.seed, Purpose::Prior, step.progress.step);
        let (real, mut terms) = (self.real(step), Readings::new());
        for turn in self.game.turns(step.progress) {
            note(&mut terms, self.game.play(turn, &real, step, rng).terms);
        }
        read(terms)
    }

    fn bounds(&self) -> Vec<Bound> {
        self.game.bounds()
    }

    fn encode(&self, samples: &Samples) -> Codes {
        Codes {
            mean: to_array(self.game.encode(self.margin.pad(samples.tensor(&cpu())))),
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

    fn plan(&self) -> Plan {
        Plan {
            centre: None,
            encoder: self.game.encoder_plan(),
            decoder: self.game.generator().plan(),
            margin: self.margin.sides(),
            flagged: Vec::new(),
            link: Link::Sigmoid,
            codebook: None,
            is_bounded: true,
        }
    }

    fn weights(&self) -> Arrays {
        self.stored(true)
    }

    fn load_weights(&mut self, arrays: &Arrays) -> Result<(), MismatchedArray> {
        self.load(arrays, true)
    }

    fn state(&self) -> Arrays {
        let mut state = self.stored(false);
        state.extend(self.adam.save(self.game.parameters()));
        state
    }

    fn load_state(&mut self, arrays: &Arrays) -> Result<(), MismatchedArray> {
        self.load(arrays, false)?;
        self.adam.load(self.game.parameters(), arrays)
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

#[cfg(test)]
mod tests;
