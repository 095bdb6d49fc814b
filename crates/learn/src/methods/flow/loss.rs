//! `L = w Σ_t BCE(x̂_t, x_t) + KL_0 + Σ_t KL_t + L_HJ`, the penalty on folding, and the classifier's terms.

use std::f64::consts::TAU;

use burn::prelude::*;
use burn::tensor::activation::log_softmax;
use unbraid_core::schedule::Progress;

use super::classifier;
use super::keys::{BALANCE, FOLD_WEIGHT, HJ_WEIGHT};
use super::model::FlowFactorized;
use super::path::{Mixture, Path, folding};
use super::weights::Objective;
use crate::engine::{Branches, Destination, Inputs, LazyScalar, Loss, Losses, Step, sum};
use crate::losses::{Posterior, one_hot};
use crate::random::{NOISE, draw_noise};

/// The weight of the classifier's cross-entropy on the labelled sequences.
const LABEL_WEIGHT: f64 = 10.0;

/// Names among a step's inputs. `KNOWN` has a row for each sequence, with a 1 for its label if
/// training sees that. `PER_KNOWN` is one over the number of such sequences.
const KNOWN: &str = "known";
const PER_KNOWN: &str = "per_known";
const PER_SEQUENCE: &str = "per_sequence";
/// The weight of the reconstruction loss, divided by the number of sequences.
const SCALE: &str = "reconstruction_scale";

impl FlowFactorized {
    /// Adds what [`Self::evaluate`] needs to a step's inputs. The structure lists the groups of
    /// sequences that take a path together: for each, its flow or the number of flows, and its size.
    pub(super) fn draw_inputs(&self, progress: Progress, inputs: &mut Inputs) {
        let (labels, flows) = (
            std::mem::take(&mut inputs.transformations),
            self.flows.len(),
        );
        let (count, known) = (labels.len(), labels.iter().flatten().count());
        let classes = Vec::from_iter(labels.iter().map(|label| label.unwrap_or(flows)));
        // The sizes of the groups differ at every step, which a GPU could not replay. So there all
        // sequences form one mixture. The `reference` objective is exempt, since it averages by group.
        inputs.structure = match inputs.destination != Destination::Cpu
            && self.shape.objective == Objective::Exact
        {
            true => vec![flows, count],
            false => (classes.chunk_by(PartialEq::eq))
                .flat_map(|group| [group[0], group.len()])
                .collect(),
        };
        draw_noise(
            self.seed,
            progress.step,
            [count, self.shape.latents],
            inputs,
        );
        inputs.matrix(KNOWN, one_hot(&classes, flows));
        inputs.weight(PER_KNOWN, (known.max(1) as f64).recip());
        inputs.weight(PER_SEQUENCE, (count as f64).recip());
        let weight = self.reconstruction_weight;
        inputs.weight(SCALE, weight / count as f64);
        inputs.weight(HJ_WEIGHT.name, self.hj_weight.at(progress));
        inputs.weight(FOLD_WEIGHT.name, weight * self.fold_weight.at(progress));
        inputs.weight(BALANCE.name, self.balance.at(progress));
        if self.classifier.is_some() {
            classifier::draw_noise(self.seed, progress, [count, flows], inputs);
        }
    }

    /// The loss terms, and a surrogate loss that has the gradient of their total.
    pub(super) fn evaluate(
        &self,
        step: &Step,
        device: &Device,
        branches: &Branches,
    ) -> (Losses, Tensor<1>) {
        let (samples, frames) = (step.samples(), self.shape.steps + 1);
        let (count, per_sequence) = (samples.dims()[0] / frames, step.weight(PER_SEQUENCE));
        let firsts = samples.clone().slice_dim(0, s![..;frames as isize]);
        let q = Posterior::new(self.autoencoder.encode(&firsts, device));
        let [noise, known] = [NOISE, KNOWN].map(|name| step.matrix_like(name, &q.mean));
        let is_unknown = 1.0 - known.clone().sum_dim(1);
        let log_q = (noise.clone().square() + q.log_variance.clone() + TAU.ln()) * -0.5;
        let z_0 = q.sample(noise);

        let groups = step.structure.as_chunks::<2>().0;
        let sizes = Vec::from_iter(groups.iter().map(|&[_, size]| size));
        let flow = |k: usize| self.flows[k].flow(self.shape, self.has_force, device);
        // A mixture needs all the flows, and shares them with the other groups.
        let is_mixed = groups.iter().any(|&[k, _]| k == self.flows.len());
        let shared = is_mixed.then(|| Vec::from_iter((0..self.flows.len()).map(flow)));
        let logits = (self.classifier.as_ref()).map(|q| q.logits(&samples, device));
        let follow = |index: usize, starts: Tensor<2>| {
            let [k, size] = groups[index];
            let rows = |all: &Tensor<2>| all.clone().narrow(0, sizes[..index].iter().sum(), size);
            let (flows, weights) = match &shared {
                None => (&[flow(k)][..], None),
                Some(all) if k < all.len() => (&all[k..=k], None),
                Some(all) => {
                    let drawn = logits
                        .iter()
                        .map(|logits| classifier::choose(rows(logits), step) * rows(&is_unknown));
                    (
                        &all[..],
                        Some(drawn.fold(rows(&known), |known, drawn| known + drawn)),
                    )
                }
            };
            self.follow(Mixture { flows, weights }, starts)
        };
        let followed = branches.run(Tensor::cat(vec![z_0, log_q], 1), &sizes, !is_mixed, follow);

        let (values, isa) = (frames * self.shape.latents, self.autoencoder.isa);
        let z = followed.clone().narrow(1, 0, values);
        let z = z.reshape([count * frames, self.shape.latents]);
        let terms = followed.dims()[1] - values;
        let sums = followed
            .narrow(1, values, terms)
            .sum_dim(0)
            .reshape([terms]);
        let term = |index| sums.clone().narrow(0, index, 1) * per_sequence;
        let outputs = self.autoencoder.decode(z);
        let found = (self.autoencoder.likelihood).loss(isa, &outputs, &samples, step.weight(SCALE));
        let (first_kl, kl, hj) = (q.kl(step.runs), term(0), term(1));
        let mut loss = Loss {
            total: first_kl.clone() + kl.clone() + hj.clone() * step.weight(HJ_WEIGHT.name),
            parts: vec![("kl", first_kl), ("kl_flow", kl), ("hamilton_jacobi", hj)],
        };
        if self.shape.objective == Objective::Exact {
            let folding = term(2);
            loss.total = loss.total + folding.clone() * step.weight(FOLD_WEIGHT.name);
            loss.parts.push(("folding", folding));
        }
        if let Some(logits) = logits {
            let Loss { total, parts } = Self::classifier_loss(logits, known, is_unknown, step);
            loss.total = loss.total + total;
            loss.parts.extend(parts);
        }
        let reconstruction = found.loss.clone() * per_sequence.lazy();
        let total = found.loss * step.weight(SCALE).lazy() + LazyScalar::of(&loss.total);
        let terms = [
            vec![("reconstruction", reconstruction)],
            loss.terms(),
            vec![("loss", total)],
        ];
        (terms.concat(), found.gradient.add_to(loss.total, outputs))
    }

    /// Moves one group of sequences along its flows. A row of `starts` holds `z_0` and `ln q(z_0|x_0)`.
    /// A row of the result holds `z_0…z_T`, and then an equal share of the group's KL term, its
    /// Hamilton-Jacobi term and, with the exact objective, its folding. The terms are shared out because
    /// [`Branches::run`] returns a row for each sequence.
    fn follow(&self, mixture: Mixture, starts: Tensor<2>) -> Tensor<2> {
        let (size, latents, isa) = (starts.dims()[0], self.shape.latents, self.autoencoder.isa);
        let [z_0, log_q] = [0, latents].map(|first| starts.clone().narrow(1, first, latents));
        let path = Path::new(mixture, z_0, self.shape.steps);
        let terms = match self.shape.objective {
            Objective::Exact => {
                let hessians = path.hessians(isa);
                let kl = path.kl(log_q, hessians.clone(), isa);
                vec![kl, path.hamilton_jacobi(), folding(hessians)]
            }
            Objective::Reference => {
                vec![path.reference_kl(log_q), path.reference_hamilton_jacobi()]
            }
        };
        let shape = [size, terms.len()];
        let shares = Tensor::cat(terms, 0) * (size as f64).recip();
        let shares = shares.unsqueeze::<2>().expand(shape);
        Tensor::cat([path.z, vec![shares]].concat(), 1)
    }

    /// The classifier's terms. `is_unknown` is 1 for each sequence without a label.
    fn classifier_loss(
        logits: Tensor<2>,
        known: Tensor<2>,
        is_unknown: Tensor<2>,
        step: &Step,
    ) -> Loss {
        let kl = sum(classifier::kl_from_uniform(logits.clone()) * is_unknown)
            * step.weight(PER_SEQUENCE);
        let labels = -sum(log_softmax(logits.clone(), 1) * known) * step.weight(PER_KNOWN);
        let imbalance = classifier::imbalance(logits.clone());
        Loss {
            total: kl.clone()
                + imbalance.clone() * step.weight(BALANCE.name)
                + labels.clone() * LABEL_WEIGHT,
            parts: vec![
                ("kl_assignment", kl),
                ("imbalance", imbalance),
                ("label_loss", labels),
            ],
        }
    }
}
