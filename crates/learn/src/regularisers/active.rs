//! Evaluates the regularisers of a run, and carries their gradients into the networks.

use burn::prelude::*;
use ndarray::Array2;
use unbraid_core::schedule::{Progress, Schedule};

use super::batch::{Batch, GradientAt};
use super::regulariser::{Regulariser, RegulariserInfo};
use crate::engine::{Gradient, Terms, from_array, squared_norm};
use crate::model_config::ModelConfig;

/// A regulariser in use.
pub(crate) struct Weighted {
    pub info: &'static RegulariserInfo,
    pub weight: Schedule,
    pub regulariser: Box<dyn Regulariser>,
}

impl Weighted {
    pub fn new(info: &'static RegulariserInfo, config: &ModelConfig) -> Self {
        Self {
            info,
            weight: config.settings.schedule(info.keys[0]),
            regulariser: (info.build)(config),
        }
    }
}

/// What the regularisers add to a step.
#[derive(Default)]
pub(crate) struct Added {
    pub terms: Terms,
    /// The weighted sum of their values.
    pub total: f64,
    /// Surrogate losses that carry the regularisers' gradients into the encoder.
    pub surrogates: Vec<Tensor<1>>,
    pub gradient_norms: Vec<GradientNorm>,
}

/// The norm of one regulariser's weighted gradient.
pub(crate) struct GradientNorm {
    /// See [`RegulariserInfo::ratio`].
    pub ratio: &'static str,
    /// Whether the gradient is at the decoder's outputs, or else at the code.
    pub is_at_outputs: bool,
    pub norm: f64,
}

/// Every weight is multiplied by `unit`. Gradients at the decoder's outputs are added to
/// `at_outputs`.
pub(crate) fn regularise(
    regularisers: &[Weighted],
    batch: &Batch,
    progress: Progress,
    unit: f64,
    at_outputs: &mut Gradient,
) -> Added {
    let (mut added, tensors) = (Added::default(), &batch.tensors);
    for each in regularisers {
        let (term, weight) = (
            each.regulariser.evaluate(batch),
            unit * each.weight.at(progress),
        );
        added.total += weight * term.value;
        added.terms.push((each.info.name, term.value));
        added.terms.extend(term.details);
        let mut at_code = |tensor: Option<&Tensor<2>>, gradient: Array2<f64>| {
            let (tensor, gradient) = (tensor.expect("a part of this batch"), gradient * weight);
            let slope = from_array(gradient.mapv(|g| g as f32).view(), &tensor.device());
            added.surrogates.push((tensor.clone() * slope).sum());
            (false, gradient.pow2().sum().sqrt())
        };
        for (index, gradient) in term.gradients.into_iter().enumerate() {
            let (is_at_outputs, norm) = match gradient {
                GradientAt::Mean(g) => at_code(Some(&tensors.mean), g),
                GradientAt::LogVariance(g) => at_code(tensors.log_variance.as_ref(), g),
                GradientAt::Sample(g) => at_code(Some(&tensors.sample), g),
                GradientAt::LabelledMean(g) => at_code(batch.labelled_mean.as_ref(), g),
                GradientAt::MixedOutputs(mixing) => (
                    true,
                    batch
                        .decoded
                        .add_mixed((mixing * weight).view(), at_outputs),
                ),
                GradientAt::Outputs(g) => {
                    at_outputs.add(0, g.clone() * weight);
                    (true, weight * squared_norm(&g).sqrt().read())
                }
            };
            added
                .gradient_norms
                .extend((index == 0).then_some(GradientNorm {
                    ratio: each.info.ratio,
                    is_at_outputs,
                    norm,
                }));
        }
    }
    added
}
