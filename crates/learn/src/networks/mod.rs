//! The encoder and the decoder, sized from the data.

mod image;
mod penalty;
mod plan;
mod row;
mod stack;

use burn::prelude::*;
use unbraid_core::settings::{Key, Settings};
use unbraid_data::{Form, ImageShape};
use unbraid_kernels::{Activation, Buffer, DenseShape, Linear, Link};

use crate::methods::{ModelConfig, ModelSize};
use crate::ops::constant;
use crate::parameter::{Array, Parameter};
use crate::random::{Purpose, stream};
use crate::statistics::mean;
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
const LEAK: Key = Key::number(
    "leak",
    0.0,
    [0.0, 0.9],
    "slope of the ReLUs below zero, which keeps units from dying",
);
const PIXELS: Key = Key::choice(
    "pixels",
    &["raw", "centred"],
    "what the encoder sees: the image, or its difference from the mean image",
);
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

pub(crate) const WEIGH_AS: Key = Key::integer(
    "weigh_as",
    Some(0),
    [0, 4096],
    "weigh the reconstruction as if images were N×N, so that weights suit any size; 0 for its plain sum",
);
pub(crate) const MIN_SIGNAL: Key = Key::number(
    "min_signal",
    0.0,
    [0.0, 1e9],
    "weigh it more on faint images and narrow tables, so that the mean sample loses this much beyond a perfect copy",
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

pub(crate) const CLIP_RATIO: Key = Key::number(
    "clip_ratio",
    0.0,
    [0.0, 1e6],
    "limit each array's gradient to this many times its recent norm, such as 2; 0 is no limit",
);

/// The settings that shape the networks, and say how their outputs are read.
pub(crate) const NETWORK_KEYS: &[Key] = &network_keys(INIT);

/// The same, with another default for the initial weights.
pub(crate) const fn network_keys(init: Key) -> [Key; 14] {
    [
        LATENTS,
        NETWORK,
        WIDTH,
        HIDDEN,
        LAYERS,
        init,
        LEAK,
        PIXELS,
        LIKELIHOOD,
        SIGMA,
        WEIGH_AS,
        MIN_SIGNAL,
        COLUMN_WEIGHT,
        CLIP_RATIO,
    ]
}

/// Those of a network's settings that it does not heed with such samples, each with the
/// setting under which it would, if there is one.
pub fn unused_keys(form: &Form, settings: &Settings) -> Vec<(Key, Option<&'static str>)> {
    match (form, is_dense(settings)) {
        (Form::Row(_), _) => [NETWORK, WIDTH, PIXELS, LIKELIHOOD, SIGMA, WEIGH_AS]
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

fn activation(settings: &Settings) -> Activation {
    match settings.is_changed(LEAK) {
        true => Activation::LeakyRelu(settings.number(LEAK) as f32),
        false => Activation::Relu,
    }
}

/// The shape of the images, if they are to be centred.
fn centred(ModelConfig { form, settings, .. }: &ModelConfig) -> Option<ImageShape> {
    form.image().filter(|_| settings.is_changed(PIXELS))
}

pub(crate) fn is_dense(settings: &Settings) -> bool {
    settings.text(NETWORK) == Some("mlp")
}

/// An encoder with `heads` outputs for each latent, and its mirror image.
pub(crate) struct Autoencoder {
    encoder: Stack,
    decoder: Stack,
    ends: Ends,
    /// The mean image, which is stored with the weights but not trained.
    centre: Option<Parameter>,
}

/// What lies between the samples and the networks.
enum Ends {
    Image(Margin),
    Row { flagged: Vec<usize> },
}

impl Autoencoder {
    pub(crate) fn new(blueprint: &ModelConfig, heads: usize) -> Self {
        let [encoder, decoder] = layers(blueprint, heads);
        let rng = &mut stream(blueprint.seed, Purpose::Weights, 0);
        let style = Style {
            init: init(blueprint.settings),
            between: activation(blueprint.settings),
            isa: blueprint.isa,
        };
        let centre = |image: ImageShape| {
            let mut values = Buffer::zeros(image.values());
            if let Some(data) = blueprint.data {
                let pairs = values.iter_mut().zip(mean(data, |x| x));
                pairs.for_each(|(to, from)| *to = from as f32);
            }
            let shape = vec![image.height, image.width, image.channels];
            Parameter::new("encoder.centre".into(), shape, values)
        };
        Self {
            centre: centred(blueprint).map(centre),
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
    pub(crate) fn size(blueprint: &ModelConfig, heads: usize) -> ModelSize {
        let lengths = layers(blueprint, heads)
            .concat()
            .into_iter()
            .map(Linear::lengths);
        let centre = centred(blueprint).map_or(0, |image| image.values());
        ModelSize {
            latents: blueprint.settings.count(LATENTS),
            parameters: centre + lengths.clone().map(|[_, w, b, _]| w + b).sum::<usize>(),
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
        let less = |x, centre: &Parameter| x - centre.tensor(false).unsqueeze();
        let inputs = constant(&self.centre.iter().fold(self.inputs(samples), less), device);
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
            centre: self.centre.as_ref().map(Parameter::to_array),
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

    /// The parameters, and what is not trained.
    pub(crate) fn arrays(&self) -> impl Iterator<Item = &Parameter> {
        self.parameters().chain(&self.centre)
    }

    pub(crate) fn arrays_mut(&mut self) -> impl Iterator<Item = &mut Parameter> {
        let rest = self.decoder.parameters_mut().chain(&mut self.centre);
        self.encoder.parameters_mut().chain(rest)
    }
}

/// The layers of the encoder and of the decoder, for a batch of one.
fn layers(ModelConfig { form, settings, .. }: &ModelConfig, heads: usize) -> [Vec<Linear>; 2] {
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
