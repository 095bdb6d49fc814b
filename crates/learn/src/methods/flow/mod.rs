//! Flow-factorized VAE (Song et al., 2023). Only a sequence's first frame is encoded. The gradient
//! of its transformation's potential then carries the code to each later frame.

mod classifier;
mod keys;
mod loss;
mod model;
mod path;
mod potential;
mod trained;
mod weights;

use ndarray::{Array2, ArrayView2};
use unbraid_core::settings::Key;

use super::info::{DataKind, Family, MethodInfo};
use crate::autoencoder::Autoencoder;
use crate::engine::{AdamConfig, Branches, Inputs, Losses, Step, Terms, cpu, from_array, read};
use crate::flows::Flows;
use crate::learner::StepInfo;
use crate::likelihoods::LIKELIHOOD;
use crate::loader::SequenceSpec;
use crate::losses::Posterior;
use crate::method::Method;
use crate::model_config::{ModelConfig, ModelSize};
use crate::networks::{
    HE_INIT, HIDDEN, LATENTS, LAYERS, NETWORK, NETWORK_NAMES, WIDTH, dense_layers,
};
use crate::onnx::Value;
use crate::samples::{Codes, Samples};
use crate::trainer::Trainer;
use classifier::Classifier;
use keys::{
    BALANCE, FOLD_WEIGHT, FORCE, HJ_WEIGHT, LABELLED, OBJECTIVE, POTENTIAL_WIDTH, SIGNAL,
    UNLABELLED,
};
use model::{FlowFactorized, HEADS, flow_shape, flow_spec};
use weights::{FlowShape, Objective};

/// The names of the networks, with `mlp` first so that it is the default.
const MLP_FIRST: [&str; NETWORK_NAMES.len()] = {
    let mut names = NETWORK_NAMES;
    names.swap(0, 1);
    names
};

pub(super) const INFO: MethodInfo = MethodInfo {
    family: Family::Flows,
    data: DataKind::Sequences,
    model_keys: &[
        Key::integer("latents", Some(16), [1, 1024], LATENTS.help),
        Key::choice("network", &MLP_FIRST, NETWORK.help),
        WIDTH,
        HIDDEN,
        LAYERS,
        HE_INIT,
        LIKELIHOOD,
        SIGNAL,
        OBJECTIVE,
        POTENTIAL_WIDTH,
    ],
    loss_keys: &[LABELLED, UNLABELLED, HJ_WEIGHT, FOLD_WEIGHT, FORCE, BALANCE],
    trainer_defaults: &[
        Key::integer("batch_size", Some(32), [1, 8192], "sequences in a step"),
        Key::rate("lr", 3e-3, Trainer::LR.help),
    ],
    where_not_stored: &[(SIGNAL.name, "0"), (FOLD_WEIGHT.name, "0")],
    variant_key: Some(OBJECTIVE),
    takes_regularisers: false,
    batches: |settings, spec| {
        spec.sequences = Some(SequenceSpec {
            labelled_share: settings.number(LABELLED),
            drops_unlabelled: settings.choice(UNLABELLED) == "drop",
            // The authors' code shows one transformation in each batch.
            is_one_transformation: settings.choice(OBJECTIVE) == "reference",
        });
    },
    ..MethodInfo::new(
        "flow-factorized",
        "learns each transformation of a sequence as a latent flow (Song et al., 2023)",
        size,
        |config| Box::new(FlowFactorized::new(config)),
    )
};

fn size(config: &ModelConfig) -> ModelSize {
    /// Roughly how many tensors of each size a step keeps, counting their gradients.
    const COPIES: usize = 8;
    let (shape, flow_spec) = (flow_shape(config), flow_spec(config));
    let (flows, frames) = (flow_spec.names.len(), shape.steps + 1);
    let mut size = Autoencoder::size(config, HEADS);
    size.views = frames;
    size.parameters += flows * (shape.network_parameters() + shape.prior().0);
    size.training_parameters += flows * shape.network_parameters();
    if flow_spec.is_inferred {
        let widths = Classifier::widths(config.form.values(), frames, flows);
        size.parameters += ModelSize::of_layers(0, &dense_layers(&widths)).parameters;
    }
    if shape.objective == Objective::Exact {
        let FlowShape { latents, width, .. } = shape;
        let followed = if flow_spec.is_inferred { flows } else { 1 };
        size.per_sample += COPIES * followed * latents * (width + latents);
        size.training_parameters += flows * width * latents * (width + latents) / 2;
    }
    size
}

impl Method for FlowFactorized {
    fn draw(&self, info: StepInfo, inputs: &mut Inputs) {
        self.draw_inputs(info.progress, inputs);
        AdamConfig::DEFAULT.draw("adam", info.lr, info.progress, inputs);
    }

    fn step(&mut self, step: &Step) -> Losses {
        let branches = Branches::new();
        let (terms, objective) = self.evaluate(step, &step.device().autodiff(), &branches);
        let (isa, gradients) = (self.autoencoder.isa, &mut branches.backward(objective));
        AdamConfig::DEFAULT.update("adam", isa, self, gradients, step);
        terms
    }

    fn loss(&self, step: &Step) -> Terms {
        read(self.evaluate(step, &step.device(), &Branches::new()).0)
    }

    fn encode(&self, samples: &Samples) -> Codes {
        Posterior::new(self.autoencoder.encode(&samples.tensor(&cpu()), &cpu())).codes()
    }

    fn decode(&self, codes: ArrayView2<f32>) -> Array2<f32> {
        self.autoencoder.predict(from_array(codes, &cpu()))
    }

    fn reconstruction(&self, samples: &Samples) -> Vec<f64> {
        let z = from_array(self.encode(samples).mean.view(), &cpu());
        self.autoencoder.sample_losses(z, samples)
    }

    fn flows(&self) -> Option<&dyn Flows> {
        Some(self)
    }

    fn export_encoder<'g>(&self, samples: Value<'g>) -> (Value<'g>, Option<Value<'g>>) {
        Posterior::export(self.autoencoder.export_encoder(samples), self.shape.latents)
    }

    fn export_decoder<'g>(&self, codes: Value<'g>) -> Value<'g> {
        self.autoencoder.export_decoder(codes)
    }
}

#[cfg(test)]
mod tests;
