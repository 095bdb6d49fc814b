//! The learned parts of one flow.

use burn::prelude::*;
use burn::tensor::activation::softplus;
use ndarray::Array2;
use rand::Rng;

use super::potential::{Potential, PotentialWeights};
use crate::engine::{Module, Parameter, from_array, module};

/// Which loss is minimised.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Objective {
    /// A lower bound on the likelihood.
    Exact,
    /// What the authors' code computes.
    Reference,
}

/// The sizes that all flows share.
#[derive(Clone, Copy)]
pub(super) struct FlowShape {
    pub objective: Objective,
    pub latents: usize,
    pub width: usize,
    /// `T`, the steps of a sequence.
    pub steps: usize,
}

impl FlowShape {
    pub fn network_parameters(self) -> usize {
        let layout = PotentialWeights::layout(self.latents, self.width);
        let lengths = layout
            .iter()
            .map(|(_, axes, _)| axes.iter().product::<usize>());
        lengths.sum()
    }

    /// How many values the prior has, and what they start at.
    pub fn prior(self) -> (usize, f32) {
        match self.objective {
            Objective::Exact => (1, -2.0),
            Objective::Reference => (self.steps, 1.0),
        }
    }
}

pub(super) struct FlowWeights {
    pub potential: PotentialWeights,
    /// The external force, which only training needs.
    pub force: PotentialWeights,
    /// The prior's diffusion `ρ`, or with the authors' objective its scales `s_t`.
    pub prior: Parameter,
}

module!(FlowWeights {
    potential,
    force,
    prior
});

impl FlowWeights {
    pub fn new(k: usize, shape: FlowShape, rng: &mut impl Rng) -> Self {
        let (FlowShape { latents, width, .. }, (len, start)) = (shape, shape.prior());
        Self {
            potential: PotentialWeights::new(&format!("flow.{k}.potential"), latents, width, rng),
            force: PotentialWeights::new(&format!("flow.{k}.force"), latents, width, rng)
                .training_only(),
            prior: Parameter::filled(format!("flow.{k}.prior"), vec![len], start),
        }
    }

    /// Its tensors for the times `0…T`.
    pub fn flow(&self, shape: FlowShape, has_force: bool, device: &Device) -> Flow {
        let (times, bounded) = (
            Vec::from_iter(0..=shape.steps),
            shape.objective == Objective::Reference,
        );
        Flow {
            potential: self.potential.network(&times, bounded, device),
            force: has_force.then(|| self.force.network(&times, bounded, device)),
            prior: self.spreading(shape, device),
        }
    }

    /// As `[T, 1]`: the prior's variance `1 + 2Dt`, or what the authors' code subtracts from its
    /// log-density in each step.
    pub fn spreading(&self, shape: FlowShape, device: &Device) -> Tensor<2> {
        let column = |value: fn(usize) -> f32| {
            let values = Array2::from_shape_fn((shape.steps, 1), |(at, _)| value(at + 1));
            from_array(values.view(), device)
        };
        let learned = self.prior.tensor(device.is_autodiff());
        let learned = learned.reshape([shape.prior().0, 1]);
        match shape.objective {
            Objective::Exact => softplus(learned, 1.0) * column(|t| 2.0 * t as f32) + 1.0,
            Objective::Reference => {
                let later = (learned.square() + 1e-5).recip().log1p();
                later * column(|t| f32::from(t > 1)) + column(|t| f32::from(t == 1) * 2_f32.ln())
            }
        }
    }
}

/// A [`FlowWeights`] as tensors.
pub(super) struct Flow {
    pub potential: Potential,
    pub force: Option<Potential>,
    pub prior: Tensor<2>,
}
