//! A term that the library's caller supplies.

use std::sync::Arc;

use burn::prelude::*;
use ndarray::Array2;
use unbraid_core::Matrix;
use unbraid_core::settings::Key;
use unbraid_data::ImageShape;
use unbraid_kernels::Link;

use super::batch::{Batch, Part, Slope, Term};
use super::regulariser::{Regulariser, RegulariserInfo};
use crate::engine::{Inputs, Values, from_array, sigmoid, to_f64};

/// The Python function that a sweep takes as the formula. Nothing but a sweep loads it.
pub const CUSTOM_FUNCTION: Key = Key::text(
    "custom.function",
    "in a sweep, the Python function that gives the term, such as losses.py:sparsity",
);

/// The regulariser whose formula is [`ModelConfig::custom`](crate::ModelConfig::custom).
pub const CUSTOM: RegulariserInfo = RegulariserInfo {
    min_batch: 1,
    ..RegulariserInfo::new(
        "custom",
        "a term of your own, given from Rust or Python",
        &[
            Key::weight("custom.weight", 1.0, "weight of your term"),
            CUSTOM_FUNCTION,
        ],
        "custom_gradient_ratio",
        |config| {
            Box::new(Custom {
                formula: config.custom.clone(),
                image: config.form.image(),
            })
        },
    )
};

/// The formula of a caller's regulariser, which gives a value and its gradients. A value of NaN
/// ends the run.
pub type CustomTerm = Arc<dyn Fn(&CustomBatch) -> (f64, Gradients) + Send + Sync>;

/// What a custom regulariser receives at each training step. Each matrix has a row for each sample.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct CustomBatch {
    /// The number of steps taken so far.
    pub step: u64,
    /// The posterior means.
    pub mean: Matrix<f64>,
    /// The logarithms of the posterior variances, unless the encoder is deterministic.
    pub log_variance: Option<Matrix<f64>>,
    /// The codes that the decoder was given.
    pub sample: Matrix<f64>,
    /// The samples as the model sees them: pixels from 0 to 1, or a table's scaled numbers followed
    /// by its one-hot categories.
    pub inputs: Matrix,
    /// What the decoder predicts for the `inputs`.
    pub reconstructions: Matrix,
    /// The height, width and channels of an image, in the order of a row's values. `None` for a table.
    pub image_shape: Option<(usize, usize, usize)>,
}

/// The gradient of a custom term with respect to each part of its batch. `None` stands for zeros.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Gradients {
    /// With respect to the means.
    pub mean: Option<Matrix<f64>>,
    /// With respect to the logarithms of the variances.
    pub log_variance: Option<Matrix<f64>>,
    /// With respect to the sampled codes.
    pub sample: Option<Matrix<f64>>,
    /// With respect to the reconstructions.
    pub reconstructions: Option<Matrix>,
}

/// The gradient of a term that depends on the means alone.
impl From<Matrix<f64>> for Gradients {
    fn from(mean: Matrix<f64>) -> Self {
        Self {
            mean: Some(mean),
            ..Self::default()
        }
    }
}

/// The name of the step's number among its inputs.
const STEP: &str = "custom_step";

struct Custom {
    /// `None` in a model that is built only for its initial weights.
    formula: Option<CustomTerm>,
    image: Option<ImageShape>,
}

impl Regulariser for Custom {
    fn draw(&self, step: u64, inputs: &mut Inputs) {
        inputs.weight(STEP, step as f64);
    }

    fn evaluate(&self, batch: &Batch) -> Term {
        let formula = (self.formula.as_ref()).expect("a formula, checked before training");
        let (tensors, is_sigmoid) = (&batch.tensors, batch.link == Link::Sigmoid);
        let code = |tensor: &Tensor<2>| Matrix::from_array(to_f64(tensor));
        let rows = |tensor: &Tensor<2>| {
            Matrix::new(Values::of(tensor).to_vec(), tensor.dims()[1]).expect("whole rows")
        };
        let seen = CustomBatch {
            step: batch.step.weight(STEP).on_host() as u64,
            mean: code(&tensors.mean),
            log_variance: tensors.log_variance.as_ref().map(code),
            sample: code(&tensors.sample),
            inputs: rows(&tensors.inputs),
            reconstructions: match is_sigmoid {
                true => rows(&sigmoid(batch.isa, &tensors.outputs)),
                false => rows(&tensors.outputs),
            },
            image_shape: self
                .image
                .map(|image| (image.height, image.width, image.channels)),
        };
        let (value, found) = formula(&seen);

        let at_outputs = found.reconstructions.map(|gradient| {
            let mut gradient = gradient.view().to_owned();
            if is_sigmoid {
                gradient.zip_mut_with(&seen.reconstructions.view(), |g, p| *g *= p * (1.0 - p));
            }
            let tensor = from_array(gradient.view(), &batch.step.device());
            (Part::Outputs, Slope::Tensor(tensor))
        });
        let at_code = [
            (Part::Mean, found.mean),
            (Part::Sample, found.sample),
            (Part::LogVariance, found.log_variance),
        ];
        let at_code = (at_code.into_iter())
            .filter_map(|(part, gradient)| Some((part, Slope::Array(gradient?.view().to_owned()))));
        let mut gradients = Vec::from_iter(at_outputs.into_iter().chain(at_code));
        // The log needs one gradient for its ratio.
        if gradients.is_empty() {
            gradients.push((Part::Mean, Slope::Array(Array2::zeros(tensors.mean.dims()))));
        }
        Term::new(value, gradients)
    }
}
