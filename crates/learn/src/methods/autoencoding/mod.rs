//! What all autoencoders share: the networks, the likelihood and the regularisers. They differ in
//! their bottleneck.

mod regularise;

use burn::prelude::*;
use burn::tensor::Gradients;
use ndarray::{Array2, ArrayView2};
use unbraid_kernels::Isa;

use super::bottleneck::Bottleneck;
use super::{Codes, Method, ModelConfig, Step, Terms};
use crate::adam::Adam;
use crate::losses::Observation;
use crate::networks::{Autoencoder, CLIP_RATIO, Plan};
use crate::ops::{cpu, from_array, to_array};
use crate::parameter::{Arrays, MismatchedArray, Parameter, snapshot};
use crate::reading::{Reading, Readings, read};
use crate::regularisers::custom::{CUSTOM, Custom, CustomTerm};
use crate::regularisers::{Place, RegulariserInfo, Weighted};
use crate::samples::Samples;

pub(super) struct Autoencoding<B> {
    network: Autoencoder,
    adam: Adam,
    bottleneck: B,
    /// For the bottleneck's own parameters.
    own_adam: Adam,
    observation: Observation,
    reconstruction_weight: f64,
    regularisers: Vec<Weighted>,
    seed: u64,
    isa: Isa,
}

impl<B: Bottleneck> Autoencoding<B> {
    pub(super) fn build(blueprint: &ModelConfig, bottleneck: B) -> Box<dyn Method> {
        let (network, isa) = (Autoencoder::new(blueprint, B::HEADS), blueprint.isa);
        let regularisers = RegulariserInfo::among(blueprint.settings);
        let [mut recipe, own_recipe] = bottleneck.recipes();
        let settings = blueprint.settings;
        recipe.clip_ratio = (settings.is_changed(CLIP_RATIO)).then(|| settings.number(CLIP_RATIO));
        let observation = Observation::new(blueprint);
        Box::new(Self {
            adam: Adam::new(isa, recipe, network.parameters()),
            own_adam: Adam::new(isa, own_recipe, bottleneck.parameters()),
            network,
            bottleneck,
            reconstruction_weight: observation.weight(blueprint),
            observation,
            regularisers: regularisers
                .map(|info| info.weighted(blueprint.settings))
                .collect(),
            seed: blueprint.seed,
            isa,
        })
    }

    /// The loss terms and, on a device with autodiff, the gradients of their total. There are none
    /// if a regulariser failed.
    fn evaluate(&self, step: &Step, device: &Device) -> (Readings, Option<Gradients>) {
        let [count, pixels] = step.samples.dims();
        let encoded = self.network.encode(&step.samples, device);
        let code = self.bottleneck.pass(encoded, step, self.seed);
        // Adding zero reveals the gradient that comes back through the decoder alone.
        let probe =
            (!self.regularisers.is_empty()).then(|| code.sample.zeros_like().require_grad());
        let z = probe
            .iter()
            .fold(code.sample.clone(), |z, probe| z + probe.clone());
        let outputs = self.network.decode(z);

        // Regularisers share this factor, so that a weight means the same with every method.
        let unit = if B::PER_PIXEL {
            1.0 / pixels as f64
        } else {
            1.0
        };
        let weight = unit * self.reconstruction_weight;
        let scale = (weight / count as f64) as f32;
        let mut fit = (self.observation).fit(self.isa, &outputs, &step.samples, scale);
        let reconstruction = fit.loss / count as f64;
        let added = self.regularise(step, &code, &outputs, &mut fit.gradient, unit);
        let total =
            reconstruction.clone() * weight + Reading::of(&code.loss.total) + added.total.into();
        let mut terms = [vec![("reconstruction", reconstruction)], code.loss.terms()].concat();
        terms.extend((added.terms.into_iter()).map(|(name, value)| (name, value.into())));

        let others = code.side_loss.into_iter().chain(added.objectives);
        let objective = others.fold(code.loss.total, |sum, other| sum + other);
        let tracked = outputs.is_autodiff() && !added.total.is_nan();
        let gradients = tracked.then(|| (objective + fit.gradient.attach(outputs)).backward());
        let at_code = probe
            .zip(gradients.as_ref())
            .and_then(|(probe, all)| probe.grad(all));
        let at_code = at_code.map_or(0.0, |g| to_array(g).mapv(f64::from).pow2().sum().sqrt());
        terms.extend(added.pulls.into_iter().map(|(name, place, norm)| {
            let against = if place == Place::Decoded {
                fit.gradient_norm.clone().read()
            } else {
                at_code
            };
            // A decoder that ignores its input gives nothing to compare with.
            let ratio = if against > 0.0 { norm / against } else { 0.0 };
            (name, ratio.into())
        }));
        terms.push(("loss", total));
        (terms, gradients)
    }

    fn outputs(&self, codes: ArrayView2<f32>) -> Tensor<2> {
        let codes = self.bottleneck.admit(from_array(codes, &cpu()));
        self.network.decode(codes)
    }

    /// What the model's file holds, or else what only the checkpoint does.
    fn parameters(&self, in_model: bool) -> impl Iterator<Item = &Parameter> {
        let own = self
            .bottleneck
            .parameters()
            .filter(move |_| in_model == B::IN_MODEL);
        self.network.arrays().filter(move |_| in_model).chain(own)
    }

    fn load(&mut self, arrays: &Arrays, in_model: bool) -> Result<(), MismatchedArray> {
        let own = self
            .bottleneck
            .parameters_mut()
            .filter(|_| in_model == B::IN_MODEL);
        let mut all = self.network.arrays_mut().filter(|_| in_model).chain(own);
        all.try_for_each(|parameter| parameter.load(arrays))
    }
}

impl<B: Bottleneck> Method for Autoencoding<B> {
    fn place(&mut self, device: &Device) {
        let all = (self.network.arrays_mut()).chain(self.bottleneck.parameters_mut());
        all.for_each(|parameter| parameter.place(device));
    }

    fn step(&mut self, step: &Step) -> Readings {
        let (terms, mut gradients) = self.evaluate(step, &step.device().autodiff());
        // The weights stay as they are, so that the steps before this one can still be saved.
        let Some(gradients) = &mut gradients else {
            return terms;
        };
        let own_lr = self.bottleneck.lr(step);
        self.adam.update(
            self.network.parameters_mut(),
            gradients,
            step.lr,
            step.progress,
        );
        self.own_adam.update(
            self.bottleneck.parameters_mut(),
            gradients,
            own_lr,
            step.progress,
        );
        terms
    }

    fn loss(&self, step: &Step) -> Terms {
        // Only the regularisers' ratios need gradients.
        read(match self.regularisers.is_empty() {
            true => self.evaluate(step, &step.device()).0,
            false => self.evaluate(step, &step.device().autodiff()).0,
        })
    }

    fn supply(&mut self, term: CustomTerm) {
        let mut all = self.regularisers.iter_mut();
        if let Some(custom) = all.find(|each| each.info.name == CUSTOM.name) {
            custom.regulariser = Box::new(Custom(term));
        }
    }

    fn encode(&self, samples: &Samples) -> Codes {
        self.bottleneck
            .codes(self.network.encode(&samples.tensor(&cpu()), &cpu()))
    }

    fn decode(&self, codes: ArrayView2<f32>) -> Array2<f32> {
        self.observation.predict(self.outputs(codes))
    }

    fn reconstruction(&self, samples: &Samples) -> Vec<f64> {
        let outputs = self.outputs(self.encode(samples).mean.view());
        self.observation.losses(self.isa, &outputs, samples)
    }

    fn plan(&self) -> Plan {
        let codebook = self.bottleneck.codebook().map(Parameter::to_array);
        self.network.plan(self.observation.link(), codebook)
    }

    fn weights(&self) -> Arrays {
        snapshot(self.parameters(true))
    }

    fn load_weights(&mut self, arrays: &Arrays) -> Result<(), MismatchedArray> {
        self.load(arrays, true)
    }

    fn state(&self) -> Arrays {
        let mut state = snapshot(self.parameters(false));
        state.extend(self.adam.save(self.network.parameters()));
        state.extend(self.own_adam.save(self.bottleneck.parameters()));
        state
    }

    fn load_state(&mut self, arrays: &Arrays) -> Result<(), MismatchedArray> {
        self.load(arrays, false)?;
        self.adam.load(self.network.parameters(), arrays)?;
        self.own_adam.load(self.bottleneck.parameters(), arrays)
    }
}

#[cfg(test)]
mod tests;
