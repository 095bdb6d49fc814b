//! Points and their images under a map, and how much the map changes the costs between them.

use ndarray::Array2;

use crate::error::{check_equal, check_weights};
use crate::linalg::weighted_sum;
use crate::{Cloud, Geometry, Real, Result, uniform};

/// A cloud `x`, with costs `A`, and its image `y_i = T(x_i)`, with costs `B`.
#[derive(Clone, Debug)]
pub struct Pair<'a, T> {
    pub(crate) clouds: [&'a Cloud<T>; 2],
    pub(crate) weights: Vec<f64>,
}

impl<'a, T: Real> Pair<'a, T> {
    /// Pairs two clouds row for row, with equal weights.
    pub fn new(x: &'a Cloud<T>, y: &'a Cloud<T>) -> Result<Self> {
        let points = x.geometry().points();
        check_equal((points, "points"), (y.geometry().points(), "images"))?;
        Ok(Self {
            clouds: [x, y],
            weights: uniform(points),
        })
    }

    /// Replaces the weights. They are scaled to sum to 1.
    pub fn weighted(mut self, weights: &[f64]) -> Result<Self> {
        let mass = check_weights(weights, self.weights.len())?;
        self.weights = weights.iter().map(|weight| weight / mass).collect();
        Ok(self)
    }

    /// The weight of each point.
    pub fn weights(&self) -> &[f64] {
        &self.weights
    }

    /// `−Σ w ln w`, the least entropy of a plan: `ln n` for equal weights.
    pub fn weight_entropy(&self) -> f64 {
        let used = self.weights.iter().filter(|&&w| w > 0.0);
        used.map(|w| -w * w.ln()).sum()
    }

    pub(crate) fn geometries(&self) -> [&'a Geometry<T>; 2] {
        self.clouds.map(Cloud::geometry)
    }

    /// `Σ w_i w_j term(A_ij, B_ij)`
    pub(crate) fn mean(&self, term: impl Fn(f64, f64) -> f64) -> f64 {
        let costs = self.geometries().map(Geometry::matrix);
        weighted_sum(costs, [&self.weights; 2], term)
    }

    /// `w_i w_j M_ij`
    pub(crate) fn weigh(&self, matrix: &Array2<T>) -> Array2<T> {
        let w = &self.weights;
        Array2::from_shape_fn(matrix.dim(), |(i, j)| T::of(w[i] * w[j]) * matrix[(i, j)])
    }

    /// `DST = Σ w_i w_j (A_ij − B_ij)²`
    pub fn distortion(&self) -> f64 {
        self.mean(|a, b| (a - b).powi(2))
    }

    /// `Cov(A_ij, B_ij)`
    pub fn covariance(&self) -> f64 {
        let (mean_a, mean_b) = (self.mean(|a, _| a), self.mean(|_, b| b));
        self.mean(|a, b| (a - mean_a) * (b - mean_b))
    }

    /// `∂DST/∂B = 2 w_i w_j (B − A)`, which is also `−∂DST/∂A`.
    pub fn distortion_gradient_y(&self) -> Array2<T> {
        let [a, b] = self.geometries().map(Geometry::matrix);
        self.weigh(&(b - a)) * T::of(2.0)
    }
}
