//! A term that the library's caller supplies.

use unbraid_core::settings::Key;

use super::batch::{Batch, Part, Slope, Term};
use super::regulariser::{Regulariser, RegulariserInfo};
use crate::engine::{Inputs, to_f64};
use crate::model_config::CustomTerm;

/// The regulariser whose formula is [`ModelConfig::custom`].
pub const CUSTOM: RegulariserInfo = RegulariserInfo {
    min_batch: 1,
    ..RegulariserInfo::new(
        "custom",
        "a term of your own, given from Rust or Python",
        &[Key::weight("custom.weight", 1.0, "weight of your term")],
        "custom_gradient_ratio",
        |config| Box::new(Custom(config.custom.clone())),
    )
};

/// The name of the step's number among its inputs.
const STEP: &str = "custom_step";

/// It has no formula in a model that is built only for its initial weights.
struct Custom(Option<CustomTerm>);

impl Regulariser for Custom {
    fn draw(&self, step: u64, inputs: &mut Inputs) {
        inputs.weight(STEP, step as f64);
    }

    fn evaluate(&self, batch: &Batch) -> Term {
        let formula = self.0.as_ref().expect("a formula, checked before training");
        let step = batch.step.weight(STEP).on_host() as u64;
        let (value, gradient) = formula(step, &to_f64(&batch.tensors.mean));
        Term::new(value, vec![(Part::Mean, Slope::Array(gradient))])
    }
}
