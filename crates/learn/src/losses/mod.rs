//! Loss terms that several methods share. Each is summed over latents and averaged over the batch.

mod classes;
mod contrastive;
mod posterior;
mod total_correlation;

pub(crate) use classes::{cross_entropy, one_hot};
#[cfg(test)]
pub(crate) use contrastive::contrastive_loss;
pub(crate) use contrastive::{contrastive, contrastive_sets, draw_contrastive, unit_rows};
pub(crate) use posterior::Posterior;
pub(crate) use total_correlation::{Decomposition, Estimator};
