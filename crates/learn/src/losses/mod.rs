//! Loss terms. Each is summed over pixels or latents and averaged over the batch.

mod classes;
mod columns;
mod contrastive;
mod observation;
mod posterior;
mod total_correlation;
mod weighted;

pub(crate) use classes::cross_entropy;
pub(crate) use contrastive::{contrastive, unit_rows};
pub(crate) use observation::Observation;
pub use posterior::LOG_VARIANCE_RANGE;
pub(crate) use posterior::Posterior;
pub(crate) use total_correlation::{Decomposition, Estimator};
pub(crate) use weighted::Loss;
