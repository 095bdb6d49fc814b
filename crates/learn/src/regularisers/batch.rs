//! What a regulariser sees of a step, and what it returns.

use burn::prelude::*;
use burn::tensor::activation;
use ndarray::Array2;
use unbraid_kernels::{Isa, Link};

use crate::engine::{LazyScalar, SampleRows, Terms, to_array};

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

/// What a regulariser is given: the pass as plain arrays, and as tensors through
/// [`Batch::differentiate`]. Making it waits for a GPU.
pub(crate) struct Batch<'a> {
    pub seed: u64,
    pub step: u64,
    pub isa: Isa,
    pub inputs: SampleRows,
    pub mean: Array2<f64>,
    pub sample: Array2<f64>,
    pub decoded: SampleRows,
    /// The means of the labelled batch, and their targets.
    pub labelled: Option<(Array2<f64>, &'a Array2<f64>)>,
    /// Here the outputs are those before `link`.
    pub(super) tensors: Tensors,
    pub(super) labelled_mean: Option<Tensor<2>>,
    link: Link,
}

/// A regulariser's value and gradients.
pub(crate) struct Term {
    pub value: f64,
    /// Further values for the log.
    pub details: Terms,
    /// The log compares the norm of the first with that of the reconstruction loss's gradient.
    pub gradients: Vec<GradientAt>,
}

/// A regulariser's gradient at one part of a [`Batch`].
#[allow(clippy::large_enum_variant, reason = "there are only a few")]
pub(crate) enum GradientAt {
    Mean(Array2<f64>),
    LogVariance(Array2<f64>),
    Sample(Array2<f64>),
    LabelledMean(Array2<f64>),
    /// At the decoded samples `Y`, given as the square matrix `S` for which the gradient is `S·Y`.
    MixedOutputs(Array2<f64>),
    /// At the decoder's outputs, before the link.
    Outputs(Tensor<2>),
}

impl Term {
    pub fn new(value: f64, gradients: Vec<GradientAt>) -> Self {
        Self {
            value,
            details: Vec::new(),
            gradients,
        }
    }
}

impl<'a> Batch<'a> {
    /// `link` turns the outputs among `tensors` into predictions. `labelled` has the means of the
    /// labelled batch, and their targets.
    pub fn new(
        tensors: Tensors,
        link: Link,
        labelled: Option<(Tensor<2>, &'a Array2<f64>)>,
        seed: u64,
        step: u64,
        isa: Isa,
    ) -> Self {
        Self {
            seed,
            step,
            isa,
            inputs: SampleRows::new(&tensors.inputs, Link::Identity, isa),
            mean: to_f64(&tensors.mean),
            sample: to_f64(&tensors.sample),
            decoded: SampleRows::new(&tensors.outputs, link, isa),
            labelled: (labelled.as_ref()).map(|(mean, targets)| (to_f64(mean), *targets)),
            labelled_mean: labelled.map(|(mean, _)| mean),
            tensors,
            link,
        }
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
        let at = |leaf: &Tensor<2>| Some(to_f64(&leaf.grad(&all)?));
        let gradients = [
            leaves.outputs.grad(&all).map(GradientAt::Outputs),
            at(&leaves.mean).map(GradientAt::Mean),
            at(&leaves.sample).map(GradientAt::Sample),
            (leaves.log_variance.as_ref().and_then(at)).map(GradientAt::LogVariance),
        ];
        Term::new(
            LazyScalar::of(&value).read(),
            gradients.into_iter().flatten().collect(),
        )
    }
}

fn to_f64(tensor: &Tensor<2>) -> Array2<f64> {
    to_array(tensor.clone()).mapv(f64::from)
}
