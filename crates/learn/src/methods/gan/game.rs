//! The interface that every GAN implements.

use burn::prelude::*;
use burn::tensor::Gradients;
use ndarray::{Array2, Array3};
use rand_chacha::ChaCha8Rng;
use unbraid_core::schedule::Progress;

use super::generator::{Assignments, Generator};
use crate::engine::{Inputs, Losses, Module, Step};
use crate::learner::{Bound, StepInfo};
use crate::networks::ExportedLayer;

/// A GAN's networks, which take turns to be updated within one step. They see images with their
/// black padding.
pub(super) trait Game: Module + Send + Sync + 'static {
    /// Says which networks a turn updates.
    type Turn: Copy;

    /// Adam's betas, for all the networks.
    const BETAS: [f64; 2];

    /// The phase of training, which decides the operations of a step.
    fn phase(&self, progress: Progress) -> usize;

    /// The turns of one step in this phase, of which the last logs `loss`.
    fn turns(&self, phase: usize) -> Vec<Self::Turn>;

    /// Adds the scheduled weights of a step to its inputs.
    fn draw_weights(&self, progress: Progress, inputs: &mut Inputs);

    /// Adds what one turn needs to a step's inputs, and says how it updates its networks.
    fn draw(
        &self,
        turn: Self::Turn,
        info: StepInfo,
        rng: &mut ChaCha8Rng,
        inputs: &mut Inputs,
    ) -> Pace;

    /// Computes the losses and gradients of one turn, and changes nothing.
    fn play(&self, turn: Self::Turn, real: &Tensor<2>, step: &Step) -> Update;

    fn generator(&self) -> &Generator;

    fn encode(&self, images: Tensor<2>) -> Tensor<2>;

    /// The layers of [`Game::encode`], for export.
    fn encoder_layers(&self) -> Vec<ExportedLayer>;

    /// See [`Generative::differences`].
    fn differences(&self, _codes: Array2<f32>, _rng: &mut ChaCha8Rng) -> Option<Array3<f32>> {
        None
    }

    fn bounds(&self) -> Vec<Bound> {
        Vec::new()
    }
}

/// What Adam needs to know of one turn.
pub(super) struct Pace {
    pub lr: f64,
    /// How often the turn's parameters were updated before.
    pub updates: u64,
}

/// What one turn changes.
pub(super) struct Update {
    pub terms: Losses,
    /// Every parameter that has a gradient here is updated.
    pub gradients: Vec<Gradients>,
    /// New values for arrays that no gradient updates, such as running statistics.
    pub assignments: Assignments,
}
