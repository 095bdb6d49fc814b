//! The interface that every reconstruction loss implements.

use burn::prelude::*;
use unbraid_core::settings::{Key, Settings};
use unbraid_kernels::{Isa, Link, PixelLoss, Reconstruction};

#[cfg(feature = "gpu")]
use crate::engine::gpu;
use crate::engine::{
    Gradient, LazyScalar, Module, Parameter, Values, Weight, cpu, is_on_cpu, sigmoid, squared_norm,
    to_array,
};
use crate::onnx::Value;
use crate::samples::Samples;
use crate::statistics::TrainingSamples;

/// A likelihood's entry in the list of likelihoods.
pub(crate) struct LikelihoodInfo {
    /// Its value of the setting `likelihood`.
    pub name: &'static str,
    /// Its own settings. Every method that has the setting `likelihood` gets them.
    pub keys: &'static [Key],
    pub build: fn(&Settings) -> Box<dyn Likelihood>,
}

/// A batch's summed reconstruction loss, and its gradient at the decoder's outputs.
pub(crate) struct ReconstructionLoss {
    pub loss: LazyScalar,
    pub gradient: Gradient,
    pub gradient_norm: LazyScalar,
    /// A surrogate loss that carries the gradient to [`Likelihood::parameter`], if there is one. It
    /// must enter the total loss with weight 1.
    pub surrogate: Option<Tensor<1>>,
}

impl From<Reconstruction> for ReconstructionLoss {
    fn from(found: Reconstruction) -> Self {
        Self {
            loss: found.loss.into(),
            gradient: Gradient::Buffer(found.gradient),
            gradient_norm: found.gradient_norm.into(),
            surrogate: None,
        }
    }
}

impl Module for dyn Likelihood {
    fn parameters(&self) -> Vec<&Parameter> {
        Vec::from_iter(self.parameter())
    }

    fn parameters_mut(&mut self) -> Vec<&mut Parameter> {
        Vec::from_iter(self.parameter_mut())
    }
}

/// How a decoder's outputs are compared with the samples. The first three methods are required.
pub(crate) trait Likelihood: Send + Sync {
    /// The function that turns each output into a predicted value.
    fn link(&self) -> Link;

    /// The loss of each output against its target in `x`, and the derivative of that loss.
    fn terms(&self, outputs: Tensor<2>, x: Tensor<2>) -> [Tensor<2>; 2];

    /// How much more loss the mean sample has than a perfect reconstruction, on average.
    fn variation(&self, data: TrainingSamples) -> f64;

    /// What it learns along with the networks, if anything.
    fn parameter(&self) -> Option<&Parameter> {
        None
    }

    /// The same parameter, to change it.
    fn parameter_mut(&mut self) -> Option<&mut Parameter> {
        None
    }

    /// The kernel that computes the same loss, if there is one.
    fn kernel(&self) -> Option<PixelLoss> {
        None
    }

    /// The fast path for the CPU: the summed loss, and the gradient of `scale` times that loss.
    fn on_cpu(&self, isa: Isa, outputs: &[f32], x: &[f32], scale: f32) -> Option<Reconstruction> {
        Some(self.kernel()?.evaluate(isa, outputs, x, scale))
    }

    /// The samples that the outputs predict. By default they are pixels from 0 to 1.
    fn predict(&self, isa: Isa, outputs: Tensor<2>) -> Tensor<2> {
        match self.link() {
            Link::Sigmoid => sigmoid(isa, &outputs),
            Link::Identity => outputs.clamp(0.0, 1.0),
        }
    }

    /// Adds [`Likelihood::predict`] to an ONNX graph.
    fn export_prediction<'g>(&self, outputs: Value<'g>) -> Value<'g> {
        match self.link() {
            Link::Sigmoid => outputs.op("Sigmoid", &[]),
            Link::Identity => outputs.clamp(0.0, 1.0),
        }
    }

    /// Calls `regularise` with values that [`Likelihood::link`] turns into the predictions, and
    /// adds the gradient that it finds there to `at_outputs`. By default they are the outputs.
    fn with_link_inputs(
        &self,
        outputs: &Tensor<2>,
        at_outputs: &mut Gradient,
        regularise: &mut dyn FnMut(&Tensor<2>, &mut Gradient),
    ) {
        regularise(outputs, at_outputs);
    }

    /// The loss of a batch `x`. The gradient is that of `scale` times the loss.
    fn loss(
        &self,
        isa: Isa,
        outputs: &Tensor<2>,
        x: &Tensor<2>,
        scale: &Weight,
    ) -> ReconstructionLoss {
        let runs = scale.runs();
        if is_on_cpu(outputs)
            && let Some(found) = self.on_cpu(
                isa,
                &Values::of(outputs),
                &Values::of(x),
                scale.on_host() as f32,
            )
        {
            return found.into();
        }
        #[cfg(feature = "gpu")]
        if let Some(kernel) = self.kernel().filter(|_| !is_on_cpu(outputs)) {
            let (scale, device) = (scale.on_gpu(), outputs.device());
            let found =
                unbraid_gpu::pixel_loss(kernel, &gpu::buffer(outputs), &gpu::buffer(x), &scale);
            let [loss, squared_norm] = [found.loss, found.squared_norm]
                .map(|values| LazyScalar::of(&gpu::tensor(values, [runs.0], &device)));
            return ReconstructionLoss {
                loss,
                gradient: Gradient::Tensor(gpu::tensor(found.gradient, outputs.dims(), &device)),
                gradient_norm: squared_norm.sqrt(),
                surrogate: None,
            };
        }
        let [losses, slopes] = self.terms(outputs.clone().without_autodiff(), x.clone());
        let gradient = slopes * scale;
        ReconstructionLoss {
            loss: LazyScalar::of(&runs.sum(losses)),
            gradient_norm: squared_norm(&gradient, runs).sqrt(),
            gradient: Gradient::Tensor(gradient),
            surrogate: None,
        }
    }

    /// The loss of each sample.
    fn sample_losses(&self, isa: Isa, outputs: Tensor<2>, samples: &Samples) -> Vec<f64> {
        let (values, size) = (Values::of(&outputs), samples.view().ncols());
        let pairs = values.chunks(size).zip(samples.values().chunks(size));
        let on_cpu = |(outputs, x)| Some(self.on_cpu(isa, outputs, x, 1.0)?.loss);
        Option::from_iter(pairs.map(on_cpu)).unwrap_or_else(|| {
            let [losses, _] = self.terms(outputs, samples.tensor(&cpu()));
            to_array(losses.sum_dim(1))
                .into_iter()
                .map(f64::from)
                .collect()
        })
    }
}
