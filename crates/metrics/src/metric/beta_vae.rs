//! The BetaVAE score (Higgins et al.).

use ndarray::s;

use crate::definition::{Computation, Definition, Extremes, Metric, Scope};
use crate::fit::logistic::{Problem, logistic_cost};
use crate::fit::units::in_usual_units;
use crate::input::Defined;
use crate::random::Purpose;
use crate::shared::from_rows;
use crate::shared::sampler::{TRAINING_POINTS, points, sampler};
use crate::stats::{accuracy, mean};
use crate::workspace::Workspace;

pub(super) const BETA_VAE: Metric = Metric::new(
    "beta_vae",
    "BetaVAE score",
    "How often a linear classifier can tell which factor some pairs of codes have in common.",
    &PAIRING,
    beta_vae,
)
.needing_two_factors()
.measuring(Definition::Modular);

static PAIRING: Computation = Computation {
    name: "BetaVAE score",
    scope: Scope::Batches,
    extremes: Extremes::Factors,
    cost: |size| {
        2e6 * (40.0 + 10.0 * size.latents) + logistic_cost(1e4, size.latents, size.factors)
    },
};

fn beta_vae(cx: &Workspace) -> Defined<f64> {
    let sampler = sampler(cx)?;
    let rng = &mut cx.settings.seed.stream(Purpose::BetaVae, 0);
    let (factors, features) = points(cx, rng, |factor, rng| {
        let pairs = sampler.agreeing(factor, cx.settings.batch, 2, rng)?;
        let latents = pairs.columns().into_iter();
        Ok(latents
            .map(|z| mean((0..cx.settings.batch).map(|i| (z[2 * i] - z[2 * i + 1]).abs())))
            .collect())
    })?;
    let features = from_rows(&features);
    let features = in_usual_units(features.slice(s![..TRAINING_POINTS, ..]), features.view());
    let (train, evaluation) = factors.split_at(TRAINING_POINTS);
    let problem = Problem::new(features.slice(s![..TRAINING_POINTS, ..]), train);
    let model = problem.fit(1.0, &[], &cx.progress)?;
    Ok(accuracy(
        &model.predict(features.slice(s![TRAINING_POINTS.., ..])),
        evaluation,
    ))
}
