//! QLAE (Hsu et al., 2023): a deterministic autoencoder with strong weight decay, in which each
//! latent is rounded to one of a few learned values.

use burn::prelude::*;
use ndarray::Array1;
use unbraid_core::schedule::{Progress, Schedule};
use unbraid_core::settings::Key;

use super::autoencoding::{Autoencoding, Optimisers};
use super::bottleneck::{Bottleneck, Code};
use super::info::MethodInfo;
use crate::autoencoder::Autoencoder;
use crate::edges::EDGES;
use crate::engine::{AdamConfig, Inputs, Loss, Parameter, Runs, Step, Weight, module};
use crate::likelihoods::{COLUMN_WEIGHT, LIKELIHOOD};
use crate::method::Method;
use crate::model_config::{ModelConfig, ModelSize};
use crate::networks::{HIDDEN, INIT, LATENTS, LAYERS, WIDTH};
use crate::onnx::Value;

const VALUES: Key = Key::integer(
    "values",
    Some(10),
    [2, 1024],
    "values that each latent can take",
);
const QUANTISE: Key = Key::weight(
    "quantise",
    0.01,
    "weight of the loss that moves the codebook's values to the encoder's outputs",
);
const COMMIT: Key = Key::weight(
    "commit",
    0.01,
    "weight of the loss that moves the encoder's outputs to the codebook's values",
);
const WEIGHT_DECAY: Key = Key::weight(
    "weight_decay",
    0.1,
    "AdamW's decay of the networks' weights",
);

pub(super) const INFO: MethodInfo = MethodInfo {
    model_keys: &[
        LATENTS,
        WIDTH,
        HIDDEN,
        LAYERS,
        INIT,
        EDGES,
        LIKELIHOOD,
        COLUMN_WEIGHT,
        VALUES,
    ],
    loss_keys: &[QUANTISE, COMMIT, WEIGHT_DECAY],
    ..MethodInfo::new(
        "qlae",
        "an autoencoder whose latents each take a few learned values (Hsu et al., 2023)",
        size,
        build,
    )
};

fn size(config: &ModelConfig) -> ModelSize {
    let mut size = Autoencoder::size(config, Qlae::HEADS);
    size.parameters += size.latents * config.settings.count(VALUES);
    size
}

fn build(config: &ModelConfig) -> Box<dyn Method> {
    let settings = config.settings;
    let shape = vec![settings.count(LATENTS), settings.count(VALUES)];
    let even = Array1::linspace(-0.5, 0.5, shape[1]);
    let qlae = Qlae {
        codebook: Parameter::new("codebook".into(), shape, even.iter().copied().cycle()),
        weights: [QUANTISE, COMMIT].map(|key| settings.schedule(key)),
    };
    let clipped = |weight_decay| AdamConfig {
        weight_decay,
        clip: 1.0,
        ..AdamConfig::DEFAULT
    };
    let optimisers = Optimisers {
        networks: clipped(Some(settings.schedule(WEIGHT_DECAY))),
        bottleneck: clipped(None),
        bottleneck_lr: None,
    };
    Box::new(Autoencoding::new(config, qlae, optimisers))
}

struct Qlae {
    /// `[latents, values]`
    codebook: Parameter,
    weights: [Schedule; 2],
}

module!(Qlae { codebook });

impl Bottleneck for Qlae {
    const PER_PIXEL: bool = true;
    const IS_QUANTISED: bool = true;

    fn draw(&self, progress: Progress, _: u64, _: [usize; 2], inputs: &mut Inputs) {
        for (key, weight) in [QUANTISE, COMMIT].iter().zip(&self.weights) {
            inputs.weight(key.name, weight.at(progress));
        }
    }

    fn forward(&self, z: Tensor<2>, step: &Step) -> Code {
        let z_q = self.quantise(z.clone());
        let weights = [QUANTISE, COMMIT].map(|key| step.weight(key.name));
        let mut loss = rounding_loss(z.clone(), z_q.clone(), weights, step.runs);
        // A rounded code is a point mass, so its KL from the uniform prior is a constant.
        let (latents, values) = (self.codebook.shape[0] as f64, self.codebook.shape[1] as f64);
        loss.parts
            .insert(0, ("kl", loss.total.zeros_like() + latents * values.ln()));
        // The gradient passes straight through the rounding.
        let sample = z.clone() + (z_q - z.clone()).detach();
        Code::deterministic(z, sample, loss)
    }

    fn quantise(&self, z: Tensor<2>) -> Tensor<2> {
        quantise(
            &z,
            self.codebook.tensor(z.is_autodiff()),
            self.codebook.runs(),
        )
    }

    fn export_quantise<'g>(&self, z: Value<'g>) -> Value<'g> {
        let (book, shape) = (
            z.graph.array(&self.codebook.to_array()),
            &self.codebook.shape,
        );
        let distances = (z.reshape(&[0, 0, 1]) - book).op("Abs", &[]);
        let starts = z
            .graph
            .indices((0..shape[0]).map(|j| (j * shape[1]) as i64));
        let nearest = distances.best("ArgMin", 2).reshape(&[0, 0]) + starts;
        book.reshape(&[-1]).along("Gather", &[nearest], 0)
    }
}

/// Each latent's nearest value in its row of its run's flattened `codebook`.
pub(super) fn quantise(z: &Tensor<2>, codebook: Tensor<1>, runs: Runs) -> Tensor<2> {
    let (rows, latents) = (runs.rows(z), z.dims()[1]);
    let book = codebook.reshape([runs.0 as i64, latents as i64, -1]);
    let distances = runs.split(z.clone()).unsqueeze_dim::<4>(3) - book.clone().unsqueeze_dim(1);
    let nearest = distances
        .abs()
        .detach()
        .argmin(3)
        .reshape([runs.0, rows, latents]);
    book.gather(2, nearest.transpose())
        .transpose()
        .flatten(0, 1)
}

/// `quantise·mean (sg(z) − z_q)² + commit·mean (z − sg(z_q))²`
pub(super) fn rounding_loss(
    z: Tensor<2>,
    z_q: Tensor<2>,
    [quantise, commit]: [&Weight; 2],
    runs: Runs,
) -> Loss {
    let of_values = runs.mean((z.clone().detach() - z_q.clone()).square());
    let of_encoder = runs.mean((z - z_q.detach()).square());
    Loss {
        total: of_values.clone() * quantise + of_encoder * commit,
        parts: vec![("quantisation", of_values)],
    }
}
