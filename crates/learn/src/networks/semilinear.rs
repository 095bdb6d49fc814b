//! A linear encoder and decoder for tables, to each of which a small MLP may add a correction.

use burn::prelude::*;
use ndarray::{Array1, Array2};
use rand_chacha::ChaCha8Rng;
use unbraid_core::settings::Key;
use unbraid_kernels::{Activation, Linear};

use super::export::export_layers;
use super::keys::{HIDDEN, LATENTS, LAYERS};
use super::missing::MissingValues;
use super::network::{CodeLayers, Network, NetworkInfo};
use super::stack::{LayerStyle, Stack, dense, dense_layers};
use crate::engine::{Arrays, Module, Parameter, module};
use crate::model_config::{ModelConfig, ModelSize};
use crate::onnx::{Value, beside};

/// How many principal components the encoder's MLP sees. A method without this setting has no MLPs.
pub const COMPONENTS: Key = Key::integer(
    "components",
    Some(64),
    [1, 1024],
    "principal components that the nonlinear part of the encoder sees",
);

/// The names of the arrays.
const PROJECTION: &str = "encoder.linear";
const LOADINGS: &str = "decoder.linear";
const MLPS: [&str; 2] = ["encoder.mlp", "decoder.mlp"];
const IS_CORRECTED: &str = "encoder.is_corrected";

/// With MLPs, the encoder gives the latents and then their corrections.
pub(crate) const INFO: NetworkInfo = NetworkInfo {
    name: "semilinear",
    shared_keys: &[LAYERS],
    own_keys: &[],
    has_bf16: true,
    size: |config, _| {
        let (latents, (linear, mlps)) = (config.settings.count(LATENTS), layers(config));
        let all = [
            linear.to_vec(),
            mlps.iter().flatten().flatten().copied().collect(),
        ];
        let mut size = ModelSize::of_layers(latents, &all.concat());
        size.parameters += mlps.map_or(0, |_| latents);
        size
    },
    build,
};

/// The linear model that training starts from. Each matrix is `[inputs, outputs]`.
pub struct LinearMaps {
    /// From a sample to its latents, and then to the components that the encoder's MLP sees.
    pub projection: Array2<f64>,
    /// What is added to the projection.
    pub projection_bias: Array1<f64>,
    /// From the latents to the decoder's outputs.
    pub loadings: Array2<f64>,
    /// What is added to those outputs.
    pub loadings_bias: Array1<f64>,
    /// How many of the first latents are probes of factors, which no MLP corrects.
    pub named: usize,
}

impl LinearMaps {
    /// Makes `weights`, which are those of an untrained network, compute these maps alone.
    pub(crate) fn write(&self, weights: &mut Arrays) {
        let mut set = |name: &str, values: &mut dyn Iterator<Item = f64>| {
            if let Some(array) = weights.get_mut(name) {
                (array.values).fill_with(|| values.next().expect("the network's shape") as f32);
            }
        };
        for (name, matrix, bias) in [
            (PROJECTION, &self.projection, &self.projection_bias),
            (LOADINGS, &self.loadings, &self.loadings_bias),
        ] {
            set(&format!("{name}.0.weight"), &mut matrix.iter().copied());
            set(&format!("{name}.0.bias"), &mut bias.iter().copied());
        }
        set(IS_CORRECTED, &mut (0..).map(|k| f64::from(k >= self.named)));
        for mlp in MLPS {
            let names = (0..).map(|index| format!("{mlp}.{index}.weight"));
            let last = names.take_while(|name| weights.contains_key(name)).last();
            if let Some(array) = last.and_then(|name| weights.get_mut(&name)) {
                array.values.fill(0.0);
            }
        }
    }
}

struct Semilinear {
    /// It is never trained, since a wide table would let it memorise the rows.
    projection: Stack,
    loadings: Stack,
    corrections: Option<Corrections>,
    /// The values of a sample, and the indicators of missing values that follow them in an input.
    values: usize,
    flags: usize,
    latents: usize,
}

module!(Semilinear {
    projection,
    loadings,
    corrections
});

struct Corrections {
    encoder: Stack,
    decoder: Stack,
    /// 1 for each latent that the encoder's MLP may change, and 0 for the others.
    is_corrected: Parameter,
}

module!(Corrections {
    encoder,
    decoder,
    is_corrected
});

fn flags(config: &ModelConfig) -> usize {
    MissingValues::of(&config.form).map_or(0, |missing| missing.flags())
}

/// The projection and the loadings, and the layers of the two MLPs if there are any.
fn layers(config: &ModelConfig) -> ([Linear; 2], Option<[Vec<Linear>; 2]>) {
    let (settings, values) = (config.settings, config.form.values());
    let (latents, components) = (
        settings.count(LATENTS),
        settings.optional_integer(COMPONENTS),
    );
    let projected = latents + components.map_or(0, |count| values.min(count as usize));
    let mlp = |inputs, outputs| {
        let hidden = vec![settings.count(HIDDEN); settings.count(LAYERS)];
        dense_layers(&[&[inputs], &hidden[..], &[outputs]].concat())
    };
    (
        [dense(values, projected), dense(latents, values)],
        components.map(|_| {
            [
                mlp(projected + flags(config), latents),
                mlp(latents, values),
            ]
        }),
    )
}

fn build(config: &ModelConfig, _: usize, rng: &mut ChaCha8Rng) -> Box<dyn Network> {
    let (latents, ([projection, loadings], mlps)) =
        (config.settings.count(LATENTS), layers(config));
    let plain = LayerStyle::glorot(Activation::Identity, config.isa);
    // Products in bf16 would blur the weakest components, which the projection magnifies.
    let exact = LayerStyle::glorot(Activation::Identity, config.isa.in_f32());
    Box::new(Semilinear {
        projection: Stack::new(PROJECTION, &[projection], exact, rng).fixed(),
        loadings: Stack::new(LOADINGS, &[loadings], plain, rng),
        corrections: mlps.map(|[encoder, decoder]| Corrections {
            encoder: Stack::new(MLPS[0], &encoder, LayerStyle::new(config), rng),
            decoder: Stack::new(MLPS[1], &decoder, LayerStyle::new(config), rng),
            is_corrected: Parameter::filled(IS_CORRECTED.into(), vec![latents], 1.0).fixed(),
        }),
        values: config.form.values(),
        flags: flags(config),
        latents,
    })
}

impl Network for Semilinear {
    fn encode(&self, inputs: Tensor<2>) -> Tensor<2> {
        let samples = inputs.clone().narrow(1, 0, self.values);
        let mut projected = self.projection.forward_frozen(samples);
        let Some(corrections) = &self.corrections else {
            return projected;
        };
        let linear = projected.clone().narrow(1, 0, self.latents);
        let mask = corrections.is_corrected.constant(&inputs.device());
        if self.flags > 0 {
            projected = Tensor::cat(
                vec![projected, inputs.narrow(1, self.values, self.flags)],
                1,
            );
        }
        let correction = corrections.encoder.forward(projected) * mask.unsqueeze::<2>();
        Tensor::cat(vec![linear + correction.clone(), correction], 1)
    }

    fn decode(&self, codes: Tensor<2>) -> Tensor<2> {
        let linear = self.loadings.forward(codes.clone());
        match &self.corrections {
            Some(corrections) => linear + corrections.decoder.forward(codes),
            None => linear,
        }
    }

    fn code_layers(&mut self) -> CodeLayers<'_> {
        unreachable!("the methods of this network have no setting that rotates or revives latents")
    }

    /// The corrections are not repeated after the latents, since only training reads them.
    fn export_encoder<'g>(&self, inputs: Value<'g>) -> Value<'g> {
        let samples = inputs.narrow(1, 0, self.values);
        let mut projected = export_layers(&self.projection.exported(), samples);
        let Some(corrections) = &self.corrections else {
            return projected;
        };
        let linear = projected.narrow(1, 0, self.latents);
        if self.flags > 0 {
            projected = beside(&[projected, inputs.narrow(1, self.values, self.flags)]);
        }
        let mask = inputs.graph.array(&corrections.is_corrected.to_array());
        linear + export_layers(&corrections.encoder.exported(), projected) * mask
    }

    fn export_decoder<'g>(&self, codes: Value<'g>) -> Value<'g> {
        let linear = export_layers(&self.loadings.exported(), codes);
        match &self.corrections {
            Some(corrections) => linear + export_layers(&corrections.decoder.exported(), codes),
            None => linear,
        }
    }
}
