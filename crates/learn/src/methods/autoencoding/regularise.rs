//! Shows a step to the regularisers as plain arrays, and carries their gradients back.
//!
//! A GPU keeps the images. It is waited for, and gives the codes and the inner products.

use burn::prelude::*;
use unbraid_kernels::Link;

use super::Autoencoding;
use crate::losses::Observation;
use crate::methods::bottleneck::Code;
use crate::methods::{Step, Terms};
use crate::ops::{Gradient, Pixels, from_array, to_array};
use crate::regularisers::{Batch, Place};

/// What the regularisers add to a step.
#[derive(Default)]
pub(super) struct Added {
    pub terms: Terms,
    /// The weighted sum of their values.
    pub total: f64,
    /// Stand-ins that have their gradients at the encoder's side.
    pub objectives: Vec<Tensor<1>>,
    /// For each one, the name of its ratio, and where its weighted gradient has what norm.
    pub pulls: Vec<(&'static str, Place, f64)>,
}

impl<B> Autoencoding<B> {
    /// Weights are multiplied by `unit`. Gradients at the `outputs` are added to `at_outputs`.
    pub(super) fn regularise(
        &self,
        step: &Step,
        code: &Code,
        outputs: &Tensor<2>,
        at_outputs: &mut Gradient,
        unit: f64,
    ) -> Added {
        if self.regularisers.is_empty() {
            return Added::default();
        }
        let Observation::Columns(columns) = &self.observation else {
            return self.apply(step, code, outputs, at_outputs, unit);
        };
        // A softmax joins several outputs, so it cannot be fused into the products as a link is.
        let (decoded, mut gradient) = (columns.predict(outputs), Gradient::zeros_like(outputs));
        let added = self.apply(step, code, &decoded, &mut gradient, unit);
        at_outputs.add(0, columns.back(&decoded, gradient));
        added
    }

    fn apply(
        &self,
        step: &Step,
        code: &Code,
        outputs: &Tensor<2>,
        at_outputs: &mut Gradient,
        unit: f64,
    ) -> Added {
        let (mut added, inputs) = (Added::default(), self.network.inputs(&step.samples));
        let ([_, latents], device, isa) = (code.mean.dims(), &code.mean.device(), self.isa);
        let labelled_mean = step.labelled.as_ref().map(|labelled| {
            let outputs = self.network.encode(&labelled.samples, device);
            outputs.narrow(1, 0, latents)
        });
        let wide = |tensor: &Tensor<2>| to_array(tensor.clone()).mapv(f64::from);
        let targets = step.labelled.as_ref().map(|labelled| &labelled.targets);
        let batch = Batch {
            seed: self.seed,
            step: step.progress.step,
            isa,
            samples: Pixels::new(&inputs, Link::Identity, isa),
            mean: wide(&code.mean),
            sample: wide(&code.sample),
            decoded: Pixels::new(outputs, self.observation.link(), isa),
            labelled: labelled_mean.as_ref().map(wide).zip(targets),
        };

        for each in &self.regularisers {
            let (term, weight) = (
                each.regulariser.evaluate(&batch),
                unit * each.weight.at(step.progress),
            );
            added.total += weight * term.value;
            added.terms.push((each.info.name, term.value));
            added.terms.extend(term.details);
            for (index, (place, gradient)) in term.gradients.into_iter().enumerate() {
                let gradient = gradient * weight;
                let tensor = match place {
                    Place::Mean => Some(&code.mean),
                    Place::Sample => Some(&code.sample),
                    Place::LabelledMean => labelled_mean.as_ref(),
                    Place::Decoded => None,
                };
                let norm = match tensor {
                    Some(tensor) => {
                        let slope = from_array(gradient.mapv(|g| g as f32).view(), device);
                        added.objectives.push((tensor.clone() * slope).sum());
                        gradient.pow2().sum().sqrt()
                    }
                    None => batch.decoded.add_mixed(gradient.view(), at_outputs),
                };
                added
                    .pulls
                    .extend((index == 0).then_some((each.info.ratio, place, norm)));
            }
        }
        added
    }
}
