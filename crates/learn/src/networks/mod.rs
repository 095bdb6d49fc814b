//! The encoder and the decoder, sized from the data.

mod image;
mod penalty;
mod plan;
mod row;
mod stack;

use burn::prelude::*;
use unbraid_data::Form;
use unbraid_kernels::{Activation, DenseShape, Linear, Link};

use crate::methods::{Blueprint, Size};
use crate::ops::constant;
use crate::parameter::{Array, Parameter};
use crate::random::{Purpose, stream};
use crate::settings::{Key, Settings};
pub(crate) use image::{Margin, convolutions};
pub use plan::{Plan, PlannedLayer};
pub(crate) use stack::{Init, Stack, Style};

pub(crate) const LATENTS: Key =
    Key::integer("latents", Some(10), [1, 1024], "dimensions of the code");
pub(crate) const NETWORK: Key = Key::choice(
    "network",
    &["conv", "mlp"],
    "the encoder and decoder of images: convolutions, or dense layers alone",
);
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

pub(crate) const INIT: Key =
    Key::choice("init", &["glorot", "he"], "the weights' size at the start");
pub(crate) const LIKELIHOOD: Key = Key::choice(
    "likelihood",
    &["bernoulli", "squared_error", "gaussian"],
    "the reconstruction loss of images",
);
pub(crate) const SIGMA: Key = Key::number(
    "sigma",
    0.3,
    [1e-4, 1e4],
    "standard deviation of the gaussian likelihood",
)
.needing("likelihood", Some("gaussian"));

pub(crate) const SIGNAL: Key = Key::number(
    "signal",
    0.0,
    [0.0, 1e9],
    "scale the reconstruction loss so that all the images' variation is worth this much; 0 for its plain sum",
);

pub(crate) const LAYERS: Key = Key::integer(
    "layers",
    Some(2),
    [0, 16],
    "hidden layers on each side of the code, for a table or with network=mlp",
);
pub(crate) const COLUMN_WEIGHT: Key = Key::number(
    "column_weight",
    5.0,
    [1e-6, 1e6],
    "weight of a table's reconstruction; more keeps more latents active",
);

/// The settings that shape the networks, and say how their outputs are read.
pub(crate) const NETWORK_KEYS: &[Key] = &network_keys(INIT);

/// The same, with another default for the initial weights.
pub(crate) const fn network_keys(init: Key) -> [Key; 10] {
    [
        LATENTS,
        NETWORK,
        WIDTH,
        HIDDEN,
        LAYERS,
        init,
        LIKELIHOOD,
        SIGMA,
        SIGNAL,
        COLUMN_WEIGHT,
    ]
}

/// Those of a network's settings that it does not heed with such samples, each with the
/// setting under which it would, if there is one.
pub fn unheeded_keys(form: &Form, settings: &Settings) -> Vec<(Key, Option<&'static str>)> {
    match (form, is_dense(settings)) {
        (Form::Row(_), _) => [NETWORK, WIDTH, LIKELIHOOD, SIGMA, SIGNAL]
            .map(|key| (key, None))
            .into(),
        (_, true) => vec![(COLUMN_WEIGHT, None), (WIDTH, Some("network=conv"))],
        (_, false) => vec![(COLUMN_WEIGHT, None), (LAYERS, Some("network=mlp"))],
    }
}

pub(crate) fn init(settings: &Settings) -> Init {
    match settings.choice(INIT) {
        "he" => Init::He,
        _ => Init::Glorot,
    }
}

pub(crate) fn is_dense(settings: &Settings) -> bool {
    settings.text(NETWORK) == Some("mlp")
}

/// An encoder with `heads` outputs for each latent, and its mirror image.
pub(crate) struct Autoencoder {
    encoder: Stack,
    decoder: Stack,
    ends: Ends,
}

/// What lies between the samples and the networks.
enum Ends {
    Image(Margin),
    Row { flagged: Vec<usize> },
}

impl Autoencoder {
    pub(crate) fn new(blueprint: &Blueprint, heads: usize) -> Self {
        let [encoder, decoder] = layers(blueprint, heads);
        let rng = &mut stream(blueprint.seed, Purpose::Weights, 0);
        let style = Style {
            init: init(blueprint.settings),
            between: Activation::Relu,
            isa: blueprint.isa,
        };
        Self {
            encoder: Stack::new("encoder", &encoder, style, rng),
            decoder: Stack::new("decoder", &decoder, style, rng),
            ends: match &blueprint.form {
                Form::Image(image) if is_dense(blueprint.settings) => {
                    Ends::Image(Margin::none(*image))
                }
                Form::Image(image) => Ends::Image(Margin::new(*image)),
                Form::Row(schema) => Ends::Row {
                    flagged: row::flagged(schema),
                },
            },
        }
    }

    /// What [`Self::new`] would make, found without making it.
    pub(crate) fn size(blueprint: &Blueprint, heads: usize) -> Size {
        let lengths = layers(blueprint, heads)
            .concat()
            .into_iter()
            .map(Linear::lengths);
        Size {
            latents: blueprint.settings.count(LATENTS),
            parameters: lengths.clone().map(|[_, w, b, _]| w + b).sum(),
            training_parameters: 0,
            views: 1,
            per_sample: lengths.map(|[input, .., output]| input + output).sum(),
            per_pair: 0,
        }
    }

    /// What the encoder sees of `samples`, which has no gaps.
    pub(crate) fn inputs(&self, samples: &Tensor<2>) -> Tensor<2> {
        match &self.ends {
            Ends::Image(_) => samples.clone(),
            Ends::Row { flagged } => row::inputs(samples, flagged),
        }
    }

    /// `device` is that of the `samples`, and says if gradients are tracked.
    pub(crate) fn encode(&self, samples: &Tensor<2>, device: &Device) -> Tensor<2> {
        let inputs = constant(&self.inputs(samples), device);
        self.encoder.forward(match self.ends {
            Ends::Image(margin) => margin.pad(inputs),
            Ends::Row { .. } => inputs,
        })
    }

    /// An output for each value of a sample, which the likelihood reads.
    pub(crate) fn decode(&self, z: Tensor<2>) -> Tensor<2> {
        let outputs = self.decoder.forward(z);
        match self.ends {
            Ends::Image(margin) => margin.crop(outputs),
            Ends::Row { .. } => outputs,
        }
    }

    pub(crate) fn plan(&self, link: Link, codebook: Option<Array>) -> Plan {
        let (margin, flagged) = match &self.ends {
            Ends::Image(margin) => (margin.sides(), Vec::new()),
            Ends::Row { flagged } => (Default::default(), flagged.clone()),
        };
        Plan {
            encoder: self.encoder.plan(),
            decoder: self.decoder.plan(),
            margin,
            flagged,
            link,
            codebook,
            is_bounded: false,
        }
    }

    pub(crate) fn parameters(&self) -> impl Iterator<Item = &Parameter> {
        self.encoder.parameters().chain(self.decoder.parameters())
    }

    pub(crate) fn parameters_mut(&mut self) -> impl Iterator<Item = &mut Parameter> {
        let decoder = self.decoder.parameters_mut();
        self.encoder.parameters_mut().chain(decoder)
    }
}

/// The layers of the encoder and of the decoder, for a batch of one.
fn layers(Blueprint { form, settings, .. }: &Blueprint, heads: usize) -> [Vec<Linear>; 2] {
    match form {
        Form::Image(image) if is_dense(settings) => perceptrons(image.values(), 0, settings, heads),
        Form::Image(image) => image::layers(*image, settings, heads),
        Form::Row(schema) => {
            perceptrons(schema.values(), row::flagged(schema).len(), settings, heads)
        }
    }
}

/// Dense layers alone. The encoder takes `extra` inputs beside a sample's `values`.
fn perceptrons(values: usize, extra: usize, settings: &Settings, heads: usize) -> [Vec<Linear>; 2] {
    let hidden = vec![settings.count(HIDDEN); settings.count(LAYERS)];
    let through = |inputs, outputs| chain(&[&[inputs], &hidden[..], &[outputs]].concat());
    let latents = settings.count(LATENTS);
    [
        through(values + extra, heads * latents),
        through(latents, values),
    ]
}

/// Dense layers from each of the `widths` to the next.
pub(crate) fn chain(widths: &[usize]) -> Vec<Linear> {
    widths
        .windows(2)
        .map(|pair| dense(pair[0], pair[1]))
        .collect()
}

pub(crate) fn dense(inputs: usize, outputs: usize) -> Linear {
    Linear::Dense(DenseShape {
        batch: 1,
        inputs,
        outputs,
    })
}

#[cfg(test)]
mod tests;
