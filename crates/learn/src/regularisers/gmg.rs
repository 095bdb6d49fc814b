//! The Gromov-Monge gap (Uscidda et al., 2025): the distortion that pairing codes and images anew
//! would remove. The rest is the price of matching the prior, and goes free.

use unbraid_core::settings::{Key, Settings};
use unbraid_ot::{Gap, GapSolver, Stat};

use super::map::{self, Map};
use super::{Batch, Regulariser, RegulariserInfo, Term};

const WEIGHT: Key = Key::weight("gmg.weight", 300.0, "λ");
const MAP: [Key; 3] = map::keys(["gmg.on", "gmg.cost", "gmg.gradient"]);
const SOLVER: Key = Key::choice(
    "gmg.solver",
    &["entropic", "robust", "covariance"],
    "robust drops outliers; covariance needs no plan",
);
const EPSILON0: Key = Key::number(
    "gmg.epsilon0",
    0.1,
    [1e-4, 1e4],
    "blur of the plan, from 1e-4",
);
const STAT: Key = Key::choice(
    "gmg.stat",
    Stat::NAMES,
    "size of the costs, which scales the blur",
);
const RHO: Key = Key::number(
    "gmg.rho",
    1.0,
    [0.01, 1e4],
    "for robust: smaller drops more",
)
.needing(SOLVER.name, Some("robust"));

pub(super) const INFO: RegulariserInfo = RegulariserInfo {
    name: "gmg",
    summary: "the Gromov-Monge gap: distortion that the prior does not force (Uscidda et al., 2025)",
    keys: &[WEIGHT, MAP[0], MAP[1], MAP[2], SOLVER, EPSILON0, STAT, RHO],
    ratio: "gmg_gradient_ratio",
    min_batch: 2,
    per_pair: 80,
    build: |settings| Box::new(MongeGap::new(settings)),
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

impl Regulariser for MongeGap {
    fn evaluate(&self, batch: &Batch) -> Term {
        self.map.term(batch, |pair, back| {
            let gap = match self.solver {
                Some(solver) => solver.solve(pair)?,
                None => Gap::covariance_limit(pair),
            };
            Ok(Term {
                value: gap.gmg,
                details: vec![
                    ("gmg_entropic", gap.gmg_entropic),
                    ("plan_entropy", gap.plan_entropy),
                    (
                        "plan_blur",
                        gap.plan_entropy / gap.pair.weight_entropy().max(1e-9),
                    ),
                    ("plan_converged", gap.convergence.converged.into()),
                ],
                gradients: back.gradients(|| gap.gradient_x(), &gap.gradient_y()),
            })
        })
    }
}
