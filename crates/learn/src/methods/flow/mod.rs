//! Flow-factorized VAE (Song et al., 2023). Only a sequence's first frame is encoded. The gradient
//! of its transformation's potential then carries the code to each later frame.

mod classifier;
pub(crate) mod keys;
mod loss;
mod path;
mod potential;
mod transport;
mod using;

use burn::prelude::*;
use ndarray::{Array2, ArrayView2};
use unbraid_core::schedule::Schedule;
use unbraid_kernels::Isa;

use super::{Codes, Method, ModelConfig, Step, Terms};
use crate::adam::{Adam, Recipe};
use crate::flows::Flows;
use crate::losses::{Observation, Posterior};
use crate::networks::{Autoencoder, Plan};
use crate::ops::{cpu, from_array};
use crate::parameter::{Arrays, MismatchedArray, Parameter, snapshot};
use crate::random::{Purpose, stream};
use crate::reading::{Readings, read};
use crate::samples::Samples;
use classifier::Classifier;
use transport::{Design, Transport};

/// The mean and the log variance.
const HEADS: usize = 2;

struct FlowFactorized {
    networks: Networks,
    adam: Adam,
    design: Design,
    observation: Observation,
    hj_weight: Schedule,
    has_force: bool,
    balance: Schedule,
    seed: u64,
    isa: Isa,
}

struct Networks {
    autoencoder: Autoencoder,
    transports: Vec<Transport>,
    classifier: Option<Classifier>,
}

impl Networks {
    /// Each with whether the model's file holds it.
    fn parameters(&self) -> impl Iterator<Item = (&Parameter, bool)> {
        let transports = || self.transports.iter();
        let flows = transports().flat_map(|each| each.potential.0.iter().chain([&each.prior]));
        let classifier = (self.classifier.iter()).flat_map(|each| each.stack.parameters());
        let model = self.autoencoder.parameters().chain(classifier).chain(flows);
        let forces = transports().flat_map(|each| &each.force.0);
        (model.map(|each| (each, true))).chain(forces.map(|each| (each, false)))
    }

    /// In the same order.
    fn parameters_mut(&mut self) -> impl Iterator<Item = (&mut Parameter, bool)> {
        let (mut flows, mut forces) = (Vec::new(), Vec::new());
        for each in &mut self.transports {
            flows.extend(each.potential.0.iter_mut().chain([&mut each.prior]));
            forces.extend(&mut each.force.0);
        }
        let classifier = (self.classifier.iter_mut()).flat_map(|each| each.stack.parameters_mut());
        let model = (self.autoencoder.parameters_mut().chain(classifier)).chain(flows);
        (model.map(|each| (each, true))).chain(forces.into_iter().map(|each| (each, false)))
    }

    fn all(&self) -> impl Iterator<Item = &Parameter> {
        self.parameters().map(|(parameter, _)| parameter)
    }

    fn save(&self, in_model: bool) -> Arrays {
        let chosen = self.parameters().filter(|each| each.1 == in_model);
        snapshot(chosen.map(|(parameter, _)| parameter))
    }

    fn load(&mut self, arrays: &Arrays, in_model: bool) -> Result<(), MismatchedArray> {
        let mut chosen = self.parameters_mut().filter(|each| each.1 == in_model);
        chosen.try_for_each(|(parameter, _)| parameter.load(arrays))
    }
}

impl FlowFactorized {
    fn new(blueprint: &ModelConfig) -> Self {
        let &ModelConfig {
            settings,
            seed,
            isa,
            ..
        } = blueprint;
        let (design, flow_spec) = (keys::design(blueprint), blueprint.flow_spec());
        let (flows, rng) = (
            flow_spec.names.len(),
            &mut stream(seed, Purpose::Weights, 1),
        );
        let networks = Networks {
            autoencoder: Autoencoder::new(blueprint, HEADS),
            transports: (0..flows).map(|k| Transport::new(k, design, rng)).collect(),
            classifier: flow_spec.is_inferred.then(|| {
                Classifier::new(blueprint.form.values(), design.steps + 1, flows, isa, rng)
            }),
        };
        Self {
            adam: Adam::new(isa, Recipe::ADAM, networks.all()),
            networks,
            design,
            observation: Observation::new(blueprint),
            hj_weight: settings.schedule(keys::HJ_WEIGHT),
            has_force: settings.choice(keys::FORCE) == "learned",
            balance: settings.schedule(keys::BALANCE),
            seed,
            isa,
        }
    }
}

impl Method for FlowFactorized {
    fn place(&mut self, device: &Device) {
        (self.networks.parameters_mut()).for_each(|(parameter, _)| parameter.place(device));
    }

    fn step(&mut self, step: &Step) -> Readings {
        let (terms, objective) = self.evaluate(step, &step.device().autodiff());
        let parameters = (self.networks.parameters_mut()).map(|(parameter, _)| parameter);
        let gradients = &mut objective.backward();
        (self.adam).update(parameters, gradients, step.lr, step.progress);
        terms
    }

    fn loss(&self, step: &Step) -> Terms {
        read(self.evaluate(step, &step.device()).0)
    }

    fn encode(&self, samples: &Samples) -> Codes {
        let samples = &samples.tensor(&cpu());
        Posterior::new(self.networks.autoencoder.encode(samples, &cpu())).codes()
    }

    fn decode(&self, codes: ArrayView2<f32>) -> Array2<f32> {
        let outputs = (self.networks.autoencoder).decode(from_array(codes, &cpu()));
        self.observation.predict(outputs)
    }

    fn reconstruction(&self, samples: &Samples) -> Vec<f64> {
        let codes = from_array(self.encode(samples).mean.view(), &cpu());
        let outputs = self.networks.autoencoder.decode(codes);
        self.observation.losses(self.isa, &outputs, samples)
    }

    fn flows(&self) -> Option<&dyn Flows> {
        Some(self)
    }

    fn plan(&self) -> Plan {
        (self.networks.autoencoder).plan(self.observation.link(), None)
    }

    fn weights(&self) -> Arrays {
        self.networks.save(true)
    }

    fn load_weights(&mut self, arrays: &Arrays) -> Result<(), MismatchedArray> {
        self.networks.load(arrays, true)
    }

    fn state(&self) -> Arrays {
        let mut state = self.networks.save(false);
        state.extend(self.adam.save(self.networks.all()));
        state
    }

    fn load_state(&mut self, arrays: &Arrays) -> Result<(), MismatchedArray> {
        self.networks.load(arrays, false)?;
        self.adam.load(self.networks.all(), arrays)
    }
}

#[cfg(test)]
mod tests;
