//! The method's settings and size.

use unbraid_core::settings::Key;

use super::classifier::Classifier;
use super::transport::{Design, Objective};
use super::{FlowFactorized, HEADS};
use crate::loader::sequences::{LABELLED, UNLABELLED};
use crate::methods::{Family, MethodInfo, ModelConfig, ModelSize};
use crate::networks::{self, Autoencoder};
use crate::trainer::Trainer;

pub(crate) const OBJECTIVE: Key = Key::choice(
    "objective",
    &["exact", "reference"],
    "a proper bound, or the loss of the authors' code",
);
const POTENTIAL_WIDTH: Key = Key::integer(
    "potential_width",
    Some(32),
    [4, 1024],
    "units in each layer of a potential and a force; an odd number is rounded up",
);
pub(super) const HJ_WEIGHT: Key =
    Key::weight("hj_weight", 1.0, "weight of the Hamilton-Jacobi loss");
pub(super) const FORCE: Key = Key::choice(
    "force",
    &["learned", "none"],
    "the external force in that loss",
);
pub(super) const BALANCE: Key = Key::weight(
    "balance",
    30.0,
    "without labels, weight of the term that keeps all flows in use",
);

pub(in crate::methods) const INFO: MethodInfo = MethodInfo {
    name: "flow-factorized",
    summary: "learns each transformation of a sequence as a latent flow (Song et al., 2023)",
    family: Family::Flows {
        defaults: &[
            Key::integer("batch_size", Some(32), [1, 8192], "sequences in a step"),
            Key::rate("lr", 3e-3, Trainer::LR.help),
        ],
    },
    network_keys: &[
        Key::integer("latents", Some(16), [1, 1024], networks::LATENTS.help),
        Key::choice("network", &["mlp", "conv"], networks::NETWORK.help),
        networks::WIDTH,
        networks::HIDDEN,
        networks::LAYERS,
        Key::choice("init", &["he", "glorot"], networks::INIT.help),
        networks::LIKELIHOOD,
        networks::SIGMA,
        OBJECTIVE,
        POTENTIAL_WIDTH,
    ],
    loss_keys: &[LABELLED, UNLABELLED, HJ_WEIGHT, FORCE, BALANCE],
    min_batch: 1,
    size,
    build: |blueprint| Box::new(FlowFactorized::new(blueprint)),
};

pub(super) fn design(blueprint: &ModelConfig) -> Design {
    let settings = blueprint.settings;
    Design {
        objective: match settings.choice(OBJECTIVE) {
            "exact" => Objective::Exact,
            _ => Objective::Reference,
        },
        latents: settings.count(networks::LATENTS),
        width: settings.count(POTENTIAL_WIDTH).next_multiple_of(2),
        steps: blueprint.flow_spec().steps,
    }
}

fn size(blueprint: &ModelConfig) -> ModelSize {
    /// Tensors of each size that a step keeps, with their gradients.
    const COPIES: usize = 8;
    let (design, flow_spec) = (design(blueprint), blueprint.flow_spec());
    let (flows, frames) = (flow_spec.names.len(), design.steps + 1);
    let mut size = Autoencoder::size(blueprint, HEADS);
    size.views = frames;
    size.parameters += flows * (design.network_parameters() + design.prior().0);
    size.training_parameters += flows * design.network_parameters();
    if flow_spec.is_inferred {
        for layer in Classifier::layers(blueprint.form.values(), frames, flows) {
            let [_, weights, biases, _] = layer.lengths();
            size.parameters += weights + biases;
        }
    }
    if design.objective == Objective::Exact {
        let Design { latents, width, .. } = design;
        let followed = if flow_spec.is_inferred { flows } else { 1 };
        size.per_sample += COPIES * followed * latents * (width + latents);
        size.training_parameters += flows * width * latents * (width + latents) / 2;
    }
    size
}
