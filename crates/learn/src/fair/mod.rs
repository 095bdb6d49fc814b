//! The networks of `unbraid fair`: the fair latent space, the contrastive heads that it is compared
//! with, and a small classifier that measures leakage.
//!
//! Each is trained as a [`FairLearner`]. Its weights then make a [`Flow`] or an [`Mlp`].

mod batches;
mod classifier;
mod contrastive;
mod flow;
mod latent;
mod learner;
mod losses;
mod mlp;

pub use batches::{Classes, Examples, SAMPLING};
pub use contrastive::{Contrast, TEMPERATURE, VIEW_NOISE};
pub use flow::Flow;
pub use latent::{LABEL_DIMS, LAMBDA_DI, LATENT_KEYS, SENSITIVE_DIMS};
pub use learner::FairLearner;
pub use mlp::Mlp;

#[cfg(test)]
mod tests;
