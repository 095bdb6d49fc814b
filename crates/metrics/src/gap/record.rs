//! A gap as the library returns it, and as JSON.

use ndarray::Array1;
use serde::Serialize;
use unbraid_core::FORMAT;
use unbraid_ot::{Cost, Stat};

use super::BatchGap;
use crate::GapOptions;

/// A plan within this many nats of the uniform one has found no pairing to speak of.
const NEARLY_UNIFORM: f64 = 0.05;

/// How much a map distorts geometry. `A` and `B` are the costs between the rows of X and of Y, and
/// `P` is the plan that pairs the rows anew. With several batches, each measure is their mean.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Gap {
    format: u64,
    /// The rows of each table.
    pub rows: usize,
    /// The rows in one solve, `n`.
    pub batch_size: usize,
    /// The number of solves.
    pub batches: usize,
    /// The cost that was used.
    pub cost: Cost,
    /// The statistic that was used.
    pub stat: Stat,
    /// The ε₀ that was used.
    pub epsilon0: f64,
    /// The ρ of a robust gap.
    pub rho: Option<f64>,
    /// The distortion: the mean of `(A_ij − B_ij)²`.
    pub dst: f64,
    /// The distortion that is left under the plan.
    pub gw_energy: f64,
    /// `dst − gw_energy`. The plan is blurred, so this is often negative.
    pub gmg: f64,
    /// `gmg + 2ε·H(P)`, whose gradient training follows.
    pub gmg_entropic: f64,
    /// `−2·Cov(A_ij, B_ij)`, which is `gmg` under the uniform plan.
    pub covariance_limit: f64,
    /// `H(P)`, in nats.
    pub plan_entropy: f64,
    /// `H(P)/ln n`: 1 for a permutation, 2 for the uniform plan. A robust gap divides by the
    /// entropy of its weights.
    pub plan_blur: f64,
    /// Whether the plan is so blurred that `gmg` says little more than `covariance_limit`.
    pub nearly_uniform: bool,
    /// `ε₀·stat(A)·stat(B)`
    pub epsilon: f64,
    /// Whether every solve met its tolerance.
    pub converged: bool,
    /// Gromov-Wasserstein steps, over all batches.
    pub steps: usize,
    /// Sinkhorn sweeps, over all steps.
    pub sweeps: usize,
    /// How the batches differ, if there are several.
    pub spread: Option<GapSpread>,
    /// Reasons to distrust the result.
    pub warnings: Vec<String>,
}

/// Standard deviations over the batches, each of the measure of the same name in [`Gap`].
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
#[allow(missing_docs)]
pub struct GapSpread {
    pub dst: f64,
    pub gw_energy: f64,
    pub gmg: f64,
    pub gmg_entropic: f64,
    pub covariance_limit: f64,
    pub plan_entropy: f64,
}

impl Gap {
    pub(super) fn new(
        batches: &[BatchGap],
        [rows, batch_size]: [usize; 2],
        options: &GapOptions,
        warnings: Vec<String>,
    ) -> Self {
        let all = |measure: fn(&BatchGap) -> f64| Array1::from_iter(batches.iter().map(measure));
        let mean = |measure| all(measure).sum() / batches.len() as f64;
        // Unscaled distortions can be too large to square.
        let deviation = |measure| {
            let length = (all(measure) - mean(measure)).fold(0.0, |sum: f64, &d| sum.hypot(d));
            length / (batches.len() as f64 - 1.0).sqrt()
        };
        let (plan_entropy, sharp) = (mean(|b| b.plan_entropy), mean(|b| b.weight_entropy));
        Self {
            format: FORMAT,
            rows,
            batch_size,
            batches: batches.len(),
            cost: options.cost,
            stat: options.chosen_stat(),
            epsilon0: options.epsilon0,
            rho: options.rho,
            dst: mean(|b| b.dst),
            gw_energy: mean(|b| b.gw_energy),
            gmg: mean(|b| b.gmg),
            gmg_entropic: mean(|b| b.gmg_entropic),
            covariance_limit: mean(|b| b.covariance_limit),
            plan_entropy,
            plan_blur: if sharp > 0.0 {
                plan_entropy / sharp
            } else {
                1.0
            },
            nearly_uniform: 2.0 * sharp - plan_entropy < NEARLY_UNIFORM,
            epsilon: mean(|b| b.epsilon),
            converged: batches.iter().all(|b| b.convergence.converged),
            steps: batches.iter().map(|b| b.convergence.steps).sum(),
            sweeps: batches.iter().map(|b| b.convergence.sweeps).sum(),
            spread: (batches.len() > 1).then(|| GapSpread {
                dst: deviation(|b| b.dst),
                gw_energy: deviation(|b| b.gw_energy),
                gmg: deviation(|b| b.gmg),
                gmg_entropic: deviation(|b| b.gmg_entropic),
                covariance_limit: deviation(|b| b.covariance_limit),
                plan_entropy: deviation(|b| b.plan_entropy),
            }),
            warnings,
        }
    }
}
