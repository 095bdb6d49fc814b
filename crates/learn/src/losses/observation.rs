//! How a decoder's outputs are read, and held against the samples.

use burn::prelude::*;
use burn::tensor::activation::sigmoid;
use ndarray::Array2;
use unbraid_data::Form;
use unbraid_kernels::{Isa, Link, PixelLoss, Reconstruction};

use super::columns::Columns;
use crate::methods::ModelConfig;
use crate::networks::{COLUMN_WEIGHT, LIKELIHOOD, MIN_SIGNAL, SIGMA, WEIGH_AS};
use crate::ops::{self, Gradient, Values, is_on_cpu, squared_norm, to_array};
use crate::reading::Reading;
use crate::samples::Samples;
use crate::statistics::{TrainingSamples, jensen_gaps, p_ln_p};

pub(crate) enum Observation {
    Pixels(PixelLoss),
    Columns(Columns),
}

/// A batch's reconstruction loss, summed, and its gradient at the outputs.
pub(crate) struct Fit {
    pub loss: Reading,
    pub gradient: Gradient,
    pub gradient_norm: Reading,
}

impl Observation {
    pub fn new(ModelConfig { form, settings, .. }: &ModelConfig) -> Self {
        let number = |key| settings.number(key) as f32;
        match (form, settings.choice(LIKELIHOOD)) {
            (Form::Row(schema), _) => Self::Columns(Columns::new(schema, number(COLUMN_WEIGHT))),
            (_, "bernoulli") => Self::Pixels(PixelLoss::Bernoulli),
            (_, "squared_error") => Self::Pixels(PixelLoss::SquaredError),
            _ => Self::Pixels(PixelLoss::Gaussian(number(SIGMA))),
        }
    }

    /// The factor of its loss. As a plain sum, that grows with the samples' size and contrast, and
    /// no one weight of a penalty suits them all.
    pub fn weight(&self, blueprint: &ModelConfig) -> f64 {
        let ModelConfig {
            form,
            settings,
            data,
            ..
        } = blueprint;
        let by_size = match form.image().zip(settings.optional_integer(WEIGH_AS)) {
            Some((image, side @ 1..)) => (side * side) as f64 / (image.height * image.width) as f64,
            _ => 1.0,
        };
        let variation = |data| match self {
            Self::Pixels(likelihood) => variation(*likelihood, data),
            Self::Columns(columns) => columns.variation(data),
        };
        // The floor keeps the weight finite on samples that are all alike.
        let by_signal = |data| settings.number(MIN_SIGNAL) / variation(data).max(1e-2);
        let by_signal = data
            .filter(|_| settings.is_changed(MIN_SIGNAL))
            .map(by_signal);
        by_size.max(by_signal.unwrap_or(0.0))
    }

    /// Holds `outputs` against the samples `x`. The gradient is that of `scale` times the loss.
    pub fn fit(&self, isa: Isa, outputs: &Tensor<2>, x: &Tensor<2>, scale: f32) -> Fit {
        if is_on_cpu(outputs) {
            let found = self.evaluate(isa, &Values::of(outputs), &Values::of(x), scale);
            return Fit {
                loss: found.loss.into(),
                gradient: Gradient::Cpu(found.gradient),
                gradient_norm: found.gradient_norm.into(),
            };
        }
        let (l, x) = (outputs.clone().without_autodiff(), x.clone());
        let [losses, slopes] = match self {
            Self::Pixels(likelihood) => pixel_terms(isa, *likelihood, l, x),
            Self::Columns(columns) => columns.terms(l, x),
        };
        let gradient = slopes * scale;
        Fit {
            loss: Reading::of(&losses.sum_dim(1).sum()),
            gradient_norm: squared_norm(&gradient).sqrt(),
            gradient: Gradient::Gpu(gradient),
        }
    }

    fn evaluate(&self, isa: Isa, outputs: &[f32], x: &[f32], scale: f32) -> Reconstruction {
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
            (Self::Columns(columns), _) => to_array(columns.predict(&outputs)),
        }
    }
}

/// The loss of the mean image, less that of a perfect copy.
fn variation(likelihood: PixelLoss, data: TrainingSamples) -> f64 {
    let psi = |x: f64| match likelihood {
        PixelLoss::Bernoulli => p_ln_p(x) + p_ln_p(1.0 - x),
        PixelLoss::SquaredError => x * x,
        PixelLoss::Gaussian(sigma) => (x / f64::from(sigma)).powi(2) / 2.0,
    };
    jensen_gaps(data, psi).iter().sum()
}

/// Each pixel's loss and its derivative, as the kernel finds them.
fn pixel_terms(isa: Isa, likelihood: PixelLoss, l: Tensor<2>, x: Tensor<2>) -> [Tensor<2>; 2] {
    match likelihood {
        PixelLoss::Bernoulli => {
            let tail = (-l.clone().abs()).exp().log1p();
            let loss = l.clone().clamp_min(0) - x.clone() * l.clone() + tail;
            [loss, ops::sigmoid(isa, &l) - x]
        }
        PixelLoss::SquaredError => {
            let y = ops::sigmoid(isa, &l);
            let error = y.clone() - x;
            [error.clone().square(), error * 2 * y.clone() * (1.0 - y)]
        }
        PixelLoss::Gaussian(sigma) => {
            let error = (l - x) / sigma;
            [error.clone().square() / 2, error / sigma]
        }
    }
}
