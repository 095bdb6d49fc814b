//! QLAE (Hsu et al., 2023): a deterministic autoencoder with strong weight decay, in which each
//! latent is rounded to one of a few learned values.

use burn::prelude::*;
use ndarray::Array1;
use unbraid_core::schedule::Schedule;
use unbraid_core::settings::Key;
use unbraid_kernels::Buffer;

use super::autoencoding::Autoencoding;
use super::bottleneck::{Bottleneck, Code, Optimised};
use super::{Codes, Family, MethodInfo, ModelConfig, ModelSize, Step};
use crate::adam::Recipe;
use crate::losses::Loss;
use crate::networks::{
    Autoencoder, COLUMN_WEIGHT, HIDDEN, INIT, LATENTS, LAYERS, LIKELIHOOD, SIGMA, WIDTH,
};
use crate::ops::to_array;
use crate::parameter::Parameter;

const VALUES: Key = Key::integer(
    "values",
    Some(10),
    [2, 1024],
    "values that each latent can take",
);
const QUANTISE: Key = Key::weight(
    "quantise",
    0.01,
    "weight that pulls the values to the encoder",
);
const COMMIT: Key = Key::weight(
    "commit",
    0.01,
    "weight that pulls the encoder to the values",
);
const WEIGHT_DECAY: Key = Key::weight(
    "weight_decay",
    0.1,
    "AdamW's decay of the networks' weights",
);

pub(super) const INFO: MethodInfo = MethodInfo {
    name: "qlae",
    summary: "an autoencoder whose latents each take a few learned values (Hsu et al., 2023)",
    family: Family::Autoencoder,
    network_keys: &[
        LATENTS,
        WIDTH,
        HIDDEN,
        LAYERS,
        INIT,
        LIKELIHOOD,
        SIGMA,
        COLUMN_WEIGHT,
        VALUES,
    ],
    loss_keys: &[QUANTISE, COMMIT, WEIGHT_DECAY],
    min_batch: 1,
    size: |blueprint| {
        let size = Autoencoder::size(blueprint, Qlae::HEADS);
        let parameters = size.parameters + size.latents * blueprint.settings.count(VALUES);
        ModelSize { parameters, ..size }
    },
    build: |blueprint| Autoencoding::build(blueprint, Qlae::new(blueprint)),
};

struct Qlae {
    /// `[latents, values]`
    codebook: Parameter,
    weights: [Schedule; 2],
    weight_decay: Schedule,
}

impl Qlae {
    fn new(ModelConfig { settings, .. }: &ModelConfig) -> Self {
        let shape = vec![settings.count(LATENTS), settings.count(VALUES)];
        let (mut values, even) = (
            Buffer::scratch(shape[0] * shape[1]),
            Array1::linspace(-0.5, 0.5, shape[1]),
        );
        values
            .iter_mut()
            .zip(even.iter().cycle())
            .for_each(|(to, from)| *to = *from);
        Self {
            codebook: Parameter::new("codebook".into(), shape, values),
            weights: [QUANTISE, COMMIT].map(|key| settings.schedule(key)),
            weight_decay: settings.schedule(WEIGHT_DECAY),
        }
    }
}

impl Optimised for Qlae {
    fn recipes(&self) -> [Recipe; 2] {
        [Some(self.weight_decay.clone()), None].map(|weight_decay| Recipe {
            weight_decay,
            clip: 1.0,
            ..Recipe::ADAM
        })
    }

    fn parameters(&self) -> impl Iterator<Item = &Parameter> {
        std::iter::once(&self.codebook)
    }

    fn parameters_mut(&mut self) -> impl Iterator<Item = &mut Parameter> {
        std::iter::once(&mut self.codebook)
    }
}

impl Bottleneck for Qlae {
    const HEADS: usize = 1;
    const IN_MODEL: bool = true;
    const PER_PIXEL: bool = true;

    fn pass(&self, z: Tensor<2>, step: &Step, _: u64) -> Code {
        let z_q = self.admit(z.clone());
        let weights = self
            .weights
            .each_ref()
            .map(|weight| weight.at(step.progress));
        let mut loss = rounding_loss(z.clone(), z_q.clone(), weights);
        // A rounded code is a point mass, so its KL from the uniform prior is a constant.
        let (latents, values) = (self.codebook.shape[0] as f64, self.codebook.shape[1] as f64);
        loss.parts
            .insert(0, ("kl", loss.total.full_like(latents * values.ln())));
        Code {
            mean: z.clone(),
            // The gradient passes straight through the rounding.
            sample: z.clone() + (z_q - z).detach(),
            loss,
            side_loss: None,
        }
    }

    fn codes(&self, z: Tensor<2>) -> Codes {
        Codes {
            mean: to_array(self.admit(z)),
            log_variance: None,
        }
    }

    fn codebook(&self) -> Option<&Parameter> {
        Some(&self.codebook)
    }

    fn admit(&self, z: Tensor<2>) -> Tensor<2> {
        quantise(&z, self.codebook.tensor(z.is_autodiff()))
    }
}

/// Each latent's nearest value in its row of the flattened `codebook`.
pub(super) fn quantise(z: &Tensor<2>, codebook: Tensor<1>) -> Tensor<2> {
    let [rows, latents] = z.dims();
    let book = codebook.reshape([1, latents as i64, -1]);
    let distances = (z.clone().unsqueeze_dim::<3>(2) - book.clone())
        .abs()
        .detach();
    let nearest = distances.argmin(2).reshape([rows, latents]).transpose();
    book.squeeze_dim::<2>(0).gather(1, nearest).transpose()
}

/// `quantise·mean (sg(z) − z_q)² + commit·mean (z − sg(z_q))²`
pub(super) fn rounding_loss(z: Tensor<2>, z_q: Tensor<2>, [quantise, commit]: [f64; 2]) -> Loss {
    let of_values = (z.clone().detach() - z_q.clone()).square().mean();
    let of_encoder = (z - z_q.detach()).square().mean();
    Loss {
        total: of_values.clone() * quantise + of_encoder * commit,
        parts: vec![("quantisation", of_values)],
    }
}
