//! The training step that all autoencoders share: the networks, the likelihood and the
//! regularisers. The methods differ only in their [`Bottleneck`].

use burn::prelude::*;
use burn::tensor::Gradients;
use ndarray::{Array2, ArrayView2};
use unbraid_core::schedule::{Progress, Schedule};

use super::bottleneck::{Bottleneck, Code};
use crate::adjustments::{Adjustments, Latents};
use crate::autoencoder::{Autoencoder, CLIP_RATIO};
use crate::engine::{
    AdamConfig, Inputs, LazyScalar, Losses, Step, Terms, cpu, from_array, module, read,
    squared_norm, to_array, with_gradient,
};
use crate::learner::StepInfo;
use crate::likelihoods::{Bernoulli, Likelihood, ReconstructionWeight};
use crate::loader::{LABELLED_SAMPLES, Loader, TARGETS};
use crate::method::Method;
use crate::model_config::ModelConfig;
use crate::networks::CodeLayers;
use crate::onnx::Value;
use crate::regularisers::{Added, Batch, LABELS, RegulariserInfo, Tensors, Weighted, regularise};
use crate::samples::{Codes, Samples};

/// Names among a step's inputs. The colours and then the edges each have a weight, and a scale that
/// is that weight divided by the batch's size. The networks and then the bottleneck each have an update.
const WEIGHT: &str = "reconstruction_weight";
const SCALE: &str = "reconstruction_scale";
const ADAM: &str = "adam";

pub(super) struct Autoencoding<B> {
    autoencoder: Autoencoder,
    bottleneck: B,
    optimisers: Optimisers,
    reconstruction_weight: ReconstructionWeight,
    /// The weight of the edges' loss, relative to that of the colours.
    edge_weight: f64,
    adjustments: Adjustments,
    /// A factor on the reconstruction loss. Regularisers share it, so that a weight means the same
    /// with every method.
    unit: f64,
    regularisers: Vec<Weighted>,
    seed: u64,
}

module!(Autoencoding<B> where B: Bottleneck { autoencoder, bottleneck });

/// How the encoder and decoder are optimised, and how the bottleneck's own parameters are.
pub(super) struct Optimisers {
    pub networks: AdamConfig,
    pub bottleneck: AdamConfig,
    /// The bottleneck's learning rate before `lr_decay`, if it is not the networks' rate.
    pub bottleneck_lr: Option<Schedule>,
}

impl Optimisers {
    pub const DEFAULT: Self = Self {
        networks: AdamConfig::DEFAULT,
        bottleneck: AdamConfig::DEFAULT,
        bottleneck_lr: None,
    };
}

impl<B: Bottleneck> Autoencoding<B> {
    /// The method with the default optimisers.
    pub fn build(config: &ModelConfig, bottleneck: B) -> Box<dyn Method> {
        Box::new(Self::new(config, bottleneck, Optimisers::DEFAULT))
    }

    pub fn new(config: &ModelConfig, bottleneck: B, mut optimisers: Optimisers) -> Self {
        let autoencoder = match B::NETWORK {
            Some(network) => Autoencoder::with(network, config, B::HEADS),
            None => Autoencoder::new(config, B::HEADS),
        };
        let regularisers = RegulariserInfo::among(config.settings)
            .filter(|info| !(B::STARTS_FROM_PROBES && info.name == LABELS.name));
        optimisers.networks.clip_ratio = config.settings.positive_number(CLIP_RATIO);
        Self {
            reconstruction_weight: ReconstructionWeight::new(&*autoencoder.likelihood, config),
            edge_weight: (autoencoder.edges.as_ref())
                .map_or(0.0, |edges| edges.weight(&*autoencoder.likelihood, config)),
            adjustments: Adjustments::new(config.settings),
            unit: if B::PER_PIXEL {
                1.0 / config.form.values() as f64
            } else {
                1.0
            },
            regularisers: regularisers
                .map(|info| Weighted::new(info, &*autoencoder.likelihood, config))
                .collect(),
            autoencoder,
            bottleneck,
            optimisers,
            seed: config.seed,
        }
    }

    /// The loss terms and, on a device with autodiff, the gradients of their total. There are no
    /// gradients if a regulariser gave NaN on the host.
    fn evaluate(&self, step: &Step, device: &Device) -> (Losses, Option<Gradients>) {
        let (
            samples,
            Autoencoder {
                likelihood, isa, ..
            },
        ) = (step.samples(), &self.autoencoder);
        let count = step.runs.rows(&samples) as f64;
        let channel = self.autoencoder.edges.as_ref();
        let edges = channel.map(|channel| channel.find(&samples));
        let encoded = self
            .autoencoder
            .encode_with(&samples, edges.as_ref(), device);
        let code = self.bottleneck.forward(encoded, step);
        // The gradient at this added zero is the one that comes back through the decoder alone.
        let probe =
            (!self.regularisers.is_empty()).then(|| code.sample.zeros_like().require_grad());
        let z = probe
            .iter()
            .fold(code.sample.clone(), |z, probe| z + probe.clone());
        let decoded = self.autoencoder.network.decode(z);
        let (outputs, edge_outputs) = match channel.map(|channel| channel.split(&decoded)) {
            Some([colours, edges]) => (colours, Some(edges)),
            None => (decoded.clone(), None),
        };

        let mut found = likelihood.loss(*isa, &outputs, &samples, step.weight((SCALE, 0)));
        let reconstruction = found.loss / count;
        let mut added = Added::default();
        if !self.regularisers.is_empty() {
            likelihood.with_link_inputs(&outputs, &mut found.gradient, &mut |outputs, gradient| {
                let batch = self.regularisers_batch(step, &code, outputs);
                added = regularise(&self.regularisers, &batch, gradient);
            });
        }
        let mut total = reconstruction.clone() * step.weight((WEIGHT, 0)).lazy()
            + LazyScalar::of(&code.loss.total)
            + added.total;
        let mut terms = [
            vec![("reconstruction", reconstruction)],
            code.loss.terms(),
            added.terms,
        ]
        .concat();

        let mut gradient = found.gradient;
        if let (Some(channel), Some(outputs), Some(edges)) = (channel, edge_outputs, edges) {
            let found = Bernoulli.loss(*isa, &outputs, &edges, step.weight((SCALE, 1)));
            let loss = found.loss / count;
            total = total + loss.clone() * step.weight((WEIGHT, 1)).lazy();
            terms.insert(1, ("edges", loss));
            gradient = channel.join_gradients(gradient, found.gradient, samples.dims()[0]);
        }

        let others = code.adversary_loss.into_iter().chain(found.surrogate);
        let objective = others.fold(code.loss.total, |sum, other| sum + other);
        let objective = (added.gradients.into_iter()).fold(objective, |sum, [part, gradient]| {
            with_gradient(sum, part, &gradient)
        });
        let tracked = decoded.is_autodiff() && !added.has_failed;
        let gradients = tracked.then(|| gradient.add_to(objective, decoded).backward());
        let at_code = probe
            .zip(gradients.as_ref())
            .and_then(|(probe, all)| probe.grad(all));
        let at_code = at_code.map_or(0.0.into(), |gradient| {
            squared_norm(&gradient, step.runs).sqrt()
        });
        for own in added.gradient_norms {
            let against = if own.is_at_outputs {
                &found.gradient_norm
            } else {
                &at_code
            };
            // A decoder that ignores its input gives no gradient to compare with.
            let ratio = |own, against: f64| if against > 0.0 { own / against } else { 0.0 };
            terms.push((own.ratio, own.norm.combine(against.clone(), ratio)));
        }
        terms.push(("loss", total));
        (terms, gradients)
    }

    fn regularisers_batch<'a>(
        &self,
        step: &'a Step,
        code: &Code,
        outputs: &Tensor<2>,
    ) -> Batch<'a> {
        let autoencoder = &self.autoencoder;
        let tensors = Tensors {
            inputs: autoencoder.inputs(&step.samples()),
            mean: code.mean.clone(),
            log_variance: code.log_variance.clone(),
            sample: code.sample.clone(),
            outputs: outputs.clone(),
        };
        let labelled_mean = step.has(LABELLED_SAMPLES).then(|| {
            let encoded = autoencoder.encode(&step.matrix(LABELLED_SAMPLES), &code.mean.device());
            encoded.narrow(1, 0, step.matrix(TARGETS).dims()[1])
        });
        Batch::new(
            tensors,
            autoencoder.likelihood.link(),
            labelled_mean,
            step,
            autoencoder.isa,
        )
    }
}

impl<B: Bottleneck> Method for Autoencoding<B> {
    fn draw(
        &self,
        StepInfo {
            progress,
            lr,
            lr_decay,
        }: StepInfo,
        inputs: &mut Inputs,
    ) {
        inputs.stacks = self.autoencoder.network.stacks();
        let reconstruction = self.reconstruction_weight.at(progress);
        let weight = self.unit * reconstruction;
        let scale = (weight / inputs.batch() as f64) as f32;
        for (part, share) in [1.0, self.edge_weight].into_iter().enumerate() {
            inputs.weight((WEIGHT, part), weight * share);
            inputs.weight((SCALE, part), (scale * share as f32).into());
        }
        (self.bottleneck).draw(
            progress,
            self.seed,
            [inputs.batch(), self.autoencoder.latents],
            inputs,
        );
        for regulariser in &self.regularisers {
            regulariser.draw(progress, self.unit, reconstruction, inputs);
        }
        let adam = &self.optimisers;
        let own_lr = (adam.bottleneck_lr.as_ref()).map_or(lr, |lr| lr.at(progress) * lr_decay);
        adam.networks.draw((ADAM, 0), lr, progress, inputs);
        adam.bottleneck.draw((ADAM, 1), own_lr, progress, inputs);
    }

    fn step(&mut self, step: &Step) -> Losses {
        let (terms, mut gradients) = self.evaluate(step, &step.device().autodiff());
        // If a regulariser failed the weights stay as they are, so that the earlier steps can still
        // be saved.
        if let Some(gradients) = gradients.as_mut().map(std::slice::from_mut) {
            let (adam, isa) = (&self.optimisers, self.autoencoder.isa);
            (adam.networks).update((ADAM, 0), isa, &mut self.autoencoder, gradients, step);
            (adam.bottleneck).update((ADAM, 1), isa, &mut self.bottleneck, gradients, step);
        }
        terms
    }

    fn adjusts(&self, progress: Progress) -> bool {
        self.adjustments.is_due(progress)
    }

    fn adjust(&mut self, progress: Progress, loader: &Loader) {
        let model = &mut Probed {
            autoencoder: &mut self.autoencoder,
            loader,
            step: progress.step,
        };
        (self.adjustments).apply(model, loader.labelled_factors(), self.seed, progress);
    }

    fn loss(&self, step: &Step) -> Terms {
        // Only the regularisers' gradient ratios need autodiff.
        read(match self.regularisers.is_empty() {
            true => self.evaluate(step, &step.device()).0,
            false => self.evaluate(step, &step.device().autodiff()).0,
        })
    }

    fn encode(&self, samples: &Samples) -> Codes {
        let outputs = self.autoencoder.encode(&samples.tensor(&cpu()), &cpu());
        self.bottleneck.codes(outputs)
    }

    fn decode(&self, codes: ArrayView2<f32>) -> Array2<f32> {
        let z = self.bottleneck.quantise(from_array(codes, &cpu()));
        self.autoencoder.predict(z)
    }

    fn reconstruction(&self, samples: &Samples) -> Vec<f64> {
        let z = from_array(self.encode(samples).mean.view(), &cpu());
        self.autoencoder.sample_losses(z, samples)
    }

    fn is_quantised(&self) -> bool {
        B::IS_QUANTISED
    }

    fn export_encoder<'g>(&self, samples: Value<'g>) -> (Value<'g>, Option<Value<'g>>) {
        let outputs = self.autoencoder.export_encoder(samples);
        self.bottleneck
            .export_codes(outputs, self.autoencoder.latents)
    }

    fn export_decoder<'g>(&self, codes: Value<'g>) -> Value<'g> {
        (self.autoencoder).export_decoder(self.bottleneck.export_quantise(codes))
    }
}

/// An autoencoder, with the samples that it is measured on after one step.
struct Probed<'a> {
    autoencoder: &'a mut Autoencoder,
    loader: &'a Loader<'a>,
    step: u64,
}

impl Latents for Probed<'_> {
    fn means(&self) -> Array2<f32> {
        let means = |samples: Samples| {
            let outputs = self.autoencoder.encode(&samples.tensor(&cpu()), &cpu());
            outputs.narrow(1, 0, self.autoencoder.latents)
        };
        to_array(Tensor::cat(
            self.loader.probe(self.step).map(means).collect(),
            0,
        ))
    }

    fn code_layers(&mut self) -> CodeLayers<'_> {
        self.autoencoder.network.code_layers()
    }
}

#[cfg(test)]
mod tests;
