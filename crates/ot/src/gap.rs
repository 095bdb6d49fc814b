//! The Gromov-Monge gap: the part of a map's distortion that pairing the points anew would remove.

use ndarray::Array2;

use crate::error::check_positive;
use crate::linalg::{flat, sum};
use crate::{
    Convergence, Geometry, GromovWasserstein, Matching, Pair, Real, Result, Stat, TransportPlan,
};

/// Below this ε₀, `f32` exponents are too coarse, and the plan is found in `f64`.
const LEAST_SINGLE_EPSILON0: f64 = 0.01;

/// The solver's settings. The defaults are those used in training.
#[derive(Clone, Copy)]
pub struct GapSolver<'a> {
    /// `ε = ε₀·stat(A)·stat(B)`
    pub epsilon0: f64,
    /// The statistic that measures the size of the costs. By default,
    /// [`Cost::stat`](crate::Cost::stat).
    pub stat: Option<Stat>,
    /// Makes the gap robust: each point is first weighted by `√(p_i q_i)`, the mass that an
    /// unbalanced plan with this ρ leaves it.
    pub rho: Option<f64>,
    /// The solver of the plan.
    pub gromov: GromovWasserstein<'a>,
}

impl Default for GapSolver<'_> {
    fn default() -> Self {
        Self {
            epsilon0: 0.1,
            stat: None,
            rho: None,
            gromov: GromovWasserstein::default(),
        }
    }
}

/// The gap of a map, with the quantities from which its gradients follow.
#[derive(Clone, Debug)]
pub struct Gap<'a, T> {
    /// The distortion of the map.
    pub dst: f64,
    /// The energy of the plan.
    pub gw_energy: f64,
    /// `dst − gw_energy`. An entropic plan is blurred, so this is often negative.
    pub gmg: f64,
    /// `gmg + 2ε·H(P)`, the function that the gradients belong to, with ε held fixed.
    pub gmg_entropic: f64,
    /// `H(P)`, from `ln n` for a permutation to `2 ln n` for the uniform plan.
    pub plan_entropy: f64,
    /// The ε that was used.
    pub epsilon: f64,
    /// The transport plan, `P`.
    pub plan: TransportPlan<T>,
    /// The convergence of all solves together.
    pub convergence: Convergence,
    /// The points, with the weights that were used.
    pub pair: Pair<'a, T>,
    /// `PᵀAP`
    carried: Array2<T>,
}

impl GapSolver<'_> {
    /// Whether some plan is found in `f64`, whatever the precision of the points.
    pub fn needs_f64(&self) -> bool {
        self.rho.is_some() || self.epsilon0 < LEAST_SINGLE_EPSILON0
    }

    /// The gap of `pair`. If the costs on either side are flat, all plans are as good, and it
    /// takes the independent one.
    pub fn solve<'a, T: Real>(&self, mut pair: Pair<'a, T>) -> Result<Gap<'a, T>> {
        check_positive("epsilon0", self.epsilon0)?;
        self.rho.map(|rho| check_positive("rho", rho)).transpose()?;
        let sizes = pair.clouds.map(|cloud| {
            let stat = self.stat.unwrap_or(cloud.cost().stat());
            cloud.geometry().stat(stat)
        });
        if sizes.contains(&0.0) {
            return Ok(Gap::covariance_limit(pair));
        }
        let mut before = Convergence::EXACT;
        if let Some(rho) = self.rho {
            let found = self.unbalanced(&pair, rho)?;
            let [p, q] = found.plan.marginals();
            let kept: Vec<f64> = p.iter().zip(q).map(|(p, q)| (p * q).sqrt()).collect();
            // Smaller weights affect no sum, but would keep Sinkhorn in its slow log domain.
            let least = T::epsilon().wide() * found.plan.mass() / kept.len() as f64;
            let kept: Vec<f64> = kept
                .iter()
                .map(|&w| if w < least { 0.0 } else { w })
                .collect();
            (pair, before) = (pair.weighted(&kept)?, found.convergence);
        }

        let epsilon = self.epsilon0 * sizes[0] * sizes[1];
        let (geometries, weights) = (pair.geometries(), [pair.weights(); 2]);
        let Matching { plan, convergence } = if self.epsilon0 < LEAST_SINGLE_EPSILON0 {
            let [x, y] = [0, 1].map(|side| geometries[side].scaled::<f64>(sizes[side].recip()));
            let Matching { plan, convergence } =
                self.gromov.solve([&x, &y], weights, self.epsilon0)?;
            let plan = TransportPlan(plan.0.mapv(T::of));
            Matching { plan, convergence }
        } else {
            self.gromov.solve(geometries, weights, epsilon)?
        };
        let convergence = Convergence {
            steps: before.steps + convergence.steps,
            sweeps: before.sweeps + convergence.sweeps,
            converged: before.converged && convergence.converged,
        };
        Ok(Gap::new(pair, plan, epsilon, convergence))
    }

    /// Solves the unbalanced problem, always in `f64` since an outlier's exponents are large.
    fn unbalanced<T: Real>(&self, pair: &Pair<T>, rho: f64) -> Result<Matching<f64>> {
        let [x, y]: [Geometry<f64>; 2] = pair.clouds.map(|cloud| {
            let size = cloud.geometry().stat(cloud.cost().stat());
            cloud
                .geometry()
                .scaled(if size > 0.0 { size.recip() } else { 1.0 })
        });
        let weights = [pair.weights(); 2];
        self.gromov
            .solve_unbalanced([&x, &y], weights, self.epsilon0, rho)
    }
}

impl<'a, T: Real> Gap<'a, T> {
    /// The limit of large ε, `−2·Cov(A_ij, B_ij)`, which needs no solver.
    pub fn covariance_limit(pair: Pair<'a, T>) -> Self {
        let plan = TransportPlan::independent(pair.weights(), pair.weights());
        Self::new(pair, plan, 0.0, Convergence::EXACT)
    }

    fn new(
        pair: Pair<'a, T>,
        plan: TransportPlan<T>,
        epsilon: f64,
        convergence: Convergence,
    ) -> Self {
        let [x, y] = pair.geometries();
        let carried = x.carried(plan.0.view());
        let overlap = sum([flat(&carried), flat(y.matrix())], |a, b| a * b);
        // The squared terms of the distortion and the energy cancel.
        let gmg = 2.0 * (overlap - pair.mean(|a, b| a * b));
        let plan_entropy = plan.entropy();
        Self {
            dst: pair.distortion(),
            gw_energy: plan.energy_given([x, y], overlap),
            gmg,
            gmg_entropic: gmg + 2.0 * epsilon * plan_entropy,
            plan_entropy,
            epsilon,
            plan,
            convergence,
            pair,
            carried,
        }
    }

    /// `∂/∂A = 2(PBPᵀ − w_i w_j B)`
    pub fn gradient_x(&self) -> Array2<T> {
        let [_, y] = self.pair.geometries();
        (y.carried(self.plan.0.t()) - self.pair.weigh(y.matrix())) * T::of(2.0)
    }

    /// `∂/∂B = 2(PᵀAP − w_i w_j A)`
    pub fn gradient_y(&self) -> Array2<T> {
        let [x, _] = self.pair.geometries();
        (&self.carried - self.pair.weigh(x.matrix())) * T::of(2.0)
    }
}
