//! What an image decoder draws: traversals and reconstructions.

use ndarray::{Array1, Array2, ArrayView1, ArrayView2};
use unbraid_data::{Dataset, ImageShape};
use unbraid_learn::Samples;
use unbraid_report::{Latent, Picture, Traversal};

use crate::data::images::picture;
use crate::evaluation::sample::EncodedSample;
use crate::model::Run;

/// The number of samples whose codes a traversal starts from.
const BASES: usize = 4;
/// The memory budget of the frames. Large images get fewer base samples to stay within it.
const FRAME_BYTES: usize = 256 << 20;
const STEPS: usize = 25;
const RECONSTRUCTIONS: usize = 12;

impl Run {
    /// A traversal for each of the `latents`.
    pub(crate) fn films(
        &self,
        shape: ImageShape,
        encoded: &EncodedSample,
        starts: Option<ArrayView2<f32>>,
        latents: &[Latent],
    ) -> Vec<Traversal> {
        let means = encoded.mean.view();
        let starts = starts.map_or(means, ArrayView2::reborrow);
        let bases = (FRAME_BYTES / (latents.len() * STEPS * shape.values())).clamp(1, BASES);
        let traversal = |latent: &Latent| {
            // An inactive latent's means barely move, so it is shown over the prior's range.
            let (low, high) = match latent.active {
                true => central_range(means.column(latent.index)),
                false if self.model.method.generative().is_some() => (-1.0, 1.0),
                false => (-2.0, 2.0),
            };
            let film = |base: ArrayView1<f32>| {
                let mut codes = Array2::from_shape_fn((STEPS, base.len()), |(_, j)| base[j]);
                codes
                    .column_mut(latent.index)
                    .assign(&Array1::linspace(low, high, STEPS));
                self.draw(shape, codes.view())
            };
            Traversal {
                latent: latent.clone(),
                range: (low.into(), high.into()),
                frames: starts.outer_iter().take(bases).map(film).collect(),
            }
        };
        latents.iter().map(traversal).collect()
    }

    /// The first few of the `rows`, each beside the decoding of its posterior mean.
    pub(crate) fn pairs(
        &self,
        shape: ImageShape,
        data: &dyn Dataset,
        rows: &[usize],
    ) -> Vec<(Picture, Picture)> {
        let images = Samples::gather(data, &rows[..RECONSTRUCTIONS.min(rows.len())]);
        let inputs = images.values().chunks(shape.values());
        let outputs = self.draw(shape, self.model.method.encode(&images).mean.view());
        inputs
            .map(|pixels| picture(shape, pixels))
            .zip(outputs)
            .collect()
    }
}

/// The 1st and the 99th percentile. The decoder has seen few codes outside that range.
fn central_range(values: ArrayView1<f32>) -> (f32, f32) {
    let mut sorted = values.to_vec();
    sorted.sort_by(f32::total_cmp);
    let margin = sorted.len() / 100;
    (sorted[margin], sorted[sorted.len() - 1 - margin])
}
