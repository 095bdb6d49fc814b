//! The encoders and decoders, sized from the data, and the layers that they are built from.

mod conv;
mod export;
mod gradient_penalty;
mod keys;
mod missing;
mod mlp;
mod network;
mod padding;
mod resnet;
mod semilinear;
mod stack;
mod stack_pair;

pub(crate) use conv::convolutions;
pub(crate) use export::{ExportedLayer, export_layers};
pub use keys::LATENTS;
pub(crate) use keys::{HE_INIT, HIDDEN, INIT, LAYERS, LEAK, WIDTH};
pub(crate) use missing::MissingValues;
pub(crate) use network::{CodeLayers, Network, NetworkInfo};
pub(crate) use padding::{Padding, axes};
pub(crate) use semilinear::INFO as SEMILINEAR;
pub use semilinear::{COMPONENTS, LinearMaps};
pub(crate) use stack::{LayerStyle, Stack, dense, dense_layers};
use unbraid_core::settings::{Key, Settings};
use unbraid_data::Form;

/// Every network for images. The first is the default, and the second is the flows' default.
pub(crate) const NETWORKS: &[NetworkInfo] = &[conv::INFO, mlp::INFO, resnet::INFO];

pub(crate) const NETWORK_NAMES: [&str; NETWORKS.len()] = {
    let (mut names, mut at) = ([""; _], 0);
    while at < NETWORKS.len() {
        names[at] = NETWORKS[at].name;
        at += 1;
    }
    names
};

pub(crate) const NETWORK: Key = Key::choice(
    "network",
    &NETWORK_NAMES,
    "the architecture of the encoder and decoder for images",
);

/// The network that the settings choose. A method without the setting, or with a convolutional
/// network of its own, gets the default one.
pub(crate) fn chosen_network(form: &Form, settings: &Settings) -> &'static NetworkInfo {
    if let Form::Row(_) = form {
        return &mlp::INFO;
    }
    let name = settings.text(NETWORK);
    let found = NETWORKS.iter().find(|info| Some(info.name) == name);
    found.unwrap_or(&NETWORKS[0])
}

/// The name of the network that the settings choose, if it cannot train in bf16.
pub fn network_without_bf16(settings: &Settings) -> Option<&str> {
    let lacks_it = |name: &&str| {
        NETWORKS
            .iter()
            .any(|info| info.name == *name && !info.has_bf16)
    };
    settings.text(NETWORK).filter(lacks_it)
}

#[cfg(test)]
mod tests;
