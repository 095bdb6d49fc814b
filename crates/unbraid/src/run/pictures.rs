//! What the decoder draws: traversals and reconstructions.

use ndarray::{Array1, Array2, ArrayView1, ArrayView2, Axis, s};
use unbraid_data::Dataset;
use unbraid_learn::Images;
use unbraid_report::{Latent, Picture, Traversal};

use super::Run;
use super::survey::Survey;
use crate::Scores;

/// Samples whose codes a traversal starts from.
const BASES: usize = 4;
/// Large images get fewer bases, to keep their frames within about this.
const FRAME_BYTES: usize = 256 << 20;
const STEPS: usize = 25;
const RECONSTRUCTIONS: usize = 12;

/// More latents than this make a figure that nobody reads, and a page of many megabytes.
pub(super) const MAX_TRAVERSALS: usize = 32;

impl Run {
    /// A traversal for each latent, by falling KL.
    pub(super) fn traversals(&self, survey: &Survey, scores: Option<&Scores>) -> Vec<Traversal> {
        let means = survey.mean.view();
        let per_base = self.latents().min(MAX_TRAVERSALS) * STEPS * self.model.image.values();
        let bases = (FRAME_BYTES / per_base).clamp(1, BASES);
        let traversal = |latent: &Latent| {
            // An inactive latent's means barely move, so it is shown over the prior's range.
            let (low, high) = match latent.active {
                true => central_range(means.column(latent.index)),
                false => (-2.0, 2.0),
            };
            let film = |base: ArrayView1<f32>| {
                let mut codes = Array2::from_shape_fn((STEPS, base.len()), |(_, j)| base[j]);
                codes
                    .column_mut(latent.index)
                    .assign(&Array1::linspace(low, high, STEPS));
                self.decode(codes.view())
            };
            Traversal {
                latent: latent.clone(),
                range: (low.into(), high.into()),
                frames: means.outer_iter().take(bases).map(film).collect(),
            }
        };
        survey
            .latents(scores)
            .iter()
            .take(MAX_TRAVERSALS)
            .map(traversal)
            .collect()
    }

    /// Some images, each beside the decoding of its posterior mean.
    pub(super) fn reconstructions(
        &self,
        data: &dyn Dataset,
        survey: &Survey,
    ) -> Vec<(Picture, Picture)> {
        let count = RECONSTRUCTIONS.min(survey.rows.len());
        let images = Images::gather(data, &survey.rows[..count]);
        let inputs = images.pixels().chunks(self.model.image.values());
        let outputs = self.decode(survey.mean.view().slice_move(s![..count, ..]));
        inputs
            .map(|pixels| self.picture(pixels.into()))
            .zip(outputs)
            .collect()
    }

    fn decode(&self, codes: ArrayView2<f32>) -> Vec<Picture> {
        let mut pictures = Vec::new();
        for batch in codes.axis_chunks_iter(Axis(0), self.batch_size()) {
            let images = self.model.method.decode(batch);
            pictures.extend(images.outer_iter().map(|pixels| self.picture(pixels)));
        }
        pictures
    }

    fn picture(&self, pixels: ArrayView1<f32>) -> Picture {
        let [height, width, channels] = self.image_shape();
        let pixels = pixels.iter().map(|x| (255.0 * x).round() as u8).collect();
        Picture {
            height,
            width,
            channels,
            pixels,
        }
    }
}

/// The 1st and the 99th percentile: the decoder has seen few codes beyond them.
fn central_range(values: ArrayView1<f32>) -> (f32, f32) {
    let mut sorted = values.to_vec();
    sorted.sort_by(f32::total_cmp);
    let margin = sorted.len() / 100;
    (sorted[margin], sorted[sorted.len() - 1 - margin])
}
