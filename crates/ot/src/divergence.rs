//! The Sinkhorn divergence: a distance between two clouds in one space, to fit one to the other.

use ndarray::{Array2, ArrayView2};

use crate::error::{check_equal, check_matrix};
use crate::{Problem, Real, Result, Sinkhorn, uniform};

/// `W(x, y) − ½W(x, x) − ½W(y, y)`, where `W = ⟨C, P⟩ + ε·KL(P ‖ abᵀ)`.
#[derive(Clone, Debug)]
pub struct Divergence<T> {
    /// Its value.
    pub value: f64,
    /// Its gradient with respect to `x`.
    pub gradient: Array2<T>,
    /// Sweeps taken by the three solves.
    pub sweeps: usize,
    /// Whether all three converged.
    pub converged: bool,
}

/// `‖x_i − y_j‖²`
pub fn squared_distances<T: Real>(x: ArrayView2<T>, y: ArrayView2<T>) -> Result<Array2<T>> {
    check_matrix("points", x)?;
    check_matrix("targets", y)?;
    check_equal((x.ncols(), "columns of points"), (y.ncols(), "of targets"))?;
    Ok(Array2::from_shape_fn((x.nrows(), y.nrows()), |(i, j)| {
        let pairs = x.row(i).into_iter().zip(y.row(j));
        pairs.fold(T::zero(), |sum, (&x, &y)| sum + (x - y) * (x - y))
    }))
}

impl Sinkhorn<'_> {
    /// The divergence under squared Euclidean cost, with equal weights.
    pub fn divergence<T: Real>(
        &self,
        x: ArrayView2<T>,
        y: ArrayView2<T>,
        epsilon: f64,
    ) -> Result<Divergence<T>> {
        let solve = |x: ArrayView2<T>, y: ArrayView2<T>| {
            let cost = squared_distances(x, y)?;
            let (a, b) = (uniform(x.nrows()), uniform(y.nrows()));
            let problem = Problem {
                cost: cost.view(),
                weights: [&a, &b],
                epsilon,
                rho: None,
            };
            let found = self.solve(problem, None)?;
            let value = found.plan.cost(&cost) + epsilon * found.plan.relative_entropy(&a, &b);
            Ok((value, found))
        };
        let ((w_xy, xy), (w_xx, xx), (w_yy, yy)) = (solve(x, y)?, solve(x, x)?, solve(y, y)?);
        let (p_xx, p_xy) = (xx.plan.matrix(), xy.plan.matrix());
        Ok(Divergence {
            value: w_xy - w_xx / 2.0 - w_yy / 2.0,
            // 2(P_xx·X − P_xy·Y), where a plan short of convergence is not quite symmetric.
            gradient: (p_xx + &p_xx.t()).dot(&x) - p_xy.dot(&y) * T::of(2.0),
            sweeps: xy.sweeps + xx.sweeps + yy.sweeps,
            converged: xy.converged && xx.converged && yy.converged,
        })
    }
}
