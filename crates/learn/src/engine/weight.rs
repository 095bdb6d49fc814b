//! A number that the host supplies for each step, such as the scheduled weight of a loss term.

use std::ops::Mul;

use burn::prelude::*;

use super::losses::LazyScalar;
use super::runs::Runs;
use super::tensors::constant;

/// A plain number on the CPU. On a GPU it is a tensor with a value for each run.
#[derive(Clone)]
pub(crate) struct Weight {
    first: f64,
    /// On a GPU, its place among the numbers of the inputs, and that tensor.
    per_run: Option<(usize, Tensor<1>)>,
}

impl Weight {
    pub fn known(value: f64) -> Self {
        Self {
            first: value,
            per_run: None,
        }
    }

    #[cfg(feature = "gpu")]
    pub fn per_run(first: f64, place: usize, values: Tensor<1>) -> Self {
        Self {
            first,
            per_run: Some((place, values)),
        }
    }

    /// Its value on the host. This serves only a step on the CPU or one that waits for its GPU,
    /// since such a step has one run and is never recorded.
    pub fn on_host(&self) -> f64 {
        self.first
    }

    /// Its value for each run of a step on a GPU.
    #[cfg(feature = "gpu")]
    pub fn on_gpu(&self) -> unbraid_gpu::Buffer {
        super::gpu::buffer(&self.per_run.as_ref().expect("a step on a GPU").1)
    }

    pub fn runs(&self) -> Runs {
        (self.per_run.as_ref()).map_or(Runs::ONE, |(_, values)| Runs(values.dims()[0]))
    }

    /// Its value for the log.
    pub fn lazy(&self) -> LazyScalar {
        (self.per_run.as_ref()).map_or(self.first.into(), |&(place, _)| LazyScalar::input(place))
    }

    /// Its values as a constant like `other`, which has a value for each run.
    pub fn like(&self, other: &Tensor<1>) -> Tensor<1> {
        match &self.per_run {
            None => other.zeros_like() + self.first,
            Some((_, values)) => constant(values, &other.device()),
        }
    }
}

/// Multiplies each run's part of the tensor by that run's value.
impl<const D: usize> Mul<&Weight> for Tensor<D> {
    type Output = Self;

    fn mul(self, weight: &Weight) -> Self {
        let Some((_, values)) = &weight.per_run else {
            return self * weight.first;
        };
        let (shape, runs) = (self.dims(), values.dims()[0] as i64);
        let values = constant(values, &self.device()).reshape([runs, 1]);
        (self.reshape([runs, -1]) * values).reshape(shape)
    }
}
