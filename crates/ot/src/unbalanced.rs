//! Unbalanced Gromov-Wasserstein (Séjourné et al., 2021), whose plan may discard mass.

use ndarray::Array2;

use crate::error::{check_marginals, check_positive};
use crate::geometry::cross;
use crate::gromov::inverse;
use crate::linalg::rows_mut;
use crate::sinkhorn::Gibbs;
use crate::{Error, Geometry, GromovWasserstein, Matching, Potentials, Real, Result};

impl GromovWasserstein<'_> {
    /// Minimises `E(P) + ρK(p, a) + ρK(q, b) + εK(P, abᵀ)` by the alternating scheme of POT, where
    /// `p` and `q` are the marginals and `K(u, v) = KL(u⊗u ‖ v⊗v)`. A smaller `rho` discards more mass.
    pub fn solve_unbalanced<T: Real>(
        &self,
        [x, y]: [&Geometry<T>; 2],
        weights: [&[f64]; 2],
        epsilon: f64,
        rho: f64,
    ) -> Result<Matching<T>> {
        check_marginals(weights, (x.points(), y.points()), false)?;
        check_positive("epsilon", epsilon)?;
        check_positive("rho", rho)?;
        let [a, b] = weights;
        let (left, right) = (x.operand(), y.operand());
        let mut potentials = Potentials::independent(weights);
        let mut gain = Array2::zeros((a.len(), b.len()));
        self.iterate(weights, usize::MAX, |plan, next| {
            let (mass, [p, q]) = (plan.mass(), plan.marginals());
            let constant = rho * (relative_entropy(&p, a) + relative_entropy(&q, b))
                + epsilon * plan.relative_entropy(a, b);
            // −C/ε′, for C = (A²p)1ᵀ + 1(B²q)ᵀ − 2APB + constant and ε′ = mε.
            let scale = inverse::<T>(mass * epsilon)?;
            cross(2.0 * scale, &left, plan, &right, &mut gain);
            let down = y.squares(&q);
            for (row, across) in rows_mut(&mut gain).zip(x.squares(&p)) {
                for (gain, down) in row.iter_mut().zip(&down) {
                    *gain -= T::of(scale * (across + down + constant));
                }
            }
            let gibbs = Gibbs {
                gain: &gain,
                weights,
                tau: rho / (rho + epsilon),
            };
            let outcome = self.sinkhorn.iterate(&gibbs, &mut potentials, next)?;
            let balance = T::of((mass / next.mass()).sqrt());
            if !balance.is_normal() {
                return Err(Error::NoMass);
            }
            next.0 *= balance;
            Ok(outcome)
        })
    }
}

/// `Σ u ln(u/v)`
fn relative_entropy(u: &[f64], v: &[f64]) -> f64 {
    let used = u.iter().zip(v).filter(|&(&u, _)| u > 0.0);
    used.map(|(u, v)| u * (u / v).ln()).sum()
}
