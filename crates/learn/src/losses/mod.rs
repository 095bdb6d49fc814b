//! Loss terms that several methods share. Each is summed over latents and averaged over the batch.

mod classes;
mod contrastive;
mod posterior;
mod total_correlation;

pub(crate) use classes::cross_entropy;
pub(crate) use contrastive::{contrastive, unit_rows};
pub(crate) use posterior::Posterior;
pub(crate) use total_correlation::{Decomposition, Estimator};
