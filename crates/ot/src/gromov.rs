//! Entropic Gromov-Wasserstein: the plan between two spaces that best keeps their costs.
//!
//! The energy `E(P) = Σ (A_ik − B_jl)² P_ij P_kl` is not convex, so the start, `abᵀ`, is part of
//! the definition. ε is ott-jax's; POT needs twice as much for the same plan.

use ndarray::Array2;

use crate::error::{check_marginals, check_positive};
use crate::geometry::cross;
use crate::momentum::Momentum;
use crate::sinkhorn::Gibbs;
use crate::{Error, Geometry, Potentials, Real, Result, Sinkhorn, TransportPlan};

/// The solver's settings. The defaults are those used in training.
#[derive(Clone, Copy)]
pub struct GromovWasserstein<'a> {
    /// The solver stops when a step changes the plan by less than this, in the L1 norm.
    pub tolerance: f64,
    /// The most steps.
    pub max_steps: usize,
    /// After this many plain steps, a balanced solve goes on with momentum. By default it never does.
    pub plain_steps: usize,
    /// The solver of each step.
    pub sinkhorn: Sinkhorn<'a>,
}

impl Default for GromovWasserstein<'_> {
    fn default() -> Self {
        Self {
            tolerance: 1e-3,
            max_steps: 50,
            plain_steps: usize::MAX,
            sinkhorn: Sinkhorn::default(),
        }
    }
}

/// The work that a solve took, and whether it converged.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Convergence {
    /// The number of linear problems solved.
    pub steps: usize,
    /// The number of Sinkhorn sweeps over all linear problems.
    pub sweeps: usize,
    /// Whether the last linear problem and the plan both met their tolerances.
    pub converged: bool,
}

impl Convergence {
    /// The record of a plan that needed no solver.
    pub(crate) const EXACT: Self = Self {
        steps: 0,
        sweeps: 0,
        converged: true,
    };
}

/// The solution of a quadratic problem.
#[derive(Clone, Debug)]
pub struct Matching<T> {
    /// The transport plan, `P`.
    pub plan: TransportPlan<T>,
    /// Whether the solve converged, and the work that it took.
    pub convergence: Convergence,
}

impl GromovWasserstein<'_> {
    /// A solver with no limit on iterations. Each linear problem gets a tenth of `tolerance`.
    pub fn uncapped(tolerance: f64) -> Self {
        Self {
            tolerance,
            max_steps: usize::MAX,
            sinkhorn: Sinkhorn {
                tolerance: tolerance / 10.0,
                max_sweeps: usize::MAX,
                ..Sinkhorn::default()
            },
            ..Self::default()
        }
    }

    /// Repeats `P ← Sinkhorn(−2APB)`, warm-started from the previous potentials. The plan has the
    /// marginals `weights` even if it did not converge.
    pub fn solve<T: Real>(
        &self,
        [x, y]: [&Geometry<T>; 2],
        weights: [&[f64]; 2],
        epsilon: f64,
    ) -> Result<Matching<T>> {
        check_marginals(weights, (x.points(), y.points()), true)?;
        check_positive("epsilon", epsilon)?;
        let [a, b] = weights;
        let (left, right) = (x.operand().centred(a), y.operand().centred(b));
        let scale = inverse::<T>(epsilon / 2.0)?;
        let mut potentials = Potentials::independent(weights);
        // The first plan has rank one, which saves a product of matrices.
        let across: Vec<f64> = left.times(a).iter().map(|x| scale * x).collect();
        let TransportPlan(mut gain) = TransportPlan::independent(&across, &right.times(b));
        let (mut first, mut exact) = (true, true);
        let mut found = self.iterate(weights, self.plain_steps, |plan, next| {
            if !std::mem::take(&mut first) {
                cross(scale, &left, plan, &right, &mut gain);
            }
            let gibbs = Gibbs {
                gain: &gain,
                weights,
                tau: 1.0,
            };
            let outcome = self.sinkhorn.iterate(&gibbs, &mut potentials, next)?;
            exact = outcome.1;
            Ok(outcome)
        })?;
        if !exact {
            found.plan.round(a, b);
        }
        Ok(found)
    }

    /// Applies `step`, which writes the next plan and returns its sweeps and whether they sufficed.
    /// After `plain_steps`, it must accept a start with negative masses.
    pub(crate) fn iterate<T: Real>(
        &self,
        [a, b]: [&[f64]; 2],
        plain_steps: usize,
        mut step: impl FnMut(&TransportPlan<T>, &mut TransportPlan<T>) -> Result<(usize, bool)>,
    ) -> Result<Matching<T>> {
        let mut plan = TransportPlan::independent(a, b);
        let mut next = TransportPlan(Array2::zeros(plan.0.dim()));
        let (mut convergence, mut momentum) = (Convergence::EXACT, None);
        loop {
            let (sweeps, exact) = step(&plan, &mut next)?;
            std::mem::swap(&mut plan, &mut next);
            let settled = plan.distance(&next) < self.tolerance;
            convergence.steps += 1;
            convergence.sweeps += sweeps;
            convergence.converged = settled && exact;
            if settled || convergence.steps >= self.max_steps {
                return Ok(Matching { plan, convergence });
            } else if convergence.steps >= plain_steps {
                (momentum.get_or_insert_with(|| Momentum::new(&next))).push(&next, &mut plan);
            }
        }
    }
}

/// `1/epsilon`, if the precision holds it.
pub(crate) fn inverse<T: Real>(epsilon: f64) -> Result<f64> {
    match T::of(epsilon.recip()).is_finite() {
        true => Ok(epsilon.recip()),
        false => Err(Error::TinyEpsilon {
            ratio: epsilon.recip(),
            precision: T::NAME,
        }),
    }
}

impl<T: Real> TransportPlan<T> {
    /// `E(P)`, from the plan's own marginals. Using the weights instead could make it negative.
    pub fn energy(&self, [x, y]: [&Geometry<T>; 2]) -> f64 {
        let mut product = Array2::zeros(self.0.dim());
        cross(1.0, &x.operand(), self, &y.operand(), &mut product);
        self.energy_given([x, y], self.cost(&product))
    }

    /// `pᵀA²p + qᵀB²q − 2·overlap`, where the overlap is `⟨APB, P⟩`.
    pub(crate) fn energy_given(&self, geometries: [&Geometry<T>; 2], overlap: f64) -> f64 {
        let own = |(geometry, p): (&&Geometry<T>, Vec<f64>)| -> f64 {
            geometry
                .squares(&p)
                .iter()
                .zip(&p)
                .map(|(s, p)| s * p)
                .sum()
        };
        let squares: f64 = geometries.iter().zip(self.marginals()).map(own).sum();
        // It is a sum of squares, so anything below zero is rounding.
        (squares - 2.0 * overlap).max(0.0)
    }
}
