//! How a decoder's outputs are read, and held against the samples.

use burn::prelude::*;
use burn::tensor::activation::sigmoid;
use ndarray::Array2;
use unbraid_data::Form;
use unbraid_kernels::{Isa, Likelihood, Link, Reconstruction};

use super::columns::Columns;
use crate::methods::Blueprint;
use crate::networks::{COLUMN_WEIGHT, LIKELIHOOD, SIGMA};
use crate::ops::{Values, to_array};
use crate::samples::Samples;

pub(crate) enum Observation {
    Pixels(Likelihood),
    Columns(Columns),
}

impl Observation {
    pub fn new(Blueprint { form, settings, .. }: &Blueprint) -> Self {
        let number = |key| settings.number(key) as f32;
        match (form, settings.choice(LIKELIHOOD)) {
            (Form::Row(schema), _) => Self::Columns(Columns::new(schema, number(COLUMN_WEIGHT))),
            (_, "bernoulli") => Self::Pixels(Likelihood::Bernoulli),
            (_, "squared_error") => Self::Pixels(Likelihood::SquaredError),
            _ => Self::Pixels(Likelihood::Gaussian(number(SIGMA))),
        }
    }

    /// The summed loss, and the gradient of `scale` times it.
    pub fn evaluate(&self, isa: Isa, outputs: &[f32], x: &[f32], scale: f32) -> Reconstruction {
        match self {
            Self::Pixels(likelihood) => likelihood.evaluate(isa, outputs, x, scale),
            Self::Columns(columns) => columns.evaluate(outputs, x, scale),
        }
    }

    /// The loss of each sample.
    pub fn losses(&self, isa: Isa, outputs: &Tensor<2>, samples: &Samples) -> Vec<f64> {
        let (outputs, size) = (Values::of(outputs), samples.view().ncols());
        let pairs = outputs.chunks(size).zip(samples.values().chunks(size));
        let loss = |(outputs, x)| self.evaluate(isa, outputs, x, 1.0).loss;
        pairs.map(loss).collect()
    }

    /// What is applied to each output alone.
    pub fn link(&self) -> Link {
        match self {
            Self::Pixels(likelihood) => likelihood.link(),
            Self::Columns(_) => Link::Identity,
        }
    }

    /// Pixels in [0, 1], or standardised numbers and the probabilities of labels.
    pub fn predict(&self, outputs: Tensor<2>) -> Array2<f32> {
        match (self, self.link()) {
            (Self::Pixels(_), Link::Sigmoid) => to_array(sigmoid(outputs)),
            (Self::Pixels(_), Link::Identity) => to_array(outputs.clamp(0.0, 1.0)),
            (Self::Columns(columns), _) => {
                let mut outputs = to_array(outputs);
                columns.predict(outputs.as_slice_mut().expect("a new array"));
                outputs
            }
        }
    }
}
