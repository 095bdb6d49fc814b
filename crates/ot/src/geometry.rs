//! The costs within one space, and the products of them that Gromov-Wasserstein needs.

use std::str::FromStr;

use ndarray::{Array1, Array2, ArrayView2, Axis};
use serde::Serialize;
use unbraid_core::suggest::choose;

use crate::error::{check_equal, check_matrix};
use crate::linalg::{flat, largest, multiply, multiply_into, narrow, rows, sum};
use crate::{Error, Real, Result, TransportPlan};

/// A measure of the size of the costs, over all their entries.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Stat {
    /// The mean.
    Mean,
    /// The standard deviation.
    Std,
    /// The largest magnitude.
    Max,
}

impl Stat {
    /// The names, in the order of the variants.
    pub const NAMES: &[&str] = &["mean", "std", "max"];
}

impl FromStr for Stat {
    type Err = unbraid_core::Error;

    fn from_str(name: &str) -> unbraid_core::Result<Self> {
        let all = [Self::Mean, Self::Std, Self::Max];
        choose(
            "statistic",
            name,
            &all.map(|stat| (Self::NAMES[stat as usize], stat)),
        )
    }
}

/// A symmetric matrix of costs, `A`.
#[derive(Clone, Debug)]
pub struct Geometry<T> {
    pub(crate) matrix: Array2<T>,
    /// `A = A₁A₂ᵀ`, where that has so few columns that products through it are cheaper.
    pub(crate) factors: Option<[Array2<T>; 2]>,
}

impl<T: Real> Geometry<T> {
    /// Takes any matrix of finite, symmetric costs.
    pub fn new(costs: ArrayView2<T>) -> Result<Self> {
        check_matrix("costs", costs)?;
        check_equal((costs.nrows(), "rows of costs"), (costs.ncols(), "columns"))?;
        let matrix = costs.as_standard_layout().into_owned();
        let slack = T::of(largest(flat(&matrix))) * T::epsilon().sqrt();
        let mut entries = matrix.indexed_iter();
        match entries.find(|&((i, j), &cost)| (cost - matrix[(j, i)]).abs() > slack) {
            Some(((row, column), _)) => Err(Error::Input(format!(
                "the cost from point {row} to point {column} differs from the cost back; \
                 average the matrix with its transpose"
            ))),
            None => Ok(Self {
                matrix,
                factors: None,
            }),
        }
    }

    /// The costs.
    pub fn matrix(&self) -> &Array2<T> {
        &self.matrix
    }

    /// The number of points.
    pub fn points(&self) -> usize {
        self.matrix.nrows()
    }

    /// This statistic of the costs, or 0 if it is no larger than their rounding error.
    pub fn stat(&self, stat: Stat) -> f64 {
        let (costs, count) = (flat(&self.matrix), self.matrix.len() as f64);
        // Summing differences from the first cost gives equal costs their exact mean.
        let (first, max) = (costs[0].wide(), largest(costs));
        let mean = first + sum([costs; 2], |cost, _| cost - first) / count;
        let value = match stat {
            Stat::Mean => mean,
            Stat::Std => (sum([costs; 2], |cost, _| (cost - mean).powi(2)) / count).sqrt(),
            Stat::Max => max,
        };
        if value > 4.0 * T::epsilon().wide() * max {
            value
        } else {
            0.0
        }
    }

    /// The costs times `scale`, in the precision `U`.
    pub(crate) fn scaled<U: Real>(&self, scale: f64) -> Geometry<U> {
        let times = |matrix: &Array2<T>, scale: f64| matrix.mapv(|x| U::of(x.wide() * scale));
        let factors = self.factors.as_ref();
        Geometry {
            matrix: times(&self.matrix, scale),
            factors: factors.map(|[left, right]| [times(left, scale), times(right, 1.0)]),
        }
    }

    /// `A²p`, squared entry by entry.
    pub(crate) fn squares(&self, p: &[f64]) -> Vec<f64> {
        let p = narrow(p);
        let square = |row| sum([row, &p], |cost, p| cost * cost * p);
        rows(&self.matrix).map(square).collect()
    }

    /// `PᵀAP`: the costs, carried to the other side of a plan.
    pub(crate) fn carried(&self, plan: ArrayView2<T>) -> Array2<T> {
        let carry = |matrix: &Array2<T>| multiply(plan.t(), matrix.view());
        match &self.factors {
            Some([left, right]) => multiply(carry(left).view(), carry(right).t()),
            None => multiply(carry(&self.matrix).view(), plan),
        }
    }

    /// `A` as an operand of [`cross`].
    pub(crate) fn operand(&self) -> Operand<'_, T> {
        let (outer, inner) = match &self.factors {
            Some([left, right]) => (left, Some(right.view())),
            None => (&self.matrix, None),
        };
        let outer = outer.clone();
        Operand { outer, inner }
    }
}

/// `A = outer·innerᵀ`, or `outer` alone.
pub(crate) struct Operand<'a, T> {
    outer: Array2<T>,
    inner: Option<ArrayView2<'a, T>>,
}

impl<T: Real> Operand<'_, T> {
    /// Subtracts the weighted mean row from each row. That shifts whole rows or columns of `APB`,
    /// which a balanced plan ignores, and keeps the exponents small enough to be accurate.
    pub fn centred(mut self, weights: &[f64]) -> Self {
        let mass: f64 = weights.iter().sum();
        let mut mean = Array1::zeros(self.outer.ncols());
        for (row, weight) in self.outer.axis_iter(Axis(0)).zip(weights) {
            mean.scaled_add(T::of(weight / mass), &row);
        }
        self.outer -= &mean;
        self
    }

    /// `Aw`
    pub fn times(&self, weights: &[f64]) -> Vec<f64> {
        let weights = Array1::from(narrow::<T>(weights));
        let thin = match self.inner {
            Some(inner) => inner.t().dot(&weights),
            None => weights,
        };
        self.outer.dot(&thin).iter().map(|x| x.wide()).collect()
    }
}

/// `out = scale·APB`, multiplied in the order that keeps the factors thin.
pub(crate) fn cross<T: Real>(
    scale: f64,
    a: &Operand<T>,
    plan: &TransportPlan<T>,
    b: &Operand<T>,
    out: &mut Array2<T>,
) {
    let (plan, left, right) = (plan.0.view(), a.outer.view(), b.outer.t());
    match (a.inner, b.inner) {
        (Some(a_inner), b_inner) => {
            let core = match b_inner {
                Some(b_inner) => multiply(a_inner.t(), multiply(plan, b_inner).view()),
                None => multiply(a_inner.t(), plan),
            };
            // The last product is the large one, so it goes through the thinner side.
            match 2 * core.ncols() < core.nrows() {
                true => multiply_into(scale, multiply(left, core.view()).view(), right, out),
                false => multiply_into(scale, left, multiply(core.view(), right).view(), out),
            }
        }
        (None, Some(b_inner)) => {
            let thin = multiply(left, multiply(plan, b_inner).view());
            multiply_into(scale, thin.view(), right, out);
        }
        (None, None) => multiply_into(scale, multiply(left, plan).view(), right, out),
    }
}
