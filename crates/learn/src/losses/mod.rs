//! Loss terms. Each is summed over pixels or latents and averaged over the batch.

mod posterior;
mod total_correlation;

pub(crate) use posterior::Posterior;
pub(crate) use total_correlation::{Decomposition, Estimator};
