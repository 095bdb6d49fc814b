//! The leading principal components of a table of any width.

use ndarray::{Array1, Array2, ArrayView2, Axis, s};
use unbraid_learn::random::{Purpose, normals};
use unbraid_metrics::linear::{Moments, Principal};

use super::rows::Rows;

/// A table up to this width has its whole covariance decomposed.
const NARROW: usize = 256;

/// A wider one is searched with so many more axes than are wanted, in so many passes over its rows.
const SPARE_AXES: usize = 16;
const PASSES: usize = 7;

/// In that search, a variance below this share of the largest is a rounding error.
const NEGLIGIBLE: f64 = 1e-6;

pub(crate) struct Pca {
    /// Orthonormal columns, by descending variance. There are no more than the rows' rank.
    pub axes: Array2<f64>,
    /// The variance along each axis.
    pub variances: Array1<f64>,
}

impl Pca {
    /// The first `count` components of the `rows`.
    pub fn of(rows: &Rows, count: usize) -> Self {
        match rows.width() <= NARROW.max(count + SPARE_AXES) {
            true => Self::of_covariance(&covariance(rows.matrix().view())).first(count),
            false => subspace_iteration(rows, count + SPARE_AXES).first(count),
        }
    }

    /// Every component of a covariance that has a variance beyond rounding.
    pub fn of_covariance(covariance: &Array2<f64>) -> Self {
        if covariance.is_empty() {
            return Self {
                axes: Array2::zeros((0, 0)),
                variances: Array1::zeros(0),
            };
        }
        let Principal {
            variances,
            axes,
            rank,
        } = Principal::of(covariance);
        Self { axes, variances }.first(rank)
    }

    fn first(self, count: usize) -> Self {
        let count = count.min(self.variances.len());
        Self {
            axes: self.axes.slice(s![.., ..count]).to_owned(),
            variances: self.variances.slice(s![..count]).to_owned(),
        }
    }

    /// The symmetric matrix with these axes whose eigenvalues are the variances to this `power`.
    pub fn power(&self, power: f64) -> Array2<f64> {
        (&self.axes * &self.variances.powf(power)).dot(&self.axes.t())
    }
}

/// The covariance of the columns of `rows`.
pub(super) fn covariance(rows: ArrayView2<f32>) -> Array2<f64> {
    Moments::new(rows, &vec![1.0; rows.nrows()]).covariance
}

/// Multiplies random axes by the covariance again and again (Halko et al., 2011).
fn subspace_iteration(rows: &Rows, count: usize) -> Pca {
    let random = normals(0, Purpose::Linear, 2).map(f64::from);
    let random = Array1::from_iter(random.take(rows.width() * count));
    let mut span = (random.into_shape_with_order((rows.width(), count))).expect("enough draws");
    for pass in 1.. {
        // Columns of one length keep the weak directions above the rounding of the strong ones.
        for mut column in span.axis_iter_mut(Axis(1)) {
            column /= column.dot(&column).sqrt().max(f64::MIN_POSITIVE);
        }
        let gram = Pca::of_covariance(&span.t().dot(&span));
        let axes = span.dot(&(gram.axes / gram.variances.sqrt()));
        let single = axes.mapv(|x| x as f32);
        let image = rows.sum(axes.dim(), |_, block| block.t().dot(&block.dot(&single)));
        let within = Pca::of_covariance(&(axes.t().dot(&image) / rows.len() as f64));
        if pass == PASSES || within.variances.is_empty() {
            let counts = |&&variance: &&f64| variance > NEGLIGIBLE * within.variances[0];
            let (rank, axes) = (
                within.variances.iter().filter(counts).count(),
                axes.dot(&within.axes),
            );
            return Pca { axes, ..within }.first(rank);
        }
        span = image.dot(&within.axes);
    }
    unreachable!("the last pass returns")
}
