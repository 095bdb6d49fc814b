//! Evaluates the regularisers of a run, and carries their gradients into the networks.

use burn::prelude::*;
use unbraid_core::schedule::{Progress, Schedule};

use super::batch::{Batch, Part, Slope};
use super::regulariser::{AutoWeight, Regulariser, RegulariserInfo};
use crate::engine::{Gradient, Inputs, LazyScalar, Losses, Weight, from_array, squared_norm};
use crate::likelihoods::Likelihood;
use crate::model_config::ModelConfig;

/// A regulariser in use.
pub(crate) struct Weighted {
    pub info: &'static RegulariserInfo,
    pub weight: Schedule,
    /// If the weight is `auto`, its rule and the data's variation.
    pub auto: Option<(AutoWeight, f64)>,
    pub regulariser: Box<dyn Regulariser>,
}

impl Weighted {
    pub fn new(
        info: &'static RegulariserInfo,
        likelihood: &dyn Likelihood,
        config: &ModelConfig,
    ) -> Self {
        let auto = info.auto.filter(|_| config.settings.is_auto(info.keys[0]));
        Self {
            info,
            weight: config.settings.schedule(info.keys[0]),
            auto: (auto.zip(config.data)).map(|(rule, data)| (rule, likelihood.variation(data))),
            regulariser: (info.build)(config),
        }
    }

    /// Adds its weight times `unit` to a step's inputs, and whatever the regulariser draws.
    /// `reconstruction` is the weight of the reconstruction loss.
    pub fn draw(&self, progress: Progress, unit: f64, reconstruction: f64, inputs: &mut Inputs) {
        let mut weight = self.weight.at(progress);
        if let Some((rule, variation)) = self.auto {
            weight *= rule.per_nat * variation * reconstruction;
            inputs.weight(rule.logged, weight);
        }
        inputs.weight(self.info.name, unit * weight);
        inputs.stacks &= self.regulariser.stays_on_gpu(inputs.batch());
        self.regulariser.draw(progress.step, inputs);
    }
}

/// What the regularisers add to a step.
pub(crate) struct Added {
    pub terms: Losses,
    /// The weighted sum of their values.
    pub total: LazyScalar,
    /// Whether the host found a value to be NaN.
    pub has_failed: bool,
    /// Each part of the code that has a gradient, with that gradient.
    pub gradients: Vec<[Tensor<2>; 2]>,
    pub gradient_norms: Vec<GradientNorm>,
}

impl Default for Added {
    fn default() -> Self {
        Self {
            terms: Vec::new(),
            total: 0.0.into(),
            has_failed: false,
            gradients: Vec::new(),
            gradient_norms: Vec::new(),
        }
    }
}

/// The norm of one regulariser's weighted gradient.
pub(crate) struct GradientNorm {
    /// See [`RegulariserInfo::ratio`].
    pub ratio: &'static str,
    /// Whether the gradient is at the decoder's outputs, or else at the code.
    pub is_at_outputs: bool,
    pub norm: LazyScalar,
}

/// Gradients at the decoder's outputs are added to `at_outputs`.
pub(crate) fn regularise(
    regularisers: &[Weighted],
    batch: &Batch,
    at_outputs: &mut Gradient,
) -> Added {
    let mut added = Added::default();
    for Weighted {
        info,
        regulariser,
        auto,
        ..
    } in regularisers
    {
        let (term, weight) = (regulariser.evaluate(batch), batch.step.weight(info.name));
        added.has_failed |= term.value.known().is_some_and(f64::is_nan);
        added.total = added.total + weight.lazy() * term.value.clone();
        added.terms.push((info.name, term.value));
        let logged =
            |(rule, _): (AutoWeight, _)| (rule.logged, batch.step.weight(rule.logged).lazy());
        added.terms.extend(auto.map(logged));
        added.terms.extend(term.details);
        for (index, (part, slope)) in term.gradients.into_iter().enumerate() {
            let norm = match (part, slope) {
                (Part::MixedOutputs, Slope::Array(mixing)) => batch
                    .decoded
                    .add_mixed((mixing * weight.on_host()).view(), at_outputs),
                (Part::MixedOutputs, Slope::Tensor(mixing)) => {
                    batch.decoded.add_mixed_tensor(mixing * weight, at_outputs)
                }
                (_, slope) => {
                    let (gradient, norm) = weighted(slope, weight, batch);
                    match part_of_code(batch, part) {
                        Some(tensor) => added.gradients.push([tensor.clone(), gradient]),
                        None => at_outputs.add(0, gradient),
                    }
                    norm
                }
            };
            let is_at_outputs = matches!(part, Part::MixedOutputs | Part::Outputs);
            (added.gradient_norms).extend((index == 0).then_some(GradientNorm {
                ratio: info.ratio,
                is_at_outputs,
                norm,
            }));
        }
    }
    added
}

/// `weight·slope`, and its norm.
fn weighted(slope: Slope, weight: &Weight, batch: &Batch) -> (Tensor<2>, LazyScalar) {
    match slope {
        Slope::Array(slope) => {
            let gradient = slope * weight.on_host();
            let tensor = from_array(gradient.mapv(|g| g as f32).view(), &batch.step.device());
            (tensor, gradient.pow2().sum().sqrt().into())
        }
        Slope::Tensor(slope) => {
            let gradient = slope * weight;
            let norm = squared_norm(&gradient, batch.step.runs).sqrt();
            (gradient, norm)
        }
    }
}

/// The tensor of a part of the code. `None` for the decoder's outputs.
fn part_of_code<'a>(batch: &'a Batch, part: Part) -> Option<&'a Tensor<2>> {
    let tensor = match part {
        Part::Mean => Some(&batch.tensors.mean),
        Part::LogVariance => batch.tensors.log_variance.as_ref(),
        Part::Sample => Some(&batch.tensors.sample),
        Part::LabelledMean => batch.labelled_mean.as_ref(),
        Part::MixedOutputs | Part::Outputs => return None,
    };
    Some(tensor.expect("a part of this batch"))
}
