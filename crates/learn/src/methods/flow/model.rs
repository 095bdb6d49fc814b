//! The method's networks, and how they are made from the settings.

use unbraid_core::schedule::{Progress, Schedule};

use super::classifier::Classifier;
use super::keys::{BALANCE, FOLD_WEIGHT, FORCE, HJ_WEIGHT, OBJECTIVE, POTENTIAL_WIDTH, SIGNAL};
use super::weights::{FlowShape, FlowWeights, Objective};
use crate::autoencoder::Autoencoder;
use crate::engine::module;
use crate::flows::FlowSpec;
use crate::likelihoods::ReconstructionWeight;
use crate::model_config::ModelConfig;
use crate::networks::{LATENTS, Stack};
use crate::random::{Purpose, stream};

/// The encoder gives a mean and a log variance for each latent.
pub(super) const HEADS: usize = 2;

pub(super) struct FlowFactorized {
    pub autoencoder: Autoencoder,
    pub flows: Vec<FlowWeights>,
    /// It chooses the flows of unlabelled sequences, if there are any.
    pub classifier: Option<Classifier>,
    pub shape: FlowShape,
    pub reconstruction_weight: f64,
    pub hj_weight: Schedule,
    pub fold_weight: Schedule,
    pub has_force: bool,
    pub balance: Schedule,
    pub seed: u64,
}

module!(FlowFactorized {
    autoencoder,
    flows,
    classifier
});

impl FlowFactorized {
    pub fn new(config: &ModelConfig) -> Self {
        let (settings, shape, spec) = (config.settings, flow_shape(config), flow_spec(config));
        let (flows, rng) = (
            spec.names.len(),
            &mut stream(config.seed, Purpose::Weights, 1),
        );
        let widths = Classifier::widths(config.form.values(), shape.steps + 1, flows);
        let autoencoder = Autoencoder::new(config, HEADS);
        Self {
            reconstruction_weight: reconstruction_weight(&autoencoder, config),
            autoencoder,
            flows: (0..flows)
                .map(|k| FlowWeights::new(k, shape, rng))
                .collect(),
            classifier: spec.is_inferred.then(|| Classifier {
                stack: Stack::mlp("classifier", &widths, config.isa, rng),
                frames: shape.steps + 1,
            }),
            shape,
            hj_weight: settings.schedule(HJ_WEIGHT),
            fold_weight: settings.schedule(FOLD_WEIGHT),
            has_force: settings.choice(FORCE) == "learned",
            balance: settings.schedule(BALANCE),
            seed: config.seed,
        }
    }
}

/// The weight that `min_signal` asks for. At its default, fewer images get a weight nearer to 1,
/// since a model would learn them by heart and then predict new sequences badly.
fn reconstruction_weight(autoencoder: &Autoencoder, config: &ModelConfig) -> f64 {
    const ENOUGH_IMAGES: f64 = 2000.0;
    let weight = ReconstructionWeight::new(&*autoencoder.likelihood, config);
    let weight = weight.at(Progress { step: 0, steps: 1 });
    match config.settings.is_changed(SIGNAL) {
        true => weight,
        false => weight.powf((config.rows as f64 / ENOUGH_IMAGES).min(1.0)),
    }
}

pub(super) fn flow_spec<'a>(config: &'a ModelConfig) -> &'a FlowSpec {
    config.flow_spec.as_ref().expect("a method with flows")
}

pub(super) fn flow_shape(config: &ModelConfig) -> FlowShape {
    let settings = config.settings;
    FlowShape {
        objective: match settings.choice(OBJECTIVE) {
            "exact" => Objective::Exact,
            _ => Objective::Reference,
        },
        latents: settings.count(LATENTS),
        width: settings.count(POTENTIAL_WIDTH).next_multiple_of(2),
        steps: flow_spec(config).steps,
    }
}
