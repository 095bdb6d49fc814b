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
    AdamConfig, LazyScalar, Losses, Terms, cpu, from_array, module, read, to_array,
};
use crate::likelihoods::{Bernoulli, Likelihood, ReconstructionWeight};
use crate::loader::Loader;
use crate::method::{Method, Step};
use crate::model_config::ModelConfig;
use crate::networks::CodeLayers;
use crate::onnx::Value;
use crate::regularisers::{Added, Batch, RegulariserInfo, Tensors, Weighted, regularise};
use crate::samples::{Codes, Samples};

pub(super) struct Autoencoding<B> {
    autoencoder: Autoencoder,
    bottleneck: B,
    optimisers: Optimisers,
    reconstruction_weight: ReconstructionWeight,
    /// The weight of the edges' loss, relative to that of the colours.
    edge_weight: f64,
    adjustments: Adjustments,
    /// Whether the last step changed the weights.
    has_updated: bool,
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
        let autoencoder = Autoencoder::new(config, B::HEADS);
        let regularisers = RegulariserInfo::among(config.settings);
        optimisers.networks.clip_ratio = config.settings.positive_number(CLIP_RATIO);
        Self {
            reconstruction_weight: ReconstructionWeight::new(&*autoencoder.likelihood, config),
            edge_weight: (autoencoder.edges.as_ref())
                .map_or(0.0, |edges| edges.weight(&*autoencoder.likelihood, config)),
            adjustments: Adjustments::new(config.settings),
            has_updated: false,
            regularisers: regularisers
                .map(|info| Weighted::new(info, config))
                .collect(),
            autoencoder,
            bottleneck,
            optimisers,
            seed: config.seed,
        }
    }

    /// The loss terms and, on a device with autodiff, the gradients of their total. There are no
    /// gradients if a regulariser gave NaN.
    fn evaluate(&self, step: &Step, device: &Device) -> (Losses, Option<Gradients>) {
        let (
            [count, pixels],
            Autoencoder {
                likelihood, isa, ..
            },
        ) = (step.samples.dims(), &self.autoencoder);
        let channel = self.autoencoder.edges.as_ref();
        let edges = channel.map(|channel| channel.find(&step.samples));
        let encoded = self
            .autoencoder
            .encode_with(&step.samples, edges.as_ref(), device);
        let code = self.bottleneck.forward(encoded, step, self.seed);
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

        // Regularisers share this factor, so that a weight means the same with every method.
        let unit = if B::PER_PIXEL {
            1.0 / pixels as f64
        } else {
            1.0
        };
        let weight = unit * self.reconstruction_weight.at(step.progress);
        let scale = (weight / count as f64) as f32;
        let mut found = likelihood.loss(*isa, &outputs, &step.samples, scale);
        let reconstruction = found.loss / count as f64;
        let mut added = Added::default();
        if !self.regularisers.is_empty() {
            likelihood.with_link_inputs(&outputs, &mut found.gradient, &mut |outputs, gradient| {
                let batch = self.regularisers_batch(step, &code, outputs);
                added = regularise(&self.regularisers, &batch, step.progress, unit, gradient);
            });
        }
        let mut total =
            reconstruction.clone() * weight + LazyScalar::of(&code.loss.total) + added.total.into();
        let mut terms = [vec![("reconstruction", reconstruction)], code.loss.terms()].concat();
        terms.extend((added.terms.into_iter()).map(|(name, value)| (name, value.into())));

        let mut gradient = found.gradient;
        if let (Some(channel), Some(outputs), Some(edges)) = (channel, edge_outputs, edges) {
            let found = Bernoulli.loss(*isa, &outputs, &edges, scale * self.edge_weight as f32);
            let loss = found.loss / count as f64;
            total = total + loss.clone() * (weight * self.edge_weight);
            terms.insert(1, ("edges", loss));
            gradient = channel.join_gradients(gradient, found.gradient, count);
        }

        let others = code.adversary_loss.into_iter().chain(added.surrogates);
        let objective = others.fold(code.loss.total, |sum, other| sum + other);
        let tracked = decoded.is_autodiff() && !added.total.is_nan();
        let gradients = tracked.then(|| (objective + gradient.attach(decoded)).backward());
        let at_code = probe
            .zip(gradients.as_ref())
            .and_then(|(probe, all)| probe.grad(all));
        let at_code = at_code.map_or(0.0, |g| to_array(g).mapv(f64::from).pow2().sum().sqrt());
        for own in added.gradient_norms {
            let against = match own.is_at_outputs {
                true => found.gradient_norm.clone().read(),
                false => at_code,
            };
            // A decoder that ignores its input gives no gradient to compare with.
            let ratio = if against > 0.0 {
                own.norm / against
            } else {
                0.0
            };
            terms.push((own.ratio, ratio.into()));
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
            inputs: autoencoder.inputs(&step.samples),
            mean: code.mean.clone(),
            log_variance: code.log_variance.clone(),
            sample: code.sample.clone(),
            outputs: outputs.clone(),
        };
        let labelled = step.labelled.as_ref().map(|labelled| {
            let encoded = autoencoder.encode(&labelled.samples, &code.mean.device());
            (encoded.narrow(1, 0, autoencoder.latents), &labelled.targets)
        });
        let (link, isa) = (autoencoder.likelihood.link(), autoencoder.isa);
        Batch::new(tensors, link, labelled, self.seed, step.progress.step, isa)
    }
}

impl<B: Bottleneck> Method for Autoencoding<B> {
    fn step(&mut self, step: &Step) -> Losses {
        let (terms, mut gradients) = self.evaluate(step, &step.device().autodiff());
        // If a regulariser failed the weights stay as they are, so that the earlier steps can still
        // be saved.
        self.has_updated = gradients.is_some();
        if let Some(gradients) = &mut gradients {
            let (adam, isa, progress) = (&self.optimisers, self.autoencoder.isa, step.progress);
            let lr =
                (adam.bottleneck_lr.as_ref()).map_or(step.lr, |lr| lr.at(progress) * step.lr_decay);
            (adam.networks).update(isa, &mut self.autoencoder, gradients, step.lr, progress);
            (adam.bottleneck).update(isa, &mut self.bottleneck, gradients, lr, progress);
        }
        terms
    }

    fn adjust(&mut self, step: &Step, loader: &Loader) {
        let named = step
            .labelled
            .as_ref()
            .map_or(0, |labelled| labelled.targets.ncols());
        let progress = Progress {
            step: step.progress.step + 1,
            ..step.progress
        };
        let model = &mut Probed {
            autoencoder: &mut self.autoencoder,
            loader,
            step: progress.step,
        };
        if self.has_updated {
            self.adjustments.apply(model, named, self.seed, progress);
        }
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
        let means = |samples: Tensor<2>| {
            let outputs = self.autoencoder.encode(&samples, &samples.device());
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
