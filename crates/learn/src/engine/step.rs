//! A step's inputs, as tensors on the device that computes it.

use burn::prelude::*;
use unbraid_kernels::AdamStep;

use super::inputs::{Inputs, Name, SAMPLES, named};
use super::runs::Runs;
use super::tensors::{constant, cpu, lend};
use super::weight::Weight;

/// What a method is given for one step. It does not know the step's number, so that nothing which
/// depends on that can be frozen into a recording.
pub struct Step {
    pub(crate) runs: Runs,
    /// See [`Inputs::structure`].
    pub(crate) structure: Vec<usize>,
    device: Device,
    weights: Vec<(Name, Weight)>,
    matrices: Vec<(Name, Tensor<2>)>,
    updates: Vec<(Name, AdamStep)>,
}

impl Step {
    pub(crate) fn on_cpu(inputs: &Inputs) -> Self {
        let weights = inputs
            .numbers
            .iter()
            .map(|&(_, value)| Weight::known(value));
        let matrices = inputs.matrices.iter().map(|(_, matrix)| {
            Tensor::from_data(lend(matrix.values.clone(), matrix.shape), &cpu())
        });
        Self::new(inputs, weights, matrices, Runs::ONE, cpu())
    }

    /// A step with the names of `inputs`, and these values for them.
    pub(crate) fn new(
        inputs: &Inputs,
        weights: impl Iterator<Item = Weight>,
        matrices: impl Iterator<Item = Tensor<2>>,
        runs: Runs,
        device: Device,
    ) -> Self {
        Self {
            runs,
            structure: inputs.structure.clone(),
            device,
            weights: inputs
                .numbers
                .iter()
                .map(|each| each.0)
                .zip(weights)
                .collect(),
            matrices: inputs
                .matrices
                .iter()
                .map(|each| each.0)
                .zip(matrices)
                .collect(),
            updates: inputs.updates.clone(),
        }
    }

    /// The device that holds its tensors, without autodiff.
    pub(crate) fn device(&self) -> Device {
        self.device.clone()
    }

    pub(crate) fn weight(&self, name: impl Into<Name>) -> &Weight {
        named(&self.weights, name).1
    }

    /// A matrix of the inputs, with the rows of one run after another. It is outside autodiff.
    pub(crate) fn matrix(&self, name: impl Into<Name>) -> Tensor<2> {
        named(&self.matrices, name).1.clone()
    }

    /// Like [`Self::matrix`], as a constant that can be combined with `other`.
    pub(crate) fn matrix_like(&self, name: impl Into<Name>, other: &Tensor<2>) -> Tensor<2> {
        constant(named(&self.matrices, name).1, &other.device())
    }

    pub(crate) fn has(&self, name: &'static str) -> bool {
        self.matrices.iter().any(|matrix| matrix.0 == name.into())
    }

    /// The batch.
    pub(crate) fn samples(&self) -> Tensor<2> {
        self.matrix(SAMPLES)
    }

    pub(super) fn update(&self, name: Name) -> AdamStep {
        *named(&self.updates, name).1
    }
}
