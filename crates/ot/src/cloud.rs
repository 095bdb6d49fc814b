//! The costs between points, and the chain rule from a gradient at the costs to one at the points.

use std::fmt;
use std::str::FromStr;

use ndarray::{Array1, Array2, ArrayView2, Axis, s};
use serde::Serialize;
use unbraid_core::suggest::choose;

use crate::error::{check_equal, check_matrix, require};
use crate::linalg::{flat, largest, multiply, sum};
use crate::{Geometry, Real, Result, Stat, low_rank};

/// A point with a smaller norm than this is blank: it has no direction.
const BLANK: f64 = 1e-8;

/// Products through this many columns are cheap. Wider points are tried in fewer coordinates.
const NARROW: usize = 64;

/// The cost between two points of one space.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Cost {
    /// One minus the cosine of their angle. A blank point is at a right angle to every point.
    #[default]
    Cosine,
    /// Their squared distance, divided by the mean of all squared distances.
    ScaledSqeuclidean,
    /// Their squared distance.
    Sqeuclidean,
    /// Their inner product.
    Inner,
}

impl Cost {
    /// The names, in the order of the variants. The first two ignore the points' scale. Under the
    /// others a gap falls without bound as the points grow, so it cannot be trained on.
    pub const NAMES: &[&str] = &["cosine", "scaled_sqeuclidean", "sqeuclidean", "inner"];

    /// The default statistic for the size of these costs. Centred inner products have a mean of 0.
    pub fn stat(self) -> Stat {
        if self == Self::Inner {
            Stat::Std
        } else {
            Stat::Mean
        }
    }

    /// Whether the cost is unchanged when all points are translated alike.
    pub fn is_distance(self) -> bool {
        matches!(self, Self::ScaledSqeuclidean | Self::Sqeuclidean)
    }
}

impl fmt::Display for Cost {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(Self::NAMES[*self as usize])
    }
}

impl FromStr for Cost {
    type Err = unbraid_core::Error;

    fn from_str(name: &str) -> unbraid_core::Result<Self> {
        use Cost::{Cosine, Inner, ScaledSqeuclidean, Sqeuclidean};
        let all = [Cosine, ScaledSqeuclidean, Sqeuclidean, Inner];
        let choices = all.map(|cost| (Self::NAMES[cost as usize], cost));
        choose("cost", name, &choices)
    }
}

/// The costs between the rows of a matrix.
#[derive(Clone, Debug)]
pub struct Cloud<T> {
    geometry: Geometry<T>,
    cost: Cost,
    /// `1/‖x_i‖`, or 0 for a blank point.
    inverse_norms: Array1<T>,
    /// What the squared distances were multiplied by.
    scale: T,
}

impl<T: Real> Cloud<T> {
    /// The costs between the rows of `points`.
    pub fn new(points: ArrayView2<T>, cost: Cost) -> Result<Self> {
        check_matrix("points", points)?;
        let mut points = points.as_standard_layout().into_owned();
        if cost.is_distance() {
            // Centre the points: far from the origin, a Gram matrix loses the distances to
            // rounding. Subtracting one point first makes equal points exactly zero.
            points -= &points.row(0).to_owned();
            points -= &(points.sum_axis(Axis(0)) / T::of(points.nrows() as f64));
        }
        check_magnitude::<T>(largest(flat(&points)), cost)?;
        let gram = multiply(points.view(), points.t());
        if points.ncols() > NARROW {
            let most = points.nrows().min(points.ncols()) / 4;
            points = low_rank::coordinates(&gram, most).unwrap_or(points);
        }
        let mut cloud = Self::from_gram(gram, cost)?;
        let is_flat = cloud.geometry.stat(Stat::Max) == 0.0;
        if 2 * (points.ncols() + 2) < points.nrows() && !is_flat {
            cloud.geometry.factors = Some(cloud.factors(&points));
        }
        Ok(cloud)
    }

    /// The costs from the points' Gram matrix, for a caller that can compute it faster.
    pub fn from_gram(gram: Array2<T>, cost: Cost) -> Result<Self> {
        check_matrix("inner products", gram.view())?;
        check_equal(
            (gram.nrows(), "rows of products"),
            (gram.ncols(), "columns"),
        )?;
        let squares = gram.diag().to_owned();
        let invert = |norm: T| {
            if norm.wide() < BLANK {
                T::zero()
            } else {
                norm.recip()
            }
        };
        let inverse_norms = squares.mapv(|square| invert(square.sqrt()));
        let mut matrix = Array2::from_shape_fn(gram.dim(), |(i, j)| match cost {
            Cost::Inner => gram[(i, j)],
            Cost::Cosine => T::one() - gram[(i, j)] * (inverse_norms[i] * inverse_norms[j]),
            _ => (squares[i] + squares[j] - T::of(2.0) * gram[(i, j)]).max(T::zero()),
        });
        // Points in one direction have costs of rounding error only, which are set to exactly zero.
        if cost == Cost::Cosine && largest(flat(&matrix)) < 64.0 * T::epsilon().wide() {
            matrix.fill(T::zero());
        }
        let mut scale = T::one();
        if cost == Cost::ScaledSqeuclidean {
            let mean = sum([flat(&matrix); 2], |d, _| d) / matrix.len() as f64;
            scale = T::of(if mean > 0.0 { mean.recip() } else { 0.0 });
            matrix *= scale;
        }
        let factors = None;
        Ok(Self {
            geometry: Geometry { matrix, factors },
            cost,
            inverse_norms,
            scale,
        })
    }

    /// `[1, −U]·[1, U]ᵀ`, `X·Xᵀ`, or `[s, 1, −2X]·[1, s, X]ᵀ` with `s` the squared norms.
    fn factors(&self, x: &Array2<T>) -> [Array2<T>; 2] {
        let beside = |columns: &[&Array1<T>], x: Array2<T>| {
            let mut all = Array2::zeros((x.nrows(), columns.len() + x.ncols()));
            for (mut to, column) in all.columns_mut().into_iter().zip(columns) {
                to.assign(column);
            }
            all.slice_mut(s![.., columns.len()..]).assign(&x);
            all
        };
        let ones = Array1::ones(x.nrows());
        match self.cost {
            Cost::Inner => [x.clone(), x.clone()],
            Cost::Cosine => {
                let u = x * &self.inverse_norms.view().insert_axis(Axis(1));
                [beside(&[&ones], -u.clone()), beside(&[&ones], u)]
            }
            _ => {
                let x = x * self.scale.sqrt();
                let squares = x.map_axis(Axis(1), |row| row.dot(&row));
                let left = beside(&[&squares, &ones], &x * T::of(-2.0));
                [left, beside(&[&ones, &squares], x)]
            }
        }
    }

    /// The costs.
    pub fn geometry(&self) -> &Geometry<T> {
        &self.geometry
    }

    /// The kind of cost.
    pub fn cost(&self) -> Cost {
        self.cost
    }

    /// How many points have no direction.
    pub fn blanks(&self) -> usize {
        self.inverse_norms.iter().filter(|r| r.is_zero()).count()
    }

    /// The matrix `S` for which `S·X` is a function's gradient at the points `X`, given its
    /// symmetric gradient `G` at the costs. Blank points and equal clouds get none.
    pub fn mixing(&self, g: &Array2<T>) -> Array2<T> {
        let costs = &self.geometry.matrix;
        assert_eq!(g.dim(), costs.dim());
        match self.cost {
            Cost::Inner => g * T::of(2.0),
            Cost::Cosine => {
                // −2GU, less its part along each point, divided by the norms.
                let along = (g * &costs.mapv(|cost| T::one() - cost)).sum_axis(Axis(1));
                let r = &self.inverse_norms;
                Array2::from_shape_fn(g.dim(), |(i, j)| {
                    let own = if i == j { along[i] } else { T::zero() };
                    T::of(2.0) * (own - g[(i, j)]) * r[i] * r[j]
                })
            }
            Cost::Sqeuclidean => laplacian(g.clone()),
            Cost::ScaledSqeuclidean => {
                let through_mean = (g * costs).sum() / T::of(g.len() as f64);
                laplacian((g - through_mean) * self.scale)
            }
        }
    }
}

/// `4(diag(G1) − G)`
fn laplacian<T: Real>(g: Array2<T>) -> Array2<T> {
    (Array2::from_diag(&g.sum_axis(Axis(1))) - g) * T::of(4.0)
}

/// Refuses points so large or small that a cost (a square) or an energy (its square) is out of
/// range.
fn check_magnitude<T: Real>(size: f64, cost: Cost) -> Result<()> {
    let power = if matches!(cost, Cost::Inner | Cost::Sqeuclidean) {
        4.0
    } else {
        2.0
    };
    let most = (T::max_value().wide() / 1e12).powf(1.0 / power);
    // Under the cosine, small points are blank by definition.
    let fits = size < most && (size == 0.0 || size > 1.0 / most || cost == Cost::Cosine);
    let precision = T::NAME;
    require(fits, || {
        format!(
            "values of about {size:.0e} cannot be squared in {precision}; scale them nearer to 1"
        )
    })
}
