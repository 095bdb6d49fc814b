//! A term that the library's caller supplies.

use unbraid_core::settings::Key;

use super::batch::{Batch, GradientAt, Term};
use super::regulariser::{Regulariser, RegulariserInfo};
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

/// It has no formula in a model that is built only for its initial weights.
struct Custom(Option<CustomTerm>);

impl Regulariser for Custom {
    fn evaluate(&self, batch: &Batch) -> Term {
        let formula = self.0.as_ref().expect("a formula, checked before training");
        let (value, gradient) = formula(batch.step, &batch.mean);
        Term::new(value, vec![GradientAt::Mean(gradient)])
    }
}
