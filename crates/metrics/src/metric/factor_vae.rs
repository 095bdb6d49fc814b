//! The FactorVAE score (Kim and Mnih).

use ndarray::{Array1, Array2, Axis};

use crate::definition::{Computation, Definition, Extremes, Metric, Scope};
use crate::fit::units::USUAL_DEVIATIONS;
use crate::input::Defined;
use crate::random::Purpose;
use crate::shared::sampler::{TRAINING_POINTS, points, sampler};
use crate::stats::{accuracy, argmax, max, pick};
use crate::workspace::Workspace;

const VARIANCE_DRAWS: usize = 10_000;
/// Latents with a smaller standard deviation do not vote.
const MIN_DEVIATION: f64 = 0.05;

pub(super) const FACTOR_VAE: Metric = Metric::new(
    "factor_vae",
    "FactorVAE score",
    "How often the latent that varies least in a batch tells which factor was held fixed.",
    &VOTING,
    factor_vae,
)
.needing_two_factors()
.measuring(Definition::Modular);

static VOTING: Computation = Computation {
    name: "FactorVAE score",
    scope: Scope::Batches,
    extremes: Extremes::Factors,
    cost: |size| 1e6 * (40.0 + 12.0 * size.latents),
};

fn factor_vae(cx: &Workspace) -> Defined<f64> {
    let (sampler, seed) = (sampler(cx)?, cx.settings.seed);
    let overall = variances(sampler.any(VARIANCE_DRAWS, &mut seed.stream(Purpose::Variance, 0))?);
    // The threshold assumes the prior's unit scale. If all latents are far smaller than any
    // collapsed latent, the codes are in another unit, and the threshold is scaled to match.
    let widest = max(overall.iter().copied()).sqrt();
    let is_tiny = widest > 0.0 && widest < USUAL_DEVIATIONS.start;
    let least = MIN_DEVIATION * if is_tiny { widest } else { 1.0 };
    let kept: Vec<usize> = (0..overall.len())
        .filter(|&j| overall[j].sqrt() >= least)
        .collect();
    if kept.is_empty() {
        return Ok(0.0);
    }
    let (factors, stillest) = points(
        cx,
        &mut seed.stream(Purpose::FactorVae, 0),
        |factor, rng| {
            let within = variances(sampler.agreeing(factor, 1, cx.settings.batch, rng)?);
            Ok(argmax(kept.iter().map(|&j| -within[j] / overall[j])))
        },
    )?;

    let mut votes = Array2::<f64>::zeros((kept.len(), cx.table.factors.len()));
    for (&latent, &factor) in stillest.iter().zip(&factors).take(TRAINING_POINTS) {
        votes[[latent, factor]] += 1.0;
    }
    let elected = votes
        .map_axis(Axis(1), |votes| argmax(votes.iter().copied()))
        .to_vec();
    let predicted = pick(&elected, &stillest[TRAINING_POINTS..]);
    Ok(accuracy(&predicted, &factors[TRAINING_POINTS..]))
}

/// The variance of each column, with divisor n − 1.
fn variances(mut codes: Array2<f64>) -> Array1<f64> {
    let rows = codes.nrows() as f64;
    codes -= &(codes.sum_axis(Axis(0)) / rows);
    codes.pow2().sum_axis(Axis(0)) / (rows - 1.0)
}
