//! The settings that several networks read.

use unbraid_core::settings::Key;

/// The number of latents.
pub const LATENTS: Key = Key::integer("latents", Some(10), [1, 1024], "dimensions of the code");
pub(crate) const WIDTH: Key = Key::number(
    "width",
    1.0,
    [0.05, 16.0],
    "multiplier of the convolutions' channels",
);
pub(crate) const HIDDEN: Key = Key::integer(
    "hidden",
    Some(256),
    [1, 16_384],
    "units in each hidden dense layer",
);
pub(crate) const LAYERS: Key = Key::integer(
    "layers",
    Some(2),
    [0, 16],
    "hidden layers on each side of the code, for a table or with network=mlp; with network=resnet, blocks at each resolution",
);
pub(crate) const INIT: Key =
    Key::choice("init", &["glorot", "he"], "how the weights are initialised");
/// [`INIT`] with the other default.
pub(crate) const HE_INIT: Key = Key::choice(INIT.name, &["he", "glorot"], INIT.help);
pub(crate) const LEAK: Key = Key::number(
    "leak",
    0.0,
    [0.0, 0.9],
    "slope of the ReLUs below zero, which keeps units from dying",
);
