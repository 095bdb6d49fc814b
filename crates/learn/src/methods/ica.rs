//! Independent component analysis of a table, alone and with a nonlinear part.
//!
//! Both start from a [`LinearStart`], which the caller fits. The nonlinear part is trained on
//! `R + λ·D + μ·‖correction‖²`, where `D` is the dependence among the latents that are sources.
//! The last term keeps the model near the linear one, as in Zhang and Chan (2008).

use burn::prelude::*;
use ndarray::Array2;
use unbraid_core::schedule::{Progress, Schedule};
use unbraid_core::settings::{Key, Settings};

use super::autoencoding::Autoencoding;
use super::bottleneck::{Bottleneck, Code};
use super::info::{DataKind, Family, MethodInfo};
use crate::autoencoder::{Autoencoder, CLIP_RATIO};
use crate::engine::{
    Arrays, Inputs, Loss, Module, Parameter, Step, constant, from_array, module, sum, to_array,
};
use crate::method::Method;
use crate::model_config::{ModelConfig, ModelSize};
use crate::networks::{
    COMPONENTS, HE_INIT, HIDDEN, LAYERS, LEAK, LinearMaps, NetworkInfo, SEMILINEAR,
};
use crate::onnx::Value;
use crate::samples::Codes;
use crate::trainer::Trainer;

/// The most latents that are chosen from the data.
pub const MOST_LATENTS: usize = 32;
const LATENTS: Key = Key::integer(
    crate::networks::LATENTS.name,
    Some(MOST_LATENTS as u64),
    [1, 1024],
    "dimensions of the code; if it is not given, the data decides, up to the default",
);
/// How many of the latents are independent sources.
pub const SOURCES: Key = Key::integer(
    "sources",
    None,
    [0, 1024],
    "how many latents are kept independent; if it is not given, the data decides",
);
/// How often ICA is run.
pub const ICA_STARTS: Key = Key::integer(
    "ica_starts",
    Some(10),
    [2, 1000],
    "runs of ICA, each on a random half of the rows, which measure each component's stability",
);
const DEPENDENCE: Key = Key::weight(
    "dependence_weight",
    0.3,
    "weight of the dependence among the sources",
);
const CORRECTION: Key = Key::weight(
    "correction_weight",
    0.01,
    "weight of the latents' squared distance from their linear values",
);

/// The name of the array that holds each component's stability, in a model of `ica`.
pub const STABILITY: &str = "code.stability";
const LOG_VARIANCE: &str = "code.log_variance";

pub(super) const LINEAR: MethodInfo = MethodInfo {
    family: Family::Ica,
    data: DataKind::Tables,
    model_keys: &[LATENTS],
    loss_keys: &[ICA_STARTS],
    trainer_defaults: &[Key::integer(
        Trainer::STEPS.name,
        Some(0),
        [0, 0],
        "training steps, of which ICA takes none",
    )],
    takes_regularisers: false,
    loss_ranks_models: false,
    check: |settings| match settings.table().contains_key("budget") {
        true => Err("ica takes no training steps; leave out the budget".into()),
        false => Ok(()),
    },
    ..MethodInfo::new(
        "ica",
        "whitening and then FastICA from many starts, for a table (Hyvärinen, 1999)",
        size,
        build,
    )
};

pub(super) const NONLINEAR: MethodInfo = MethodInfo {
    family: Family::NonlinearIca,
    data: DataKind::Tables,
    model_keys: &[
        LATENTS,
        COMPONENTS,
        Key::integer(HIDDEN.name, Some(64), [1, 16_384], HIDDEN.help),
        LAYERS,
        HE_INIT,
        Key::number(LEAK.name, 0.2, [0.0, 0.9], LEAK.help),
        CLIP_RATIO,
    ],
    loss_keys: &[SOURCES, ICA_STARTS, DEPENDENCE, CORRECTION],
    trainer_defaults: &[
        Key::integer(
            Trainer::STEPS.name,
            Some(10_000),
            [0, i64::MAX as u64],
            "training steps; if they are not given, held-out rows decide, up to the default",
        ),
        Key::integer(
            Trainer::BATCH_SIZE.name,
            Some(128),
            [1, 8192],
            Trainer::BATCH_SIZE.help,
        ),
        Key::number(
            Trainer::LR_DECAY.name,
            0.4,
            [0.0, 1.0],
            Trainer::LR_DECAY.help,
        ),
    ],
    min_batch: 2,
    loss_ranks_models: false,
    check,
    ..MethodInfo::new(
        "nonlinear-ica",
        "ICA of a table, and a nonlinear part as far as held-out rows reward it",
        size,
        build,
    )
};

fn check(settings: &Settings) -> Result<(), String> {
    let latents = settings.integer(LATENTS);
    match settings.optional_integer(SOURCES) {
        Some(sources) if sources > latents => Err(format!(
            "the sources are among the latents, so {sources} of them need latents={sources} or more, not {latents}"
        )),
        _ => Ok(()),
    }
}

/// The linear model that the methods `ica` and `nonlinear-ica` start from.
pub struct LinearStart {
    /// The encoder and the decoder.
    pub maps: LinearMaps,
    /// The variance that the columns' noise gives each latent.
    pub noise: Vec<f64>,
    /// How alike each latent was over ICA's starts, from 0 to 1. Only `ica` stores it.
    pub stability: Vec<f64>,
}

impl LinearStart {
    /// The `weights` of an untrained model, changed so that it is this linear model.
    pub fn over(&self, mut weights: Arrays) -> Arrays {
        self.maps.write(&mut weights);
        let logs = Vec::from_iter(self.noise.iter().map(|noise| noise.clamp(1e-8, 1.0).ln()));
        for (name, values) in [(LOG_VARIANCE, &logs), (STABILITY, &self.stability)] {
            if let Some(array) = weights.get_mut(name) {
                array.values = values.iter().map(|&value| value as f32).collect();
            }
        }
        weights
    }
}

fn is_nonlinear(config: &ModelConfig) -> bool {
    config.settings.optional_integer(COMPONENTS).is_some()
}

fn size(config: &ModelConfig) -> ModelSize {
    let mut size = Autoencoder::size_with(&SEMILINEAR, config, 1);
    size.parameters += size.latents * if is_nonlinear(config) { 1 } else { 2 };
    size
}

fn build(config: &ModelConfig) -> Box<dyn Method> {
    let (settings, latents) = (config.settings, config.settings.count(LATENTS));
    let per_latent = |name: &str| Parameter::filled(name.into(), vec![latents], 0.0).fixed();
    let sources = settings.optional_integer(SOURCES).unwrap_or(0) as usize;
    let named = config.named_latents;
    let bottleneck = Independent {
        weights: is_nonlinear(config)
            .then(|| [DEPENDENCE, CORRECTION].map(|key| settings.schedule(key))),
        sources: named..latents.min(named + sources),
        log_variance: per_latent(LOG_VARIANCE),
        stability: (!is_nonlinear(config)).then(|| per_latent(STABILITY)),
    };
    Autoencoding::build(config, bottleneck)
}

struct Independent {
    /// The weights of the dependence and of the corrections, if there is a nonlinear part.
    weights: Option<[Schedule; 2]>,
    /// The latents that are kept independent.
    sources: std::ops::Range<usize>,
    log_variance: Parameter,
    stability: Option<Parameter>,
}

module!(Independent {
    log_variance,
    stability
});

impl Bottleneck for Independent {
    const PER_PIXEL: bool = true;
    const NETWORK: Option<&'static NetworkInfo> = Some(&SEMILINEAR);
    const STARTS_FROM_PROBES: bool = true;

    fn draw(&self, progress: Progress, _: u64, _: [usize; 2], inputs: &mut Inputs) {
        for (key, weight) in [DEPENDENCE, CORRECTION]
            .iter()
            .zip(self.weights.iter().flatten())
        {
            inputs.weight(key.name, weight.at(progress));
        }
    }

    fn forward(&self, outputs: Tensor<2>, step: &Step) -> Code {
        let latents = self.log_variance.len();
        let z = outputs.clone().narrow(1, 0, latents);
        if self.weights.is_none() {
            return Code::deterministic(
                z.clone(),
                z,
                Loss::plain(Tensor::zeros([1], &outputs.device())),
            );
        }
        let correction = step.runs.mean(outputs.narrow(1, latents, latents).square());
        let mut loss = Loss {
            total: correction.clone() * step.weight(CORRECTION.name),
            parts: vec![("correction", correction)],
        };
        if self.sources.len() > 1 {
            let found = dependence(z.clone().narrow(1, self.sources.start, self.sources.len()));
            loss.total = loss.total + found.clone() * step.weight(DEPENDENCE.name);
            loss.parts.push(("dependence", found));
        }
        Code::deterministic(z.clone(), z, loss)
    }

    fn codes(&self, outputs: Tensor<2>) -> Codes {
        let mean = to_array(outputs.narrow(1, 0, self.log_variance.len()));
        let logs = self.log_variance.values();
        Codes {
            log_variance: Some(Array2::from_shape_fn(mean.dim(), |(_, k)| logs[k])),
            mean,
        }
    }

    fn export_codes<'g>(&self, mean: Value<'g>, _: usize) -> (Value<'g>, Option<Value<'g>>) {
        let logs = mean.graph.array(&self.log_variance.to_array());
        (mean, Some(mean * mean.scalar(0.0) + logs))
    }
}

/// The squared correlations between a few functions of one latent and those of any other, summed
/// and divided by the number of latents. It is a Hilbert-Schmidt criterion with four features.
fn dependence(z: Tensor<2>) -> Tensor<1> {
    let standardised = |x: Tensor<2>| {
        let centred = x.clone() - x.mean_dim(0);
        centred.clone() / (centred.square().mean_dim(0) + 1e-6).sqrt()
    };
    let ([rows, latents], device) = (z.dims(), z.device());
    let z = standardised(z);
    let twice = z.clone() * 2;
    let features = vec![z.clone(), z.cos(), twice.clone().sin(), twice.cos()];
    let width = features.len() * latents;
    let features = standardised(Tensor::cat(features, 1));
    let correlations = features.clone().transpose().matmul(features) / rows as f64;
    let differ = Array2::from_shape_fn((width, width), |(i, j)| {
        f32::from(i % latents != j % latents)
    });
    let differ = constant(&from_array(differ.view(), &device), &device);
    sum(correlations.square() * differ) / latents as f64
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::engine::cpu;
    use crate::random::{Purpose, stream, uniform};

    #[test]
    fn dependence_tells_a_rotated_square_from_an_upright_one() {
        let upright = uniform(4000, 2, &mut stream(0, Purpose::Noise, 0));
        let rotated = upright.dot(&ndarray::array![[1.0, 1.0], [-1.0, 1.0]]);
        let [upright, rotated] = [upright, rotated]
            .map(|z| dependence(from_array(z.view(), &cpu())).into_scalar::<f32>());
        assert!(upright < 0.05 && rotated > 0.5, "{upright} {rotated}");
    }
}
