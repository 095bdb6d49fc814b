//! Unsupervised disentanglement ranking (Duan et al.).

use ndarray::{Array2, ArrayView2};
use rayon::prelude::*;
use unbraid_core::{Context, Error};

use crate::Codes;
use crate::fit::lasso::Lasso;
use crate::input::Limits;
use crate::prepared::{check_codes, check_length};
use crate::shared::{check_pairs, from_columns};
use crate::stats::{max, mean, quantile, ranks, ratio, standardised};

/// A latent is informative if its mean KL exceeds this.
const MIN_KL: f64 = 0.01;
const LASSO_ALPHA: f64 = 0.1;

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
/// latents match those of the others one to one. Disentangled models agree up to order and sign,
/// while entangled ones each differ in their own way.
///
/// Each model is given as its codes for the same samples, and each latent's mean KL from the prior.
pub fn udr(
    models: &[(Codes, &[f64])],
    similarity: Similarity,
    context: &Context,
) -> Result<Vec<f64>, Error> {
    check(models)?;
    context.install(|| Ok(median_agreements(models, similarity)))
}

fn check(models: &[(Codes, &[f64])]) -> Result<(), Error> {
    if models.len() < 2 {
        return Err(Error::Data(format!(
            "UDR compares models with each other, so it needs at least 2; it was given {}",
            models.len()
        )));
    }
    for (model, (codes, mean_kl)) in models.iter().enumerate() {
        check_codes(codes.view())?;
        let (rows, latents) = codes.view().dim();
        check_length(
            models[0].0.view(),
            &format!("model {model} (counting from 0)"),
            rows,
        )?;
        if mean_kl.len() != latents || !mean_kl.iter().all(|kl| kl.is_finite()) {
            return Err(Error::Data(format!(
                "model {model} (counting from 0) has {latents} latents; give one finite mean KL for each"
            )));
        }
        let informative = mean_kl.iter().filter(|&&kl| kl > MIN_KL).count();
        check_pairs(informative, Limits::EXACT)
            .map_err(|why| Error::Data(format!("UDR cannot rank these models: {why}")))?;
    }
    Ok(())
}

fn median_agreements(models: &[(Codes, &[f64])], similarity: Similarity) -> Vec<f64> {
    let latents: Vec<_> = models
        .par_iter()
        .map(|model| informative(model, similarity))
        .collect();
    let median_agreement = |b: usize| {
        let others = (0..models.len()).filter(|&a| a != b);
        let pairs = others.map(|a| agreement(latents[a].view(), latents[b].view(), similarity));
        quantile(&mut pairs.collect::<Vec<_>>(), 0.5)
    };
    (0..models.len())
        .into_par_iter()
        .map(median_agreement)
        .collect()
}

/// The informative latents, standardised.
fn informative((codes, mean_kl): &(Codes, &[f64]), similarity: Similarity) -> Array2<f64> {
    let (rows, latents) = codes.view().dim();
    let columns = (0..latents).filter(|&j| mean_kl[j] > MIN_KL).map(|j| {
        let z: Vec<f64> = (0..rows).map(|row| codes.view().get(row, j)).collect();
        match similarity {
            Similarity::Lasso => standardised(&z),
            Similarity::Spearman => standardised(&ranks(&z)),
        }
    });
    from_columns(&columns.collect::<Vec<_>>())
}

fn agreement(a: ArrayView2<f64>, b: ArrayView2<f64>, similarity: Similarity) -> f64 {
    if a.is_empty() || b.is_empty() {
        return 0.0;
    }
    let relation = match similarity {
        Similarity::Spearman => a.t().dot(&b) / a.nrows() as f64,
        Similarity::Lasso => {
            let lasso = Lasso::new(a);
            let fits = b
                .columns()
                .into_iter()
                .map(|z| lasso.fit(z, LASSO_ALPHA).weights.to_vec());
            from_columns(&fits.collect::<Vec<_>>())
        }
    };
    let strength = relation.abs();
    (relative_strength(strength.view()) + relative_strength(strength.t())) / 2.0
}

fn relative_strength(strength: ArrayView2<f64>) -> f64 {
    let rows = strength.rows().into_iter();
    mean(rows.map(|row| ratio(max(row.iter().copied()).powi(2), row.sum())))
}
