//! A term that the library's caller supplies.

use std::sync::Arc;

use ndarray::Array2;
use unbraid_core::settings::Key;

use super::{Batch, Place, Regulariser, RegulariserInfo, Term};

/// From the step and the posterior means to a value and its gradient. NaN ends the run.
pub type CustomTerm = Arc<dyn Fn(u64, &Array2<f64>) -> (f64, Array2<f64>) + Send + Sync>;

/// The regulariser whose formula comes through [`Method::supply`](crate::Method::supply).
pub const CUSTOM: RegulariserInfo = RegulariserInfo {
    name: "custom",
    summary: "a term of your own, given from Rust or Python",
    keys: &[Key::weight("custom.weight", 1.0, "λ")],
    ratio: "custom_gradient_ratio",
    min_batch: 1,
    per_pair: 0,
    build: |_| {
        Box::new(Custom(Arc::new(|_, mean| {
            (f64::NAN, Array2::zeros(mean.dim()))
        })))
    },
};

pub(crate) struct Custom(pub CustomTerm);

impl Regulariser for Custom {
    fn evaluate(&self, batch: &Batch) -> Term {
        let (value, gradient) = (self.0)(batch.step, &batch.mean);
        Term {
            value,
            details: Vec::new(),
            gradients: vec![(Place::Mean, gradient)],
        }
    }
}
