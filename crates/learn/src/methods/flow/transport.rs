//! The learned parts of one flow.

use burn::prelude::*;
use burn::tensor::activation::softplus;
use ndarray::Array2;
use rand::Rng;
use unbraid_kernels::Buffer;

use super::potential::{Network, Weights};
use crate::ops::from_array;
use crate::parameter::Parameter;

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
pub(super) struct Design {
    pub objective: Objective,
    pub latents: usize,
    pub width: usize,
    /// `T`
    pub steps: usize,
}

impl Design {
    pub fn network_parameters(self) -> usize {
        let layout = Weights::layout(self.latents, self.width);
        let lengths = layout
            .iter()
            .map(|(_, shape, _)| shape.iter().product::<usize>());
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

pub(super) struct Transport {
    pub potential: Weights,
    /// Only training needs it.
    pub force: Weights,
    /// `ρ`, or for the reference `s_t`.
    pub prior: Parameter,
}

impl Transport {
    pub fn new(k: usize, design: Design, rng: &mut impl Rng) -> Self {
        let (Design { latents, width, .. }, (len, start)) = (design, design.prior());
        let mut prior = Buffer::scratch(len);
        prior.fill(start);
        Self {
            potential: Weights::new(&format!("flow.{k}.potential"), latents, width, rng),
            force: Weights::new(&format!("flow.{k}.force"), latents, width, rng),
            prior: Parameter::new(format!("flow.{k}.prior"), vec![len], prior),
        }
    }

    /// Its tensors for the times `0…T`.
    pub fn flow(&self, design: Design, has_force: bool, device: &Device) -> Flow {
        let (times, bounded) = (
            Vec::from_iter(0..=design.steps),
            design.objective == Objective::Reference,
        );
        Flow {
            potential: self.potential.network(&times, bounded, device),
            force: has_force.then(|| self.force.network(&times, bounded, device)),
            prior: self.spreading(design, device),
        }
    }

    /// As `[T, 1]`: the prior's variance `1 + 2Dt`, or what the reference takes from its
    /// log-density in each step.
    pub fn spreading(&self, design: Design, device: &Device) -> Tensor<2> {
        let column = |value: fn(usize) -> f32| {
            let values = Array2::from_shape_fn((design.steps, 1), |(at, _)| value(at + 1));
            from_array(values.view(), device)
        };
        let learned = self.prior.tensor(device.is_autodiff());
        let learned = learned.reshape([design.prior().0, 1]);
        match design.objective {
            Objective::Exact => softplus(learned, 1.0) * column(|t| 2.0 * t as f32) + 1.0,
            Objective::Reference => {
                let later = (learned.square() + 1e-5).recip().log1p();
                later * column(|t| f32::from(t > 1)) + column(|t| f32::from(t == 1) * 2_f32.ln())
            }
        }
    }
}

/// A [`Transport`] as tensors.
pub(super) struct Flow {
    pub potential: Network,
    pub force: Option<Network>,
    pub prior: Tensor<2>,
}
