//! Gives collapsed latents new weights, so that they can take up faint factors.
//!
//! A latent that a strong penalty has switched off stays off when the penalty falls. The decoder
//! ignores it, so the encoder gets no gradient for it, and the other way round.

use ndarray::Axis;
use rand::{Rng, RngExt};
use rand_distr::StandardNormal;
use unbraid_core::settings::Key;

use super::latents::Latents;

pub(crate) const REVIVE_AT: Key = Key::times(
    "revive_at",
    "when to give collapsed latents new weights, such as 15%,26%",
);

/// A latent has collapsed if its means have a smaller standard deviation.
const COLLAPSED_DEVIATION: f32 = 0.2;

/// The standard deviation of a revived latent's means.
const REVIVED_DEVIATION: f32 = 0.9;

/// A revived latent's log variance, for every sample.
const REVIVED_LOG_VARIANCE: f32 = -2.0;

/// The standard deviation of a revived latent's weights in the decoder. With much smaller weights
/// it collapses again before the decoder learns to use it.
const DECODER_DEVIATION: f32 = 0.2;

/// Makes each collapsed latent after the first `named` a random projection of the encoder's features.
pub(super) fn revive(model: &mut impl Latents, named: usize, rng: &mut impl Rng) {
    let deviations = model.means().std_axis(Axis(0), 0.0);
    let latents = deviations.len();
    let collapsed =
        Vec::from_iter((named..latents).filter(|&j| deviations[j] < COLLAPSED_DEVIATION));
    if collapsed.is_empty() {
        return;
    }
    let mut normal = || rng.sample::<f32, _>(StandardNormal);
    model.code_layers().edit(|mut weights| {
        for &j in &collapsed {
            weights.head.column_mut(j).mapv_inplace(|_| normal());
            weights.head_bias[j] = 0.0;
            weights
                .first
                .row_mut(j)
                .mapv_inplace(|_| DECODER_DEVIATION * normal());
            // The log variances follow the means, if the encoder gives any.
            if weights.head_bias.len() > latents {
                weights.head.column_mut(latents + j).fill(0.0);
                weights.head_bias[latents + j] = REVIVED_LOG_VARIANCE;
            }
        }
    });
    let projections = model.means();
    model.code_layers().edit(|mut weights| {
        for &j in &collapsed {
            let values = projections.column(j);
            let (centre, deviation) = (values.mean().unwrap_or_default(), values.std(0.0));
            // If all samples are alike, the projection varies only by rounding errors.
            let varies = deviation > 1e-4 * centre.abs().max(1e-2);
            let scale = if varies {
                REVIVED_DEVIATION / deviation
            } else {
                0.0
            };
            weights
                .head
                .column_mut(j)
                .mapv_inplace(|weight| weight * scale);
            weights.head_bias[j] = -centre * scale;
        }
    });
}
