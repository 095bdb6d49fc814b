//! The Gromov-Monge gap (Uscidda et al., 2025): the distortion that pairing codes and images anew
//! would remove. The remaining distortion is needed to match the prior, and is not penalised.

use unbraid_core::settings::{Key, Settings};
use unbraid_ot::{Gap, GapSolver, Stat};

use super::batch::{Batch, Term};
use super::map::{self, Map};
use super::regulariser::{AutoWeight, Regulariser, RegulariserInfo};
use crate::engine::{LazyScalar, Losses};

const WEIGHT: Key = Key::auto_weight("gmg.weight", "1..1", "weight of the gap, λ");
const MAP: [Key; 3] = map::keys(["gmg.on", "gmg.cost", "gmg.gradient"]);
const SOLVER: Key = Key::choice(
    "gmg.solver",
    &["entropic", "robust", "covariance"],
    "how the gap is computed; robust ignores outliers, and covariance needs no transport plan",
);
const EPSILON0: Key = Key::number(
    "gmg.epsilon0",
    0.1,
    [1e-4, 1e4],
    "entropic regularisation of the transport plan, from 1e-4",
);
const STAT: Key = Key::choice(
    "gmg.stat",
    Stat::NAMES,
    "the statistic of the costs by which epsilon0 is scaled",
);
const RHO: Key = Key::number(
    "gmg.rho",
    1.0,
    [0.01, 1e4],
    "with solver=robust, a smaller value ignores more outliers",
)
.needing(SOLVER.name, Some("robust"));

pub(super) const INFO: RegulariserInfo = RegulariserInfo {
    auto: Some(AutoWeight {
        per_nat: 0.075,
        logged: "gmg_weight",
    }),
    per_pair: 80,
    ..RegulariserInfo::new(
        "gmg",
        "the Gromov-Monge gap: distortion that the prior does not force (Uscidda et al., 2025)",
        &[WEIGHT, MAP[0], MAP[1], MAP[2], SOLVER, EPSILON0, STAT, RHO],
        "gmg_gradient_ratio",
        |config| Box::new(MongeGap::new(config.settings)),
    )
};

struct MongeGap {
    map: Map,
    /// `None` for the covariance limit.
    solver: Option<GapSolver<'static>>,
}

impl MongeGap {
    fn new(settings: &Settings) -> Self {
        let kind = settings.choice(SOLVER);
        let solver = GapSolver {
            epsilon0: settings.number(EPSILON0),
            stat: settings.choice(STAT).parse().ok(),
            rho: (kind == "robust").then(|| settings.number(RHO)),
            ..GapSolver::default()
        };
        Self {
            map: Map::new(settings, MAP),
            solver: (kind != "covariance").then_some(solver),
        }
    }
}

/// The terms for the log. `least_entropy` is that of a plan which pairs each point with one other.
fn details([entropic, entropy, converged]: [LazyScalar; 3], least_entropy: f64) -> Losses {
    vec![
        ("gmg_entropic", entropic),
        ("plan_entropy", entropy.clone()),
        ("plan_blur", entropy / least_entropy.max(1e-9)),
        ("plan_converged", converged),
    ]
}

impl Regulariser for MongeGap {
    fn evaluate(&self, batch: &Batch) -> Term {
        #[cfg(feature = "gpu")]
        if let Some(rows) = batch.rows_on_gpu().filter(|&rows| self.stays_on_gpu(rows)) {
            let statistic = match self.solver.and_then(|solver| solver.stat) {
                Some(Stat::Std) => unbraid_gpu::Statistic::Std,
                Some(Stat::Max) => unbraid_gpu::Statistic::Max,
                _ => unbraid_gpu::Statistic::Mean,
            };
            let measure =
                unbraid_gpu::Measure::Gap(self.solver.map_or(0.0, |solver| solver.epsilon0 as f32));
            let (term, found) = self.map.term_on_gpu(batch, measure, statistic);
            return Term {
                details: details(found.expect("a gap's details"), (rows as f64).ln()),
                ..term
            };
        }
        self.map.term(batch, |pair, back| {
            let gap = match self.solver {
                Some(solver) => solver.solve(pair)?,
                None => Gap::covariance_limit(pair),
            };
            let found = [
                gap.gmg_entropic,
                gap.plan_entropy,
                gap.convergence.converged.into(),
            ];
            Ok(Term {
                value: gap.gmg.into(),
                details: details(found.map(LazyScalar::from), gap.pair.weight_entropy()),
                gradients: back.gradients(|| gap.gradient_x(), &gap.gradient_y()),
            })
        })
    }

    fn stays_on_gpu(&self, rows: usize) -> bool {
        Map::fits_gpu(rows) && self.solver.is_none_or(|solver| !solver.needs_f64())
    }
}
