//! `L = Σ_t BCE(x̂_t, x_t) + KL_0 + Σ_t KL_t + L_HJ`, and the classifier's terms.

use std::f64::consts::TAU;

use burn::prelude::*;

use super::classifier;
use super::model::FlowFactorized;
use super::path::{Mixture, Path};
use super::weights::Objective;
use crate::engine::{LazyScalar, Loss, Losses};
use crate::losses::{Posterior, cross_entropy};
use crate::method::Step;
use crate::random::noise;

/// The weight of the classifier's cross-entropy on the labelled sequences.
const LABEL_WEIGHT: f64 = 10.0;

impl FlowFactorized {
    /// The loss terms, and a surrogate loss that has the gradient of their total.
    pub(super) fn evaluate(&self, step: &Step, device: &Device) -> (Losses, Tensor<1>) {
        let (labels, frames) = (&step.transformations, self.shape.steps + 1);
        let (count, per_sequence) = (labels.len(), (labels.len() as f64).recip());
        let firsts = step.samples.clone().slice_dim(0, s![..;frames as isize]);
        let q = Posterior::new(self.autoencoder.encode(&firsts, device));
        let noise = noise(self.seed, step.progress.step, &q.mean);
        let log_q = (noise.clone().square() + q.log_variance.clone() + TAU.ln()) * -0.5;
        let z_0 = q.sample(noise);

        let flows = self.flows.iter();
        let flows = flows.map(|each| each.flow(self.shape, self.has_force, device));
        let flows = Vec::from_iter(flows);
        let logits = (self.classifier.as_ref()).map(|q| q.logits(&step.samples, device));
        let (mut paths, mut kl, mut hj, mut start) = (Vec::new(), Vec::new(), Vec::new(), 0);
        for group in labels.chunk_by(PartialEq::eq) {
            let rows = |all: &Tensor<2>| all.clone().narrow(0, start, group.len());
            let mixture = match group[0] {
                Some(k) => Mixture {
                    flows: &flows[k..=k],
                    weights: None,
                },
                None => {
                    let logits = rows(logits.as_ref().expect("a classifier for the unlabelled"));
                    Mixture {
                        flows: &flows,
                        weights: Some(classifier::draw(logits, self.seed, step.progress)),
                    }
                }
            };
            let path = Path::new(mixture, rows(&z_0), self.shape.steps);
            let (group_kl, group_hj) = match self.shape.objective {
                Objective::Exact => (
                    path.kl(rows(&log_q), self.autoencoder.isa),
                    path.hamilton_jacobi(),
                ),
                Objective::Reference => (
                    path.reference_kl(rows(&log_q)),
                    path.reference_hamilton_jacobi(),
                ),
            };
            kl.push(group_kl);
            hj.push(group_hj);
            paths.push(Tensor::cat(path.z, 1));
            start += group.len();
        }

        let z = Tensor::cat(paths, 0).reshape([count * frames, self.shape.latents]);
        let outputs = self.autoencoder.decode(z);
        let found = (self.autoencoder.likelihood).loss(
            self.autoencoder.isa,
            &outputs,
            &step.samples,
            per_sequence as f32,
        );
        let [kl, hj] = [kl, hj].map(|sums| Tensor::cat(sums, 0).sum() * per_sequence);
        let mut loss = Loss {
            total: q.kl() + kl.clone() + hj.clone() * self.hj_weight.at(step.progress),
            parts: vec![("kl", q.kl()), ("kl_flow", kl), ("hamilton_jacobi", hj)],
        };
        if let Some(logits) = logits {
            let Loss { total, parts } = self.classifier_loss(logits, step);
            loss.total = loss.total + total;
            loss.parts.extend(parts);
        }
        let reconstruction = found.loss * per_sequence;
        let total = reconstruction.clone() + LazyScalar::of(&loss.total);
        let terms = [
            vec![("reconstruction", reconstruction)],
            loss.terms(),
            vec![("loss", total)],
        ];
        (terms.concat(), loss.total + found.gradient.attach(outputs))
    }

    /// The classifier's terms. It relies on the unlabelled sequences coming first in a batch.
    fn classifier_loss(&self, logits: Tensor<2>, step: &Step) -> Loss {
        let known = Vec::from_iter(step.transformations.iter().flatten().copied());
        let (count, zero) = (logits.dims()[0], || Tensor::zeros([1], &logits.device()));
        let unknown = count - known.len();
        let kl = match unknown {
            0 => zero(),
            _ => classifier::kl_from_uniform(logits.clone().narrow(0, 0, unknown)) / count as f64,
        };
        let labels = match known.len() {
            0 => zero(),
            rows => cross_entropy(logits.clone().narrow(0, unknown, rows), &known),
        };
        let imbalance = classifier::imbalance(logits.clone());
        Loss {
            total: kl.clone()
                + imbalance.clone() * self.balance.at(step.progress)
                + labels.clone() * LABEL_WEIGHT,
            parts: vec![
                ("kl_assignment", kl),
                ("imbalance", imbalance),
                ("label_loss", labels),
            ],
        }
    }
}
