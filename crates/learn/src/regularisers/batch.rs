//! What a regulariser sees of a step, and what it returns.

use burn::prelude::*;
use burn::tensor::activation;
use ndarray::Array2;
use unbraid_kernels::{Isa, Link};

use crate::engine::{LazyScalar, Losses, SampleRows, Step};

/// One batch's pass through an autoencoder, with a sample in each row.
#[derive(Clone)]
pub(crate) struct Tensors {
    /// The samples, with a table's missing values filled in.
    pub inputs: Tensor<2>,
    /// The encoder's means, before any noise, pairing or rounding.
    pub mean: Tensor<2>,
    /// The logarithms of the encoder's variances, unless it is deterministic.
    pub log_variance: Option<Tensor<2>>,
    /// The codes that the decoder was given.
    pub sample: Tensor<2>,
    /// What the decoder made of them.
    pub outputs: Tensor<2>,
}

/// What a regulariser is given.
pub(crate) struct Batch<'a> {
    pub step: &'a Step,
    pub isa: Isa,
    /// Here the outputs are those before the link.
    pub tensors: Tensors,
    pub inputs: SampleRows,
    pub decoded: SampleRows,
    /// The means of the labelled batch, in the latents that are tied to labels.
    pub labelled_mean: Option<Tensor<2>>,
    /// What turns the outputs into predictions.
    pub link: Link,
}

/// A regulariser's value and gradients, for each run.
pub(crate) struct Term {
    pub value: LazyScalar,
    /// Further values for the log.
    pub details: Losses,
    /// The log compares the norm of the first with that of the reconstruction loss's gradient.
    pub gradients: Vec<(Part, Slope)>,
}

/// A part of a [`Batch`] at which a gradient is taken.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Part {
    Mean,
    LogVariance,
    Sample,
    LabelledMean,
    /// The decoded samples `Y`. The gradient is given as the square matrix `S` for which it is `S·Y`.
    MixedOutputs,
    /// The decoder's outputs, before the link.
    Outputs,
}

/// A gradient.
#[allow(clippy::large_enum_variant, reason = "there are only a few")]
pub(crate) enum Slope {
    /// A gradient that the host computed. On a GPU, the step had to wait for its inputs.
    Array(Array2<f64>),
    /// A gradient on the step's device, outside autodiff.
    Tensor(Tensor<2>),
}

impl Term {
    pub fn new(value: impl Into<LazyScalar>, gradients: Vec<(Part, Slope)>) -> Self {
        Self {
            value: value.into(),
            details: Vec::new(),
            gradients,
        }
    }
}

impl<'a> Batch<'a> {
    /// `link` turns the outputs among `tensors` into predictions.
    pub fn new(
        tensors: Tensors,
        link: Link,
        labelled_mean: Option<Tensor<2>>,
        step: &'a Step,
        isa: Isa,
    ) -> Self {
        Self {
            step,
            isa,
            inputs: SampleRows::new(&tensors.inputs, Link::Identity, step.runs, isa),
            decoded: SampleRows::new(&tensors.outputs, link, step.runs, isa),
            labelled_mean,
            tensors,
            link,
        }
    }

    /// The number of each run's rows, if the batch is on a GPU.
    #[cfg(feature = "gpu")]
    pub fn rows_on_gpu(&self) -> Option<usize> {
        let mean = &self.tensors.mean;
        (!crate::engine::is_on_cpu(mean)).then(|| self.step.runs.rows(mean))
    }

    /// The term that `formula` computes with any of burn's operations, differentiated by burn. The
    /// outputs that it sees are the predicted pixels, or a table's numbers and probabilities.
    #[allow(
        dead_code,
        reason = "the built-in regularisers derive their gradients by hand"
    )]
    pub fn differentiate(&self, formula: impl FnOnce(Tensors) -> Tensor<1>) -> Term {
        // The formula gets a graph of its own, so that the norm of its gradient can be logged.
        let leaf = |tensor: &Tensor<2>| tensor.clone().without_autodiff().autodiff().require_grad();
        let leaves = Tensors {
            inputs: self.tensors.inputs.clone().autodiff(),
            mean: leaf(&self.tensors.mean),
            log_variance: self.tensors.log_variance.as_ref().map(leaf),
            sample: leaf(&self.tensors.sample),
            outputs: leaf(&self.tensors.outputs),
        };
        let mut seen = leaves.clone();
        if self.link == Link::Sigmoid {
            seen.outputs = activation::sigmoid(seen.outputs);
        }
        let value = formula(seen);
        let all = value.backward();
        let parts = [
            (Part::Outputs, Some(leaves.outputs)),
            (Part::Mean, Some(leaves.mean)),
            (Part::Sample, Some(leaves.sample)),
            (Part::LogVariance, leaves.log_variance),
        ];
        let gradients = (parts.into_iter())
            .filter_map(|(part, leaf)| Some((part, Slope::Tensor(leaf?.grad(&all)?))));
        Term::new(LazyScalar::of(&value), gradients.collect())
    }
}
