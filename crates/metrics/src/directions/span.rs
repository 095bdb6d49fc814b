//! Linear algebra on variables, through their covariance.
//!
//! A *span* is a matrix whose columns are weighted sums of the variables. In a *basis*, those sums
//! are uncorrelated and have variance 1.

use std::ops::Range;

use ndarray::{Array1, Array2, ArrayView2, s};

use crate::linear::Principal;
use crate::stats::Scale;

/// A sum of standardised variables with less variance than this is taken to be constant.
const NEGLIGIBLE: f64 = 1e-8;

/// The least share of variance that counts as holding something.
pub(super) const LEAST_SHARE: f64 = 0.05;

/// Whether a squared canonical correlation between spans of these sizes, on so many independent
/// rows, is both large enough to matter and beyond luck.
///
/// For unrelated spans the largest lies near (√p + √q)² over the rows. With the margin, two single
/// variables must correlate by 4.5 standard errors. That rule fails when the spans nearly fill the
/// rows, so each variable uses up two of them.
pub(super) fn is_real(r2: f64, [p, q]: [usize; 2], rows: usize) -> bool {
    let luck = ((p as f64).sqrt() + (q as f64).sqrt() + 2.5).powi(2);
    let freedom = rows.saturating_sub(2 * (p + q)) as f64;
    r2 >= LEAST_SHARE && freedom > 0.0 && r2 * freedom > luck * (1.0 - r2)
}

/// Gives each column mean 0 and variance 1.
pub(super) fn standardise(mut variables: Array2<f64>) -> Array2<f64> {
    for mut column in variables.columns_mut() {
        let scale = Scale::of(&column.to_vec());
        column.mapv_inplace(|x| scale.standardise(x));
    }
    variables
}

/// The covariance of some standardised variables.
pub(super) struct Covariance(pub Array2<f64>);

/// How two bases are correlated.
pub(super) struct Canonical {
    /// The squared canonical correlations, in descending order.
    pub r2: Array1<f64>,
    /// The first basis, turned so that its columns have those correlations.
    pub basis: Array2<f64>,
    sizes: [usize; 2],
}

impl Covariance {
    pub fn of(standardised: ArrayView2<f64>) -> Self {
        Self(standardised.t().dot(&standardised) / standardised.nrows() as f64)
    }

    /// A basis of these variables.
    pub fn variables(&self, columns: Range<usize>) -> Array2<f64> {
        let all = Array2::eye(self.0.nrows());
        self.basis(all.slice(s![.., columns]))
    }

    /// A basis of what `basis` does not explain of `span`.
    pub fn without(&self, span: ArrayView2<f64>, basis: &Array2<f64>) -> Array2<f64> {
        let explained = basis.dot(&self.between(basis.view(), span));
        self.basis((&span - explained).view())
    }

    /// The sum of the squared canonical correlations of two bases.
    pub fn shared(&self, first: &Array2<f64>, second: &Array2<f64>) -> f64 {
        self.between(first.view(), second.view()).pow2().sum()
    }

    pub fn canonical(&self, first: &Array2<f64>, second: &Array2<f64>) -> Canonical {
        let between = self.between(first.view(), second.view());
        let (r2, turn) = eigen(between.dot(&between.t()));
        Canonical {
            r2,
            basis: first.dot(&turn),
            sizes: [first.ncols(), second.ncols()],
        }
    }

    fn basis(&self, span: ArrayView2<f64>) -> Array2<f64> {
        let (variances, axes) = eigen(self.between(span, span));
        let rank = variances.iter().filter(|&&v| v > NEGLIGIBLE).count();
        span.dot(&axes.slice(s![.., ..rank])) / variances.slice(s![..rank]).sqrt()
    }

    fn between(&self, first: ArrayView2<f64>, second: ArrayView2<f64>) -> Array2<f64> {
        first.t().dot(&self.0).dot(&second)
    }
}

impl Canonical {
    /// How many of the correlations [are real](is_real), on so many independent rows.
    pub fn count(&self, rows: usize) -> usize {
        let real = |&&r2: &&f64| is_real(r2, self.sizes, rows);
        self.r2.iter().take_while(real).count()
    }

    pub fn largest(&self) -> f64 {
        self.r2.first().copied().unwrap_or(0.0)
    }
}

/// The eigenvalues in descending order, and the eigenvectors. The matrix may be empty.
fn eigen(matrix: Array2<f64>) -> (Array1<f64>, Array2<f64>) {
    if matrix.is_empty() {
        return (Array1::zeros(0), matrix);
    }
    let principal = Principal::of(&matrix);
    (principal.variances, principal.axes)
}
