//! A network together with its likelihood and the preparation of its inputs.

use burn::prelude::*;
use ndarray::Array2;
use unbraid_core::settings::{Key, Settings};
use unbraid_data::{Form, ImageShape};
use unbraid_kernels::Isa;

use crate::engine::{Parameter, constant, module, to_array};
use crate::likelihoods::{
    COLUMN_WEIGHT, LIKELIHOOD, LIKELIHOODS, Likelihood, MIN_SIGNAL, WEIGH_AS, chosen_likelihood,
};
use crate::model_config::{ModelConfig, ModelSize};
use crate::networks::{
    HIDDEN, LATENTS, LAYERS, LEAK, MissingValues, NETWORK, NETWORKS, Network, NetworkInfo, WIDTH,
    axes, chosen_network,
};
use crate::onnx::Value;
use crate::random::{Purpose, stream};
use crate::samples::Samples;
use crate::statistics::mean;

const PIXELS: Key = Key::choice(
    "pixels",
    &["raw", "centred"],
    "what the encoder sees: the image, or its difference from the mean image",
);
pub(crate) const CLIP_RATIO: Key = Key::number(
    "clip_ratio",
    0.0,
    [0.0, 1e6],
    "limit each array's gradient to this many times its recent norm, such as 2; 0 is no limit",
)
.adjustable_on_resume();

/// The settings of an autoencoder's network and likelihood. `init` is `INIT` or `HE_INIT`.
pub(crate) const fn autoencoder_keys(init: Key) -> [Key; 13] {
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
        WEIGH_AS,
        MIN_SIGNAL,
        COLUMN_WEIGHT,
        CLIP_RATIO,
    ]
}

/// The own settings of the networks or likelihoods that `key` chooses among. Empty for other keys.
pub(crate) fn keys_of_choices(key: Key) -> Vec<Key> {
    let is_offered = |name| key.accept(&toml::Value::from(name)).is_ok();
    let networks = NETWORKS
        .iter()
        .map(|info| (NETWORK, info.name, info.own_keys));
    let likelihoods = LIKELIHOODS
        .iter()
        .map(|info| (LIKELIHOOD, info.name, info.keys));
    (networks.chain(likelihoods))
        .filter(|&(chooser, name, _)| chooser.name == key.name && is_offered(name))
        .flat_map(|(chooser, name, keys)| {
            keys.iter()
                .map(move |own| own.needing(chooser.name, Some(name)))
        })
        .collect()
}

/// The settings that have no effect on a model of such samples. Each comes with the setting that
/// would give it an effect, if there is one.
pub fn unused_keys(form: &Form, settings: &Settings) -> Vec<(Key, Option<String>)> {
    let chosen = chosen_network(form, settings);
    let reads = |network: &NetworkInfo, key: Key| {
        network.shared_keys.iter().any(|own| own.name == key.name)
    };
    let remedy = |key| {
        let readers = NETWORKS.iter().filter(|network| reads(network, key));
        Vec::from_iter(readers.map(|network| format!("network={}", network.name))).join(" or ")
    };
    let for_other_data = match form {
        Form::Image(_) => vec![COLUMN_WEIGHT],
        Form::Row(_) => vec![NETWORK, PIXELS, LIKELIHOOD, WEIGH_AS],
    };
    let for_other_networks = (NETWORKS.iter().flat_map(|network| network.shared_keys))
        .filter(|&&key| !reads(chosen, key))
        .map(|&key| (key, form.image().map(|_| remedy(key))));
    let for_other_data = for_other_data.into_iter().map(|key| (key, None));
    for_other_data.chain(for_other_networks).collect()
}

/// The parts that the VAEs, QLAE and the flow-factorized VAE share.
pub(crate) struct Autoencoder {
    network: Box<dyn Network>,
    pub likelihood: Box<dyn Likelihood>,
    pub latents: usize,
    /// The mean image, if it is subtracted from the encoder's input.
    centre: Option<Parameter>,
    /// For a table, how its missing values are filled.
    missing: Option<MissingValues>,
    pub isa: Isa,
}

module!(Autoencoder { network, centre });

impl Autoencoder {
    /// An untrained autoencoder whose encoder has `heads` outputs for each latent.
    pub fn new(config: &ModelConfig, heads: usize) -> Self {
        let ModelConfig { form, settings, .. } = config;
        let (latents, rng) = (
            settings.count(LATENTS),
            &mut stream(config.seed, Purpose::Weights, 0),
        );
        let centre = |image: ImageShape| {
            let zeros = || vec![0.0; image.values()];
            let values = config.data.map_or_else(zeros, |data| mean(data, |x| x));
            let values = values.into_iter().map(|x| x as f32);
            Parameter::new("encoder.centre".into(), axes(image).into(), values).fixed()
        };
        Self {
            network: (chosen_network(form, settings).build)(config, heads * latents, rng),
            likelihood: chosen_likelihood(form, settings),
            latents,
            centre: centred_image(config).map(centre),
            missing: MissingValues::of(form),
            isa: config.isa,
        }
    }

    /// The size of what [`Self::new`] would make, found without allocating it.
    pub fn size(config: &ModelConfig, heads: usize) -> ModelSize {
        let outputs = heads * config.settings.count(LATENTS);
        let mut size = (chosen_network(&config.form, config.settings).size)(config, outputs);
        size.parameters += centred_image(config).map_or(0, |image| image.values());
        size
    }

    /// The `samples` with any missing values filled in.
    pub fn inputs(&self, samples: &Tensor<2>) -> Tensor<2> {
        match &self.missing {
            Some(missing) => missing.fill(samples),
            None => samples.clone(),
        }
    }

    /// The encoder's outputs. `device` is that of the `samples`, with autodiff to track gradients.
    pub fn encode(&self, samples: &Tensor<2>, device: &Device) -> Tensor<2> {
        let mut inputs = self.inputs(samples);
        if let Some(centre) = &self.centre {
            inputs = inputs - centre.tensor(false).unsqueeze();
        }
        self.network.encode(constant(&inputs, device))
    }

    /// The decoder's outputs, before the likelihood's link.
    pub fn decode(&self, z: Tensor<2>) -> Tensor<2> {
        self.network.decode(z)
    }

    /// The sample that each code decodes to.
    pub fn predict(&self, z: Tensor<2>) -> Array2<f32> {
        to_array(self.likelihood.predict(self.decode(z)))
    }

    /// The reconstruction loss of each of the `samples`, from its code in `z`.
    pub fn sample_losses(&self, z: Tensor<2>, samples: &Samples) -> Vec<f64> {
        self.likelihood
            .sample_losses(self.isa, self.decode(z), samples)
    }

    /// Adds [`Self::encode`] to an ONNX graph.
    pub fn export_encoder<'g>(&self, samples: Value<'g>) -> Value<'g> {
        let mut inputs =
            (self.missing.as_ref()).map_or(samples, |missing| missing.export_fill(samples));
        if let Some(centre) = &self.centre {
            inputs = inputs - inputs.graph.array(&centre.to_array()).reshape(&[-1]);
        }
        self.network.export_encoder(inputs)
    }

    /// Adds [`Self::predict`] to an ONNX graph.
    pub fn export_decoder<'g>(&self, z: Value<'g>) -> Value<'g> {
        self.likelihood
            .export_prediction(self.network.export_decoder(z))
    }
}

/// The shape of the images, if the mean image is to be subtracted from them.
fn centred_image(ModelConfig { form, settings, .. }: &ModelConfig) -> Option<ImageShape> {
    form.image()
        .filter(|_| settings.text(PIXELS) == Some("centred"))
}
