//! The methods, and what the trainer asks of each.

pub(crate) mod ada_gvae;
mod annealed_vae;
mod autoencoding;
mod beta_tcvae;
mod beta_vae;
mod bottleneck;
mod dip_vae;
mod factor_vae;
pub(crate) mod flow;
pub(crate) mod gan;
mod qlae;
mod vae;

use burn::prelude::*;
use ndarray::{Array2, ArrayView2};
use unbraid_core::schedule::Progress;
use unbraid_core::settings::{Key, Settings};
use unbraid_data::Form;
use unbraid_kernels::Isa;

use crate::flows::{FlowSpec, Flows};
use crate::generative::Generative;
use crate::loader::Labelled;
use crate::networks::Plan;
use crate::parameter::{Arrays, MismatchedArray};
use crate::reading::Readings;
use crate::regularisers::custom::CustomTerm;
use crate::samples::Samples;
use crate::statistics::TrainingSamples;

/// Every method; the first is that of a preset which names none. Help and the configuration's keys follow from this.
pub const METHODS: &[MethodInfo] = &[
    beta_tcvae::INFO,
    beta_vae::INFO,
    annealed_vae::INFO,
    factor_vae::INFO,
    dip_vae::INFO_I,
    dip_vae::INFO_II,
    ada_gvae::INFO,
    qlae::INFO,
    flow::keys::INFO,
    gan::did::keys::INFO,
    gan::infogan_cr::INFO,
];

/// A method's entry in [`METHODS`].
#[derive(Debug)]
pub struct MethodInfo {
    /// Its name on the command line.
    pub name: &'static str,
    /// What it does, in a line.
    pub summary: &'static str,
    /// What sort of method it is.
    pub family: Family,
    /// The settings that shape its networks, which are stored with the weights.
    pub network_keys: &'static [Key],
    /// The settings of its loss.
    pub loss_keys: &'static [Key],
    /// The smallest batch on which its loss is defined.
    pub min_batch: usize,
    /// How large it would be.
    pub size: fn(&ModelConfig) -> ModelSize,
    /// Makes it, untrained.
    pub build: fn(&ModelConfig) -> Box<dyn Method>,
}

/// Methods that take the same data, and are judged alike.
#[derive(Debug)]
pub enum Family {
    /// It takes any samples and any regulariser.
    Autoencoder,
    /// It learns from whole sequences of images, and so needs a [`FlowSpec`].
    Flows {
        /// Settings of the trainer whose defaults it changes.
        defaults: &'static [Key],
    },
    /// It trains a generator of images.
    Adversarial {
        /// Settings of the trainer whose defaults it changes.
        defaults: &'static [Key],
        /// Says which of its settings contradict each other.
        check: fn(&Settings) -> Result<(), String>,
    },
}

impl MethodInfo {
    /// Whether it is of [`Family::Flows`].
    pub fn learns_flows(&self) -> bool {
        matches!(self.family, Family::Flows { .. })
    }

    /// Whether it is of [`Family::Autoencoder`].
    pub fn is_autoencoder(&self) -> bool {
        matches!(self.family, Family::Autoencoder)
    }

    /// Settings of the trainer whose defaults it changes.
    pub fn defaults(&self) -> &'static [Key] {
        match self.family {
            Family::Flows { defaults } | Family::Adversarial { defaults, .. } => defaults,
            Family::Autoencoder => &[],
        }
    }
}

/// All that a method is built from.
pub struct ModelConfig<'a> {
    /// Values for the keys of the method and of its regularisers.
    pub settings: &'a Settings,
    /// What a sample is.
    pub form: Form,
    /// The training data, unless the method is only to encode and decode.
    pub data: Option<TrainingSamples<'a>>,
    /// Samples in the training data.
    pub rows: usize,
    /// The flows to learn, if the method learns any.
    pub flow_spec: Option<FlowSpec>,
    /// The run's seed.
    pub seed: u64,
    /// The kernels to use.
    pub isa: Isa,
}

impl ModelConfig<'_> {
    fn flow_spec(&self) -> &FlowSpec {
        self.flow_spec.as_ref().expect("a method with flows")
    }
}

/// How many values a method holds.
pub struct ModelSize {
    /// Dimensions of the code.
    pub latents: usize,
    /// Learned values in the model.
    pub parameters: usize,
    /// Learned values that only training needs.
    pub training_parameters: usize,
    /// Samples for each unit of `batch_size`.
    pub views: usize,
    /// Working values for each sample of a batch.
    pub per_sample: usize,
    /// Working values for each pair of samples in a batch.
    pub per_pair: usize,
}

impl ModelSize {
    /// Roughly the memory that training takes.
    pub fn bytes(&self, batch: usize) -> f64 {
        // A parameter has a gradient and two moments, and saving copies it and the moments twice.
        let [parameters, per_sample, per_pair, batch] = [
            self.parameters + self.training_parameters,
            self.per_sample,
            self.per_pair,
            self.views * batch,
        ]
        .map(|count| count as f64);
        4.0 * (10.0 * parameters + batch * (per_sample + batch * per_pair))
    }
}

/// What a method is given for one step.
pub struct Step {
    /// The steps before this one, and those of the whole run.
    pub progress: Progress,
    /// The learning rate.
    pub lr: f64,
    /// The factor, from 1 down to 0, by which that rate has decayed.
    pub lr_decay: f64,
    /// The batch. Of sequences, each one's frames lie together.
    pub(crate) samples: Tensor<2>,
    /// For each sequence, its transformation if training may know it. These are in rising order.
    pub transformations: Vec<Option<usize>>,
    /// A second batch, if the run uses labels.
    pub(crate) labelled: Option<Labelled>,
}

impl Step {
    /// Where it is taken.
    pub(crate) fn device(&self) -> Device {
        self.samples.device()
    }
}

/// Loss terms by name. The parts come before the total, `loss`, so that the first term that is not
/// finite is the cause.
pub type Terms = Vec<(&'static str, f64)>;

/// The most that a term should reach in healthy training.
#[derive(Clone, Debug, PartialEq)]
pub struct Bound {
    /// The term's name.
    pub term: &'static str,
    /// The value.
    pub most: f64,
    /// Whether passing it ends the run as diverged, or else only flags it.
    pub is_fatal: bool,
    /// The likely cause, and what to try.
    pub advice: String,
}

impl Bound {
    /// The warning for a run that passed it. The log's means do not tell the `step`.
    pub fn flag(&self, step: Option<u64>) -> String {
        let when = step.map_or_else(String::new, |step| format!(" at step {step}"));
        format!(
            "'{}' passed {}{when}. {}",
            self.term, self.most, self.advice
        )
    }
}

/// The posterior of each of some samples, `[samples, latents]`.
pub struct Codes {
    /// The means, which are the representation.
    pub mean: Array2<f32>,
    /// The logarithms of the variances. `None` for codes that are not sampled.
    pub log_variance: Option<Array2<f32>>,
}

/// A way to learn a representation, with its networks and optimisers.
pub trait Method: Send + Sync {
    /// Moves its parameters to the device of the coming steps. Only on the CPU can it encode and
    /// decode.
    fn place(&mut self, device: &Device);

    /// Updates the weights once. Returns the loss before the update.
    fn step(&mut self, step: &Step) -> Readings;

    /// The terms of [`Method::step`], with no update.
    fn loss(&self, step: &Step) -> Terms;

    /// Gives the regulariser [`CUSTOM`](crate::CUSTOM) its formula, if it is in use.
    fn supply(&mut self, _: CustomTerm) {}

    /// The bounds on its terms, beside that all must be finite.
    fn bounds(&self) -> Vec<Bound> {
        Vec::new()
    }

    /// The codes of some samples.
    fn encode(&self, samples: &Samples) -> Codes;

    /// For each code, a sample as its data set would write it. In a row, each label has its
    /// probability.
    fn decode(&self, codes: ArrayView2<f32>) -> Array2<f32>;

    /// Each sample's reconstruction loss, from its code with no noise.
    fn reconstruction(&self, samples: &Samples) -> Vec<f64>;

    /// The flows that it has learned, if it learns any.
    fn flows(&self) -> Option<&dyn Flows> {
        None
    }

    /// Its generator, if it is adversarial.
    fn generative(&self) -> Option<&dyn Generative> {
        None
    }

    /// Its networks as plain arrays.
    fn plan(&self) -> Plan;

    /// What encoding and decoding need.
    fn weights(&self) -> Arrays;

    /// Takes back what [`Method::weights`] gave.
    fn load_weights(&mut self, arrays: &Arrays) -> Result<(), MismatchedArray>;

    /// What further training needs besides the weights.
    fn state(&self) -> Arrays;

    /// Takes back what [`Method::state`] gave.
    fn load_state(&mut self, arrays: &Arrays) -> Result<(), MismatchedArray>;
}

#[cfg(test)]
mod golden;
