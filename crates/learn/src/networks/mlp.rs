//! An encoder and a decoder of dense layers alone. Tables always get this network.

use unbraid_kernels::Linear;

use super::keys::{HIDDEN, LATENTS, LAYERS};
use super::missing::MissingValues;
use super::network::NetworkInfo;
use super::padding::Padding;
use super::stack::dense_layers;
use super::stack_pair::StackPair;
use crate::model_config::ModelConfig;

pub(crate) const INFO: NetworkInfo = NetworkInfo {
    name: "mlp",
    shared_keys: &[LAYERS],
    own_keys: &[],
    has_bf16: true,
    size: |config, outputs| StackPair::size(config, layers(config, outputs)),
    build: |config, outputs, rng| {
        StackPair::build(config, layers(config, outputs), Padding::NONE, rng)
    },
};

/// The layers of the encoder and of the decoder, for a batch of one.
fn layers(ModelConfig { form, settings, .. }: &ModelConfig, outputs: usize) -> [Vec<Linear>; 2] {
    let hidden = vec![settings.count(HIDDEN); settings.count(LAYERS)];
    let through = |inputs, outputs| dense_layers(&[&[inputs], &hidden[..], &[outputs]].concat());
    let flags = MissingValues::of(form).map_or(0, |missing| missing.flags());
    [
        through(form.values() + flags, outputs),
        through(settings.count(LATENTS), form.values()),
    ]
}
