//! The Cholesky pivots and the eigenvalues of symmetric matrices with thousands of rows.
//!
//! nalgebra works on one column at a time, and so waits for memory once a matrix outgrows the cache.
//! Here nearly all the work is matrix products, which also use every thread. Only the lower triangle
//! of a matrix is read, and the order of every sum follows from its size alone.

mod band;
mod chase;
mod cholesky;
mod products;
mod reflector;
mod tridiagonal;

use nalgebra::DMatrix;
use ndarray::Array2;

use crate::input::Defined;
pub(crate) use cholesky::cholesky_pivots;
pub(crate) use products::add_to_lower;

/// A matrix with at most this many rows fits in the cache, and is left to nalgebra.
const SMALL: usize = 256;

/// The eigenvalues of `matrix`, in no particular order. Its entries are squared, so they must
/// be of moderate size. `poll` is called often, and stops the work by failing.
///
/// A large matrix is reduced to a band, and then to three diagonals (Bischof, Lang and Sun, 2000).
pub(crate) fn eigenvalues(
    mut matrix: Array2<f64>,
    poll: &dyn Fn() -> Defined<()>,
) -> Defined<Vec<f64>> {
    let n = matrix.nrows();
    if n <= SMALL {
        let matrix = DMatrix::from_fn(n, n, |i, j| matrix[[i, j]]);
        return Ok(matrix.symmetric_eigenvalues().data.into());
    }
    band::reduce(&mut matrix, poll)?;
    let [diagonal, below] = chase::tridiagonalise(matrix, poll)?;
    Ok(tridiagonal::eigenvalues(diagonal, below))
}

#[cfg(test)]
mod tests {
    use rand::{RngExt, SeedableRng};
    use rand_chacha::ChaCha8Rng;

    use super::*;

    /// A covariance of this `rank`, in which each column's scale is `decay` times the one before.
    fn covariance(n: usize, rank: usize, decay: f64) -> Array2<f64> {
        let mut rng = ChaCha8Rng::seed_from_u64(n as u64);
        let entry = |(_, j)| (rng.random::<f64>() - 0.5) * decay.powi(j as i32);
        let x = Array2::from_shape_fn((rank, n), entry);
        x.t().dot(&x) / rank as f64
    }

    /// The matrix as nalgebra takes it, and a copy whose upper triangle must not be read.
    fn both(matrix: &Array2<f64>) -> (DMatrix<f64>, Array2<f64>) {
        let n = matrix.nrows();
        let lower = |(i, j)| if j <= i { matrix[[i, j]] } else { f64::NAN };
        let whole = DMatrix::from_fn(n, n, |i, j| matrix[[i, j]]);
        (whole, Array2::from_shape_fn((n, n), lower))
    }

    #[test]
    fn eigenvalues_match_nalgebra() {
        let sizes = [257, 258, 320, 321, 450].map(|n| covariance(n, 2 * n, 1.0));
        let hard = [
            covariance(300, 3, 1.0),
            covariance(300, 600, 0.3),
            Array2::eye(300),
            Array2::ones((300, 300)),
            Array2::zeros((300, 300)),
        ];
        for matrix in sizes.into_iter().chain(hard) {
            let (whole, lower) = both(&matrix);
            let mut found = eigenvalues(lower, &|| Ok(())).unwrap();
            // The shift keeps nalgebra from underflowing on the hard cases.
            let shifted = whole + DMatrix::identity(found.len(), found.len());
            let mut expected = Vec::from(shifted.symmetric_eigenvalues().add_scalar(-1.0).data);
            found.sort_by(f64::total_cmp);
            expected.sort_by(f64::total_cmp);
            let slack = 1e-12 * (1.0 + expected[expected.len() - 1]);
            for (found, expected) in found.iter().zip(&expected) {
                assert!((found - expected).abs() < slack, "{found} {expected}");
            }
        }
    }

    #[test]
    fn pivots_match_nalgebra() {
        for n in [1, 256, 257, 600] {
            let mut matrix = covariance(n, 2 * n, 1.0);
            let (whole, lower) = both(&matrix);
            let found = cholesky_pivots(lower).unwrap();
            let expected = whole.cholesky().unwrap().l().diagonal();
            assert_eq!(found.len(), n);
            assert!((found.iter().zip(&expected)).all(|(a, b)| (a - b).abs() < 1e-12));
            matrix[[n - 1, n - 1]] = -1.0;
            assert_eq!(cholesky_pivots(matrix), None);
        }
    }

    #[test]
    fn results_do_not_depend_on_the_threads() {
        let matrix = covariance(700, 900, 1.0);
        let on = |threads| {
            let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build();
            pool.unwrap().install(|| {
                let values = eigenvalues(matrix.clone(), &|| Ok(()));
                (values, cholesky_pivots(matrix.clone()))
            })
        };
        assert_eq!(on(1), on(3));
    }
}
