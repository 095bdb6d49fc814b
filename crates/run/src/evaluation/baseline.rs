//! Compares a model of a table with PCA of the same size.

use ndarray::{Array2, ArrayView1};
use serde::Serialize;
use unbraid_core::number::fixed;
use unbraid_core::text::counted;
use unbraid_data::{Counts, Dataset};
use unbraid_learn::{Loader, Samples};
use unbraid_report::Block;

use super::reconstruction::Groups;
use crate::linear::{Pca, Rows};
use crate::model::Run;

/// The share of a table's variance that a model and PCA reconstruct, in the standardised columns.
#[derive(Clone, Copy, Debug, Serialize)]
#[non_exhaustive]
pub struct VarianceExplained {
    /// The model's share.
    pub model: f64,
    /// The share of PCA, fitted to the same training rows.
    pub pca: f64,
    /// PCA's components, which are as many as the model's active latents.
    pub components: usize,
    /// The rows that were measured.
    pub rows: usize,
    /// Whether training never saw those rows. Otherwise none were held out.
    pub is_held_out: bool,
    /// Whether the shares are of the Poisson deviance, which takes the variance's place for counts.
    pub is_deviance: bool,
}

impl Run {
    /// `None` for images, and for rows that do not vary.
    pub(crate) fn variance_explained(
        &self,
        data: &dyn Dataset,
        loader: &Loader,
        groups: &Groups,
        active_latents: usize,
    ) -> Option<VarianceExplained> {
        let counts = data.table()?.counts();
        let training = Rows::of(data, loader);
        let axes = Pca::of(&training, active_latents).axes.mapv(|x| x as f32);
        let is_held_out = !groups.held_out.is_empty();
        let rows = if is_held_out {
            &groups.held_out
        } else {
            &groups.training
        };
        let mut errors = [0.0; 3];
        for rows in rows.chunks(self.batch_size()) {
            let samples = Samples::gather(data, rows);
            let centred = Rows::around(data, rows.to_vec(), training.mean.clone());
            let predictions = [
                self.predict(self.model.method.encode(&samples).mean.view()),
                centred.matrix().dot(&axes).dot(&axes.t()) + &training.mean,
                Array2::zeros(samples.view().dim()) + &training.mean,
            ];
            for (error, predicted) in errors.iter_mut().zip(&predictions) {
                for (x, predicted) in samples.view().rows().into_iter().zip(predicted.rows()) {
                    *error += counts.map_or_else(
                        || squared_error(x, predicted),
                        |counts| deviance(counts, x, predicted),
                    );
                }
            }
        }
        let [model, pca, constant] = errors;
        (constant > 0.0).then(|| VarianceExplained {
            model: 1.0 - model / constant,
            pca: 1.0 - pca / constant,
            components: axes.ncols(),
            rows: rows.len(),
            is_held_out,
            is_deviance: counts.is_some(),
        })
    }
}

fn squared_error(x: ArrayView1<f32>, predicted: ArrayView1<f32>) -> f64 {
    let errors = x.iter().zip(predicted).filter(|(x, _)| !x.is_nan());
    errors
        .map(|(x, predicted)| f64::from(x - predicted).powi(2))
        .sum()
}

/// Half the Poisson deviance of a row of counts, given its total.
fn deviance(counts: &Counts, x: ArrayView1<f32>, predicted: ArrayView1<f32>) -> f64 {
    // PCA predicts shares of zero and below, for which any count would cost infinitely much.
    const FLOOR: f64 = 0.1;
    let known = || (0..counts.columns()).filter(|&j| !x[j].is_nan());
    let share = |j| counts.share(j, predicted[j]).max(FLOOR * counts.shares[j]);
    let sum: f64 = known().map(share).sum();
    let seen = known()
        .map(|j| (j, counts.share(j, x[j])))
        .filter(|&(_, seen)| seen > 0.0);
    let divergence: f64 = seen
        .map(|(j, seen)| seen * (seen * sum / share(j)).ln())
        .sum();
    divergence * counts.total(x.as_slice().expect("a sample in one piece"))
}

impl VarianceExplained {
    /// What the shares are of.
    pub(crate) fn noun(&self) -> &'static str {
        if self.is_deviance {
            "deviance"
        } else {
            "variance"
        }
    }

    /// The comparison, as one line.
    pub(crate) fn text(&self) -> String {
        let noun = if self.is_held_out {
            "held-out row"
        } else {
            "training row"
        };
        format!(
            "{} on {}, against {} for PCA with {}",
            fixed(self.model, 3),
            counted(self.rows, noun),
            fixed(self.pca, 3),
            counted(self.components, "component")
        )
    }

    pub(crate) fn claim(&self) -> Block {
        let (noun, text) = (self.noun(), self.text());
        Block::Claim(
            format!("The {noun} explained is {text}."),
            "That is the share which survives encoding and decoding, with all columns on the model’s scale.".into(),
        )
    }
}
