//! DCI's two summaries of a (latents, factors) importance matrix.

use ndarray::{ArrayView1, ArrayView2};

use crate::stats::{entropy, weighted_mean};

/// 1 if all importance sits in one entry, and 0 if it is spread evenly.
pub(crate) fn concentration(importance: ArrayView1<f64>) -> f64 {
    let smoothed = importance.iter().map(|r| r + 1e-11);
    1.0 - entropy(smoothed) / (importance.len() as f64).ln()
}

pub(crate) fn disentanglement(importance: ArrayView2<f64>) -> f64 {
    if importance.sum() == 0.0 {
        return 0.0;
    }
    let latents = importance.rows().into_iter();
    weighted_mean(latents.map(|row| (concentration(row), row.sum())))
}

pub(crate) fn completeness(importance: ArrayView2<f64>) -> f64 {
    disentanglement(importance.t())
}

#[cfg(test)]
mod tests {
    use ndarray::{Array2, array};

    use super::*;

    #[test]
    fn two_matrices_on_which_disentanglement_misleads() {
        let nearly_diagonal = Array2::<f64>::eye(11) * 0.78 + 0.02;
        assert!((disentanglement(nearly_diagonal.view()) - 0.599).abs() < 1e-3);
        let one_heavy_latent = array![[1.0, 0.0], [0.01, 0.09]];
        assert!((disentanglement(one_heavy_latent.view()) - 0.957).abs() < 1e-3);
    }
}
