//! Unsupervised measures of several models' codes for the same rows.

use ndarray::{Array2, ArrayView2, Axis};
use rayon::prelude::*;

use crate::metric::{best_matching, gaussian_total_correlation};
use crate::stats::{centre, ranks, standardised};

/// How well each latent of each model recurs in the other models, from 0 to 1. It is the absolute
/// rank correlation with its partner in the best one-to-one matching, or 0 if it has none, averaged
/// over the other models.
///
/// The models are two or more arrays of finite codes, with equally many rows.
pub fn recurrence(models: &[ArrayView2<f64>]) -> Vec<Vec<f64>> {
    let rank = |codes: &ArrayView2<f64>| {
        let mut ranked = codes.to_owned();
        for mut column in ranked.columns_mut() {
            let values = standardised(&ranks(&column.to_vec()));
            column.assign(&ndarray::aview1(&values));
        }
        ranked
    };
    let ranked: Vec<Array2<f64>> = models.par_iter().map(rank).collect();
    let of_model = |(place, own): (usize, &Array2<f64>)| {
        let mut means = vec![0.0; own.ncols()];
        let others = ranked.iter().enumerate().filter(|&(k, _)| k != place);
        for (_, other) in others.filter(|(_, other)| !own.is_empty() && !other.is_empty()) {
            let strength = (own.t().dot(other) / own.nrows() as f64).abs();
            for pair in best_matching(strength.view()) {
                means[pair.0] += strength[pair].min(1.0) / (models.len() - 1) as f64;
            }
        }
        means
    };
    ranked.par_iter().enumerate().map(of_model).collect()
}

/// The Gaussian total correlation, in nats, of samples from posteriors with these `means` and, for
/// each latent, this mean variance. The samples' covariance follows from those, so none is drawn.
///
/// Constant latents are dropped. `None` if all are, or if the result is infinite.
pub fn sampled_total_correlation(means: ArrayView2<f64>, variances: &[f64]) -> Option<f64> {
    let centres = means.columns().into_iter().map(|z| centre(&z.to_vec()));
    let centred = &means - &ndarray::Array1::from_iter(centres);
    let mut covariance = centred.t().dot(&centred) / (means.nrows().max(2) - 1) as f64;
    covariance
        .diag_mut()
        .scaled_add(1.0, &ndarray::aview1(variances));
    let kept = Vec::from_iter((0..variances.len()).filter(|&j| covariance[[j, j]].is_normal()));
    let covariance =
        (!kept.is_empty()).then(|| covariance.select(Axis(0), &kept).select(Axis(1), &kept))?;
    gaussian_total_correlation(&covariance)
}
