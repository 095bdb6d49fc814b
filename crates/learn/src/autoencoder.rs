//! A network together with its likelihood and the preparation of its inputs.

use burn::prelude::*;
use ndarray::Array2;
use unbraid_core::settings::{Key, Settings};
use unbraid_data::{Form, ImageShape};
use unbraid_kernels::Isa;

use crate::adjustments::{REVIVE_AT, ROTATE_AT};
use crate::edges::{EDGES, EdgeChannel};
use crate::engine::{Module, Parameter, constant, module, to_array};
use crate::likelihoods::{
    COLUMN_WEIGHT, EQUALISE, LIKELIHOOD, LIKELIHOODS, Likelihood, MIN_SIGNAL, WEIGH_AS,
    chosen_likelihood, likelihood_parameters,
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
pub(crate) const fn autoencoder_keys(init: Key) -> [Key; 17] {
    [
        LATENTS,
        NETWORK,
        WIDTH,
        HIDDEN,
        LAYERS,
        init,
        LEAK,
        PIXELS,
        EDGES,
        LIKELIHOOD,
        WEIGH_AS,
        MIN_SIGNAL,
        EQUALISE,
        COLUMN_WEIGHT,
        CLIP_RATIO,
        ROTATE_AT,
        REVIVE_AT,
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
        Form::Row(_) => vec![NETWORK, PIXELS, EDGES, LIKELIHOOD, WEIGH_AS],
    };
    let for_other_networks = (NETWORKS.iter().flat_map(|network| network.shared_keys))
        .filter(|&&key| !reads(chosen, key))
        .map(|&key| (key, form.image().map(|_| remedy(key))));
    let for_other_data = for_other_data.into_iter().map(|key| (key, None));
    let lacks_signal = settings.table().get(MIN_SIGNAL.name) == Some(&0.0.into());
    let without_signal = lacks_signal.then(|| (EQUALISE, Some(MIN_SIGNAL.name.into())));
    (for_other_data
        .chain(for_other_networks)
        .chain(without_signal))
    .collect()
}

/// The parts that the VAEs, QLAE and the flow-factorized VAE share.
pub(crate) struct Autoencoder {
    pub network: Box<dyn Network>,
    pub likelihood: Box<dyn Likelihood>,
    pub latents: usize,
    pub edges: Option<EdgeChannel>,
    /// The mean image, if it is subtracted from the encoder's input.
    centre: Option<Parameter>,
    /// For a table, how its missing values are filled.
    missing: Option<MissingValues>,
    pub isa: Isa,
}

module!(Autoencoder {
    network,
    likelihood,
    edges,
    centre
});

impl Autoencoder {
    /// An untrained autoencoder whose encoder has `heads` outputs for each latent.
    pub fn new(config: &ModelConfig, heads: usize) -> Self {
        Self::with(chosen_network(&config.form, config.settings), config, heads)
    }

    /// Like [`Self::new`], with a `network` that the settings do not choose.
    pub fn with(network: &NetworkInfo, config: &ModelConfig, heads: usize) -> Self {
        let ModelConfig { form, settings, .. } = config;
        let (latents, rng) = (
            settings.count(LATENTS),
            &mut stream(config.seed, Purpose::Weights, 0),
        );
        let (edges, inner) = (EdgeChannel::of(config), of_network(config));
        let centre = |image: ImageShape| {
            let zeros = || vec![0.0; image.values()];
            let values = config.data.map_or_else(zeros, |data| match &edges {
                Some(edges) => mean(data.mapped(&|image| edges.input_of(image)), |x| x),
                None => mean(data, |x| x),
            });
            let values = values.into_iter().map(|x| x as f32);
            Parameter::new("encoder.centre".into(), axes(image).into(), values).fixed()
        };
        Self {
            network: (network.build)(&inner, heads * latents, rng),
            likelihood: chosen_likelihood(config),
            latents,
            centre: centred_image(&inner).map(centre),
            edges,
            missing: MissingValues::of(form),
            isa: config.isa,
        }
    }

    /// The size of what [`Self::new`] would make, found without allocating it.
    pub fn size(config: &ModelConfig, heads: usize) -> ModelSize {
        Self::size_with(chosen_network(&config.form, config.settings), config, heads)
    }

    /// The size of what [`Self::with`] would make.
    pub fn size_with(network: &NetworkInfo, config: &ModelConfig, heads: usize) -> ModelSize {
        let (outputs, inner) = (heads * config.settings.count(LATENTS), of_network(config));
        let mut size = (network.size)(&inner, outputs);
        size.parameters += centred_image(&inner).map_or(0, |image| image.values());
        size.parameters += usize::from(EdgeChannel::is_on(config));
        size.parameters += likelihood_parameters(&config.form);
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
        let edges = self.edges.as_ref().map(|edges| edges.find(samples));
        self.encode_with(samples, edges.as_ref(), device)
    }

    /// Like [`Self::encode`], for samples whose `edges` were found already.
    pub fn encode_with(
        &self,
        samples: &Tensor<2>,
        edges: Option<&Tensor<2>>,
        device: &Device,
    ) -> Tensor<2> {
        let mut inputs = match self.edges.as_ref().zip(edges) {
            Some((channel, edges)) => channel.inputs(samples, edges),
            None => self.inputs(samples),
        };
        if let Some(centre) = &self.centre {
            let (runs, mean) = (centre.runs(), centre.tensor(false));
            inputs = (runs.split(inputs) - mean.reshape([runs.0, 1, centre.len()])).flatten(0, 1);
        }
        self.network.encode(constant(&inputs, device))
    }

    /// The decoder's outputs for the samples, before the likelihood's link. With an edge channel
    /// they take no part in autodiff.
    pub fn decode(&self, z: Tensor<2>) -> Tensor<2> {
        let outputs = self.network.decode(z);
        match &self.edges {
            Some(edges) => {
                let [colours, _] = edges.split(&outputs);
                colours
            }
            None => outputs,
        }
    }

    /// The sample that each code decodes to.
    pub fn predict(&self, z: Tensor<2>) -> Array2<f32> {
        to_array(self.likelihood.predict(self.isa, self.decode(z)))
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
        inputs = (self.edges.as_ref()).map_or(inputs, |edges| edges.export_inputs(inputs));
        if let Some(centre) = &self.centre {
            inputs = inputs - inputs.graph.array(&centre.to_array()).reshape(&[-1]);
        }
        self.network.export_encoder(inputs)
    }

    /// Adds [`Self::predict`] to an ONNX graph.
    pub fn export_decoder<'g>(&self, z: Value<'g>) -> Value<'g> {
        let outputs = self.network.export_decoder(z);
        let outputs = (self.edges.as_ref()).map_or(outputs, |edges| edges.export_colours(outputs));
        self.likelihood.export_prediction(outputs)
    }
}

/// What the network is built from. Its images have one more channel if there are edges.
fn of_network<'a>(config: &ModelConfig<'a>) -> ModelConfig<'a> {
    let mut config = config.clone();
    let has_edges = EdgeChannel::is_on(&config);
    if let Form::Image(image) = &mut config.form {
        image.channels += usize::from(has_edges);
    }
    config
}

/// The shape of the images, if the mean image is to be subtracted from them.
fn centred_image(ModelConfig { form, settings, .. }: &ModelConfig) -> Option<ImageShape> {
    form.image()
        .filter(|_| settings.text(PIXELS) == Some("centred"))
}
