//! Compares a model of a table with PCA of the same size.

use ndarray::{Array2, Zip};
use serde::Serialize;
use unbraid_core::number::fixed;
use unbraid_core::text::counted;
use unbraid_data::Dataset;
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
        data.table()?;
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
                Zip::from(samples.view())
                    .and(predicted)
                    .for_each(|&x, &predicted| {
                        *error += if x.is_nan() {
                            0.0
                        } else {
                            f64::from(x - predicted).powi(2)
                        };
                    });
            }
        }
        let [model, pca, constant] = errors;
        (constant > 0.0).then(|| VarianceExplained {
            model: 1.0 - model / constant,
            pca: 1.0 - pca / constant,
            components: axes.ncols(),
            rows: rows.len(),
            is_held_out,
        })
    }
}

impl VarianceExplained {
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
        let meaning = "It is the share of the standardised columns’ variance that survives encoding and decoding.";
        Block::Claim(
            format!("The variance explained is {}.", self.text()),
            meaning.into(),
        )
    }
}
