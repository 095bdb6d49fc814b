//! What a method is built from, and how large it will be.

use unbraid_core::settings::Settings;
use unbraid_data::{Form, ImageShape};
use unbraid_kernels::{Isa, Linear};

use crate::flows::FlowSpec;
use crate::loader::Loader;
use crate::regularisers::CustomTerm;
use crate::statistics::TrainingSamples;

/// All that a method is built from.
#[derive(Clone)]
pub struct ModelConfig<'a> {
    /// Values for the keys of the method and of its regularisers.
    pub settings: &'a Settings,
    /// The shape of an image, or the schema of a table's row.
    pub form: Form,
    /// The training data. `None` if the model is only to encode and decode.
    pub data: Option<TrainingSamples<'a>>,
    /// The number of samples in the data set.
    pub rows: usize,
    /// How many of the first latents are tied to labelled factors.
    pub named_latents: usize,
    /// The flows to learn, if the method learns any.
    pub flow_spec: Option<FlowSpec>,
    /// The formula of the regulariser `custom`, if that is in use.
    pub custom: Option<CustomTerm>,
    /// The seed of the initial weights and of the noise in training.
    pub seed: u64,
    /// The kernels to use.
    pub isa: Isa,
}

impl<'a> ModelConfig<'a> {
    /// For a model that will load stored weights.
    pub fn new(settings: &'a Settings, form: Form, isa: Isa) -> Self {
        Self {
            settings,
            form,
            data: None,
            rows: 1,
            named_latents: 0,
            flow_spec: None,
            custom: None,
            seed: 0,
            isa,
        }
    }

    /// For a model that will be trained on the batches of `loader`.
    pub fn for_training(settings: &'a Settings, loader: &'a Loader, isa: Isa) -> Self {
        let samples = loader.training_samples();
        Self {
            data: Some(samples),
            rows: samples.data.len(),
            named_latents: loader.labelled_factors(),
            flow_spec: loader.flow_spec(),
            seed: loader.seed(),
            ..Self::new(settings, samples.data.form(), isa)
        }
    }

    /// The shape of the images, for a method or a network that takes no tables.
    pub(crate) fn image(&self) -> ImageShape {
        self.form.image().expect("a model of images")
    }
}

/// The size of a method, counted in `f32` values.
pub struct ModelSize {
    /// Dimensions of the code.
    pub latents: usize,
    /// Learned values in the model.
    pub parameters: usize,
    /// Learned values that only training needs.
    pub training_parameters: usize,
    /// The samples in a batch for each unit of `batch_size`: 2 for pairs, for instance.
    pub views: usize,
    /// Working memory for each sample of a batch.
    pub per_sample: usize,
    /// Working memory for each pair of samples in a batch.
    pub per_pair: usize,
}

impl ModelSize {
    /// The size of a model that consists of `layers`, each shaped for a batch of one.
    pub(crate) fn of_layers(latents: usize, layers: &[Linear]) -> Self {
        let lengths = layers.iter().map(|layer| layer.lengths());
        Self {
            latents,
            parameters: lengths.clone().map(|[_, w, b, _]| w + b).sum(),
            training_parameters: 0,
            views: 1,
            per_sample: lengths.map(|[input, .., output]| input + output).sum(),
            per_pair: 0,
        }
    }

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
