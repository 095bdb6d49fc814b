//! Choosing among models without factors.

use unbraid_core::{Context, Error, Result};

use crate::UdrModel;
use crate::public::Codes;

/// How [`udr`] relates one model's latents to another's.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Similarity {
    /// The weights of a lasso regression.
    #[default]
    Lasso,
    /// Rank correlations.
    Spearman,
}

/// Unsupervised disentanglement ranking: a score from 0 to 1 for each model, by how nearly its
/// latents match those of the others one to one.
///
/// A model is its codes for the samples that all share, and each latent's mean KL from the prior.
pub fn udr(
    models: &[(Codes, &[f64])],
    similarity: Similarity,
    context: &Context,
) -> Result<Vec<f64>> {
    let models = models.iter().map(|(codes, mean_kl)| UdrModel {
        codes: codes.view(),
        mean_kl,
    });
    let models: Vec<_> = models.collect();
    let similarity = match similarity {
        Similarity::Lasso => crate::Similarity::Lasso,
        Similarity::Spearman => crate::Similarity::Spearman,
    };
    context.install(|| crate::udr(&models, similarity).map_err(Error::from))
}
