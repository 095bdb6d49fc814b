//! Sinkhorn's algorithm: the plan that minimises `⟨C, P⟩ + ε·KL(P ‖ abᵀ)`.
//!
//! A sweep updates the columns and then the rows. It runs on scalings of a fixed kernel, which
//! costs two multiplications an entry, for as long as they stay within range. Otherwise it runs in
//! the log domain, and the kernel is made anew around the result. Both give the same iterates.

mod dual;
mod log_domain;
mod scaling;

use ndarray::{Array2, ArrayView2};

use crate::error::{check_equal, check_marginals, check_matrix, check_positive};
use crate::linalg::{flat, largest};
use crate::{Error, Real, Result, TransportPlan};
pub(crate) use dual::Gibbs;
pub use dual::Potentials;
use scaling::Scaling;

/// A linear transport problem.
#[derive(Clone, Copy)]
pub struct Problem<'a, T> {
    /// The cost matrix, `C`.
    pub cost: ArrayView2<'a, T>,
    /// The weights of the rows, `a`, and of the columns, `b`.
    pub weights: [&'a [f64]; 2],
    /// The weight of the entropy.
    pub epsilon: f64,
    /// Makes the problem unbalanced: `ρ·KL(P1 ‖ a) + ρ·KL(Pᵀ1 ‖ b)` replaces the constraints.
    pub rho: Option<f64>,
}

/// How far a sweep moves past the plain update. The solution does not depend on it.
#[derive(Clone, Copy, Debug)]
pub enum Relaxation {
    /// ω = 1 for 50 sweeps, then 1.3, and 1 again if the error grows.
    Adaptive,
    /// One ω, between 0 and 2.
    Fixed(f64),
}

/// The solver's settings. The defaults are those used in training.
#[derive(Clone, Copy)]
pub struct Sinkhorn<'a> {
    /// The solver stops when the L1 error of both marginals, as a share of the mass, is below this.
    pub tolerance: f64,
    /// The error is tested every ten sweeps, but one below this ends the solve before the first
    /// test. It must not exceed `tolerance`, and by default it is 0.
    pub early_tolerance: f64,
    /// The most sweeps.
    pub max_sweeps: usize,
    /// Over-relaxation.
    pub relaxation: Relaxation,
    /// Polled every few sweeps. If it returns `true`, the solve ends in [`Error::Interrupted`].
    pub interrupt: &'a (dyn Fn() -> bool + Sync),
}

impl Default for Sinkhorn<'_> {
    fn default() -> Self {
        Self {
            tolerance: 1e-3,
            early_tolerance: 0.0,
            max_sweeps: 2000,
            relaxation: Relaxation::Adaptive,
            interrupt: &|| false,
        }
    }
}

/// The solution of a linear problem.
#[derive(Clone, Debug)]
pub struct Transport<T> {
    /// The transport plan, `P`.
    pub plan: TransportPlan<T>,
    /// A warm start for a similar problem.
    pub potentials: Potentials,
    /// Sweeps taken.
    pub sweeps: usize,
    /// Whether the tolerance was met.
    pub converged: bool,
}

/// Sweeps between tests of the error.
const TEST_EVERY: usize = 10;

impl Sinkhorn<'_> {
    /// Solves from `f = g = 0`, or from the potentials of a similar problem.
    pub fn solve<T: Real>(
        &self,
        problem: Problem<T>,
        start: Option<&Potentials>,
    ) -> Result<Transport<T>> {
        let Problem {
            cost,
            weights,
            epsilon,
            rho,
        } = problem;
        check_matrix("costs", cost)?;
        check_marginals(weights, cost.dim(), rho.is_none())?;
        check_positive("epsilon", epsilon)?;
        rho.map(|rho| check_positive("rho", rho)).transpose()?;

        let mut potentials = Potentials::zero(weights);
        for (side, start) in potentials.0.iter_mut().zip(start.iter().flat_map(|s| &s.0)) {
            check_equal((start.len(), "potentials"), (side.len(), "points"))?;
            let known = side.iter_mut().zip(start).filter(|(_, s)| s.is_finite());
            known.for_each(|(potential, start)| *potential += start);
        }
        let gain = Array2::from_shape_fn(cost.dim(), |at| T::of(-cost[at].wide() / epsilon));
        let tau = rho.map_or(1.0, |rho| rho / (rho + epsilon));
        let mut plan = TransportPlan(Array2::zeros(cost.dim()));
        let gibbs = Gibbs {
            gain: &gain,
            weights,
            tau,
        };
        let (sweeps, converged) = self.iterate(&gibbs, &mut potentials, &mut plan)?;
        Ok(Transport {
            plan,
            potentials,
            sweeps,
            converged,
        })
    }

    /// Improves `potentials` and overwrites `plan`. Returns the sweeps, and whether they sufficed.
    pub(crate) fn iterate<T: Real>(
        &self,
        gibbs: &Gibbs<T>,
        potentials: &mut Potentials,
        plan: &mut TransportPlan<T>,
    ) -> Result<(usize, bool)> {
        check_precision(gibbs.gain)?;
        let mut omega = Omega::new(self.relaxation)?;
        let mut scaling = Scaling::new(gibbs, potentials, &mut plan.0);
        let (mut sweeps, mut converged) = (0, false);
        while !converged && sweeps < self.max_sweeps.max(1) {
            if !scaling.sweep(omega.value) {
                scaling.absorb(potentials);
                log_domain::sweep(gibbs, potentials, omega.value);
                scaling.reset(potentials);
            }
            sweeps += 1;
            let is_due = sweeps % TEST_EVERY == 0 || sweeps == self.max_sweeps;
            let may_end_early = sweeps < TEST_EVERY && self.early_tolerance > 0.0;
            if is_due || (may_end_early && scaling.error() < self.early_tolerance) {
                if (self.interrupt)() {
                    return Err(Error::Interrupted);
                }
                let error = scaling.error();
                converged = error < self.tolerance;
                omega.adapt(sweeps, error);
            }
        }
        scaling.absorb(potentials);
        scaling.into_plan();
        Ok((sweeps, converged))
    }
}

/// Refuses exponents so large that their rounding alone changes the plan by a percent.
fn check_precision<T: Real>(gain: &Array2<T>) -> Result<()> {
    let ratio = largest(flat(gain));
    match ratio * T::epsilon().wide() < 0.01 {
        true => Ok(()),
        false => Err(Error::TinyEpsilon {
            ratio,
            precision: T::NAME,
        }),
    }
}

/// The state of a [`Relaxation`].
struct Omega {
    value: f64,
    adaptive: bool,
    last_error: f64,
}

impl Omega {
    fn new(relaxation: Relaxation) -> Result<Self> {
        let (value, adaptive) = match relaxation {
            Relaxation::Adaptive => (1.0, true),
            Relaxation::Fixed(value) if value > 0.0 && value < 2.0 => (value, false),
            Relaxation::Fixed(value) => {
                let text = format!("omega must be between 0 and 2, not {value}");
                return Err(Error::Setting(text));
            }
        };
        Ok(Self {
            value,
            adaptive,
            last_error: f64::INFINITY,
        })
    }

    fn adapt(&mut self, sweeps: usize, error: f64) {
        if self.adaptive && sweeps == 50 {
            // The next error is not comparable: a relaxed sweep leaves both marginals inexact.
            (self.value, self.last_error) = (1.3, f64::INFINITY);
        } else if self.adaptive && error > self.last_error {
            self.value = 1.0;
        } else {
            self.last_error = error;
        }
    }
}
