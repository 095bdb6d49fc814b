//! The gap of one set of rows.

use unbraid_core::{Error, Result};
use unbraid_ot::{Cloud, Convergence, Cost, GapSolver, Pair, Stat};

use super::embedding::select;
use crate::Embedding;

/// The results of solving one batch.
pub(super) struct BatchGap {
    pub dst: f64,
    pub gw_energy: f64,
    pub gmg: f64,
    pub gmg_entropic: f64,
    pub covariance_limit: f64,
    pub plan_entropy: f64,
    /// The entropy of the rows' weights: `ln n`, unless the gap is robust.
    pub weight_entropy: f64,
    pub epsilon: f64,
    pub convergence: Convergence,
    /// For X and Y, how many rows have no direction.
    pub blanks: [usize; 2],
    /// For X and Y, whether all pairs of rows have one cost.
    pub flat: [bool; 2],
    /// Whether X and Y hold the same numbers.
    pub same: bool,
}

impl BatchGap {
    pub fn measure(
        embedding: &Embedding,
        rows: &[usize],
        cost: Cost,
        solver: &GapSolver,
    ) -> Result<Self> {
        let sides = embedding.sides();
        let points = sides.map(|(_, codes)| select(codes, rows));
        let cloud = |side: usize| {
            Cloud::new(points[side].view(), cost)
                .map_err(|error| Error::Data(format!("in {}, {error}", sides[side].0)))
        };
        let (clouds, same) = ([cloud(0)?, cloud(1)?], points[0] == points[1]);
        drop(points);
        let has_no = |stat| [0, 1].map(|side| clouds[side].geometry().stat(stat) == 0.0);
        let flat = has_no(Stat::Std);
        if solver.stat.is_some_and(|stat| has_no(stat) != flat) && !flat.contains(&true) {
            return Err(Error::Setting(
                "the costs of centred points have the mean 0, which leaves epsilon at 0; \
                 use --stat std"
                    .into(),
            ));
        }
        let pair = Pair::new(&clouds[0], &clouds[1]).map_err(explain)?;
        let gap = solver.solve(pair).map_err(explain)?;
        Ok(Self {
            dst: gap.dst,
            gw_energy: gap.gw_energy,
            gmg: gap.gmg,
            gmg_entropic: gap.gmg_entropic,
            covariance_limit: -2.0 * gap.pair.covariance(),
            plan_entropy: gap.plan_entropy,
            weight_entropy: gap.pair.weight_entropy(),
            epsilon: gap.epsilon,
            convergence: gap.convergence,
            blanks: clouds.each_ref().map(Cloud::blanks),
            flat,
            same,
        })
    }
}

pub(crate) fn explain(error: unbraid_ot::Error) -> Error {
    use unbraid_ot::Error::{Interrupted, NoMass, Setting, TinyEpsilon};
    match error {
        Interrupted => Error::Interrupted { saved: None },
        TinyEpsilon { .. } => Error::Setting(format!("{error} with --epsilon0, or use --stat max")),
        NoMass => Error::Setting(format!("{error} with --rho")),
        Setting { .. } => Error::Setting(format!("{error}; scale X and Y nearer to 1")),
        _ => Error::Data(error.to_string()),
    }
}
